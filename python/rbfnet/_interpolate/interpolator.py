"""Interpolation of scattered data, with the interface of SciPy's class."""

import itertools
import math
import warnings
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_flag, as_name, as_non_negative, as_threads
from .._io.storage import Storable
from .._model.units import new_result
from .arguments import as_coordinates, as_copy, as_period, as_points, as_values, as_whole, is_auto, time_type
from .formula import formula_of, obstacle

_MAX_DEGREE = 100
# What a file holds beside the values and the solutions; and what version 1 meant by not holding it.
_STORED = ("y", "neighbors", "kernel", "epsilon", "degree", "inv_cov", "n_threads")
_ADDED = {"solver": "dense", "tolerance": 1e-6, "coordinates": "cartesian", "period": None, "_times": None}


class _Part(NamedTuple):
    """The real columns that share one smoothing, and so one system."""

    columns: NDArray[np.intp] | slice
    layout: _core.Layout
    factor: float  # on the layout's smoothing
    core: _core.Interpolator


class RBFInterpolator(Storable, stored_as="RBFInterpolator"):
    """`scipy.interpolate.RBFInterpolator`, with the same arguments and results. Call it as `f(x)`.

    Parameters
    ----------
    y : (P, N) coordinates of the data points, as numbers or dates. Those that coincide and must be met
        exactly are averaged, with a warning.
    d : (P, ...) their values, real or complex. A NaN makes its own output NaN.
    neighbors : None for one system of all points, or how many of the nearest to use for each query
    smoothing : a number, (P,), the shape of `d`, or "auto". "auto" minimises each output's leave-one-out
        error, and also keeps the surface tame between points that lie along lines.
    kernel : "thin_plate_spline", "linear", "cubic", "quintic", "multiquadric", "inverse_multiquadric",
        "inverse_quadratic", "gaussian", "matern1_2", "matern3_2", "matern5_2", "wendland_c2" or "auto"
    epsilon : the factor on distances, or "auto". Only the first four kernels and "auto" can do without it.
    degree : of the polynomial, or -1 for none. By default the least that the kernel needs, and at least 0.
    inv_cov : None, or (N, N): distances are measured under this matrix. "auto" learns a scale for each axis.
    coordinates : "cartesian", or "lonlat" if the first two are degrees of longitude and latitude
    period : None, or for each coordinate None or the length after which it repeats
    solver : "auto", "dense" or "iterative"
    tolerance : the largest error of an iterative solve or a fast evaluation, as a share of the values' range
    verbose : whether to print the progress of an iterative solve
    n_threads : None for the cores that this process may use, or an int

    The attributes of the same names hold what is in use, with any "auto" but the solver's replaced by its
    choice.
    """

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: int | None = None,
        smoothing: ArrayLike | Literal["auto"] = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | Literal["auto"] | None = None,
        degree: int | None = None,
        *,
        inv_cov: ArrayLike | Literal["auto"] | None = None,
        coordinates: str = "cartesian",
        period: Sequence[float | None] | None = None,
        solver: str = "auto",
        tolerance: float = 1e-6,
        verbose: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self._times = time_type(y)
        wishes = self._take(
            y, d, neighbors, smoothing, kernel, epsilon, degree, inv_cov,
            coordinates, period, solver, tolerance, verbose, n_threads,
        )  # fmt: skip
        self._solve(wishes)
        least_degree, _ = _core.spline_kernel(self.kernel)
        if -1 < self.degree < least_degree:
            message = (
                f"`degree` should not be below {least_degree} except -1 when `kernel` is {self.kernel!r}"
            )
            warnings.warn(f"{message}; the interpolant may not be unique", stacklevel=2)
        if merged := max(part.layout.n_merged for part in self._parts):
            message = f"y has {merged} duplicate points; the values in each place were averaged"
            warnings.warn(message, stacklevel=2)

    def _take(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: Any,
        smoothing: Any,
        kernel: str,
        epsilon: Any,
        degree: Any,
        inv_cov: Any,
        coordinates: str,
        period: Any,
        solver: str,
        tolerance: float,
        verbose: bool,
        n_threads: int | None,
    ) -> dict[str, bool]:
        """Sets the attributes, and returns which of them are still to be chosen."""
        self.y = np.array(as_points(y, "y", self._times), np.float64, order="C")
        n_points, n_axes = self.y.shape
        self.d, self.d_shape, self.d_dtype = as_values(d, n_points)
        self.neighbors = None if neighbors is None else as_whole(neighbors, "neighbors", 1, n_points)
        self.kernel = as_name(kernel, "kernel").lower()
        wishes = {
            "kernel": self.kernel == "auto",
            "epsilon": is_auto(epsilon, "epsilon") or (self.kernel == "auto" and epsilon is None),
            "degree": degree is None,
            "inv_cov": is_auto(inv_cov, "inv_cov"),
        }
        if wishes["kernel"]:
            self.kernel = "linear"
        least_degree, is_scale_free = _core.spline_kernel(self.kernel)
        if epsilon is None and not is_scale_free:
            raise ValueError(
                f"`epsilon` must be specified for the kernel {self.kernel!r}: a number, or 'auto'"
            )
        self.epsilon = 1.0 if epsilon is None or wishes["epsilon"] else abs(float(epsilon))
        self.degree = (
            max(least_degree, 0) if degree is None else as_whole(degree, "degree", -1, _MAX_DEGREE + 1)
        )
        if self.degree > _MAX_DEGREE:
            raise ValueError(f"degree must be at most {_MAX_DEGREE}, but is {degree}")
        is_plain = inv_cov is None or wishes["inv_cov"]
        self.inv_cov = None if is_plain else as_copy(inv_cov, "inv_cov", (n_axes, n_axes))
        self.coordinates, self.period = as_coordinates(coordinates), as_period(period, n_axes)
        self.solver, self.tolerance = as_name(solver, "solver"), as_non_negative(tolerance, "tolerance")
        self.verbose, self.n_threads = as_flag(verbose, "verbose"), n_threads
        self._is_guarded = is_auto(smoothing, "smoothing")
        shapes = (), (n_points,), (n_points, *self.d_shape)
        given = as_copy(1 if self._is_guarded else smoothing, "smoothing", *shapes)
        self.smoothing: Floats = given if given.ndim else np.full(n_points, given)
        return wishes

    def _solve(self, wishes: dict[str, bool]) -> None:
        groups = self._group_columns(self.smoothing.reshape(len(self.y), -1))
        layouts = [self._lay_out(columns) for columns in groups]
        factors = [1.0] * len(groups)
        if self._is_guarded or wishes["kernel"] or wishes["epsilon"] or wishes["inv_cov"]:
            chosen, scales = self._choose(layouts[0], wishes)
            if scales.size:
                self.inv_cov = np.diag(scales**2)
                layouts = [self._lay_out(columns) for columns in groups]
            if self._is_guarded:
                groups = self._group_columns(chosen[None])
                layouts *= len(groups)
                factors = [float(np.repeat(chosen, self._width)[columns][0]) for columns in groups]
        self._assemble(list(zip(groups, layouts, factors, [None] * len(groups), strict=True)))

    def _choose(self, layout: _core.Layout, wishes: dict[str, bool]) -> tuple[Floats, Floats]:
        """Sets the kernel, its degree and ε. Returns each output's smoothing, and any scales of the axes."""
        is_whole = ~self._find_missing()
        if not is_whole.any():
            is_whole[:] = True  # so that the core names the first NaN
        choice = layout.choose(self.y, self.d[:, is_whole], self._options(1), wishes, self._threads)
        self.kernel, self.degree, self.epsilon = choice["kernel"], choice["degree"], choice["epsilon"]
        chosen = np.full(len(is_whole), choice["smoothing"].min())
        chosen[is_whole] = choice["smoothing"]
        return chosen.reshape(-1, self._width).min(axis=1), choice["scales"]

    def _assemble(self, plans: list[tuple[Any, _core.Layout, float, dict[str, Any] | None]]) -> None:
        values = self._usable_values(plans[0][1])
        self._parts = [
            _Part(
                columns,
                layout,
                factor,
                _core.Interpolator(layout, values[:, columns], self._options(factor), saved, self._threads),
            )
            for columns, layout, factor, saved in plans
        ]
        if self._is_guarded:
            factors = np.empty(self.d.shape[1])
            for part in self._parts:
                factors[part.columns] = part.factor
            each = factors[0] if len(plans) == 1 else factors[:: self._width].reshape(self.d_shape)
            self.smoothing = np.full((len(self.y), *np.shape(each)), each)

    def _group_columns(self, smoothing: Floats) -> list[NDArray[np.intp] | slice]:
        """The real columns of the outputs whose columns of `smoothing` are equal."""
        if not (smoothing != smoothing[:, :1]).any():
            return [slice(None)]
        labels = np.repeat(np.unique(smoothing, axis=1, return_inverse=True)[1], self._width)
        return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]

    def _lay_out(
        self, columns: NDArray[np.intp] | slice, saved: dict[str, Any] | None = None
    ) -> _core.Layout:
        output = 0 if isinstance(columns, slice) else columns[0] // self._width
        smoothing = None if self._is_guarded else self.smoothing.reshape(len(self.y), -1)[:, output]
        periods = [length or 0 for length in self.period or [None] * self.y.shape[1]]
        is_spherical = self.coordinates == "lonlat"
        return _core.Layout(self.y, smoothing, periods, is_spherical, self.inv_cov, saved, self._threads)

    def _find_missing(self) -> NDArray[np.bool_]:
        """For each real column, whether its output has a NaN."""
        has_nan = np.isnan(self.d.min(axis=0, initial=0)).reshape(-1, self._width).any(axis=1)
        return np.repeat(has_nan, self._width)

    def _usable_values(self, layout: _core.Layout) -> Floats:
        """`d`, with zeros for the outputs that a NaN spoils everywhere. The core refuses to lose them all."""
        is_local = self.neighbors is not None and self.neighbors < len(self.y) - layout.n_merged
        is_missing = self._find_missing()
        self._missing = None if is_local or is_missing.all() or not is_missing.any() else is_missing
        return self.d if self._missing is None else np.where(is_missing, 0, self.d)

    def _options(self, factor: float) -> dict[str, Any]:
        names = ("kernel", "degree", "epsilon", "neighbors", "solver", "tolerance", "verbose")
        return {name: getattr(self, name) for name in names} | {"smoothing": factor}

    @property
    def _width(self) -> int:
        """The real columns of one output."""
        return 2 if self.d_dtype is np.complex128 else 1

    @property
    def _threads(self) -> int:
        return as_threads(self.n_threads)

    @property
    def powers(self) -> NDArray[np.int_]:
        """The exponents of the polynomial's monomials, one a row."""
        axes = range(self.y.shape[1])
        terms = (
            term for n in range(self.degree + 1) for term in itertools.combinations_with_replacement(axes, n)
        )
        return np.array([[term.count(axis) for axis in axes] for term in terms], int).reshape(-1, len(axes))

    @property
    def weights(self) -> NDArray[Any]:
        """The kernel's coefficient at each point, in the shape of `d`. Merged points share theirs."""

        def of(part: _Part) -> Floats:
            weights, places = part.core.save()["weights"], part.layout.save()["places"]
            if not weights.size:
                raise AttributeError("with `neighbors`, each query has weights of its own")
            return np.asarray((weights / np.bincount(places)[:, None])[places])

        return self._shaped(self._join([of(part) for part in self._parts]))

    def with_values(self, d: ArrayLike) -> Self:
        """An interpolant of other values, with the same points and settings, automatic ones too.

        The first call keeps the factorisation or the preconditioner, and later calls on either use it.
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.d, twin.d_shape, twin.d_dtype = as_values(d, len(self.y))
        if self.smoothing.ndim > 1 and (twin.d_shape, twin.d_dtype) != (self.d_shape, self.d_dtype):
            raise ValueError(
                "each output has its own smoothing, so d must keep its shape and stay real or complex"
            )
        values = twin._usable_values(self._parts[0].layout)
        twin._parts = [
            part._replace(core=part.core.with_values(values[:, part.columns], self._threads))
            for part in self._parts
        ]
        return twin

    @overload
    def __call__(
        self, x: ArrayLike, max_distance: float | None = None, *, return_std: Literal[False] = False
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self, x: ArrayLike, max_distance: float | None = None, *, return_std: Literal[True]
    ) -> tuple[NDArray[Any], Floats]: ...
    def __call__(
        self, x: ArrayLike, max_distance: float | None = None, *, return_std: bool = False
    ) -> NDArray[Any] | tuple[NDArray[Any], Floats]:
        """The values at `x`, (Q, N), as (Q, ...) float64 or complex128.

        Queries that have a NaN, or lie further than `max_distance` from every data point, get NaN. With
        `return_std`, the kriging deviation of a new observation follows, as real numbers in the same shape.
        """
        values, _, spread = self._evaluate(x, max_distance, False, as_flag(return_std, "return_std"))
        return (self._shaped(values), abs(self._shaped(spread))) if return_std else self._shaped(values)

    def gradient(self, x: ArrayLike, max_distance: float | None = None) -> NDArray[Any]:
        """The derivatives by the coordinates, (Q, ..., N). They are 0 at a kink."""
        _, gradients, _ = self._evaluate(x, max_distance, True, False)
        return np.moveaxis(self._shaped(np.ascontiguousarray(gradients.swapaxes(1, 2))), 1, -1)

    def hessian(self, x: ArrayLike) -> NDArray[Any]:
        """The second derivatives of a global interpolant, (Q, ..., N, N), always by a direct sum.

        `Model.hessian` says what they are on a point, where the thin plate and the linear kernel have none.
        """
        if not self._parts[0].core.is_global:
            raise ValueError("hessian needs a global interpolant, but this one has `neighbors`")
        rows = as_points(x, "x", self._times)
        (n, d), is_unknown = rows.shape, np.flatnonzero(np.isnan(rows).any(axis=1))
        if is_unknown.size and d == self.y.shape[1]:
            rows = np.where(np.isnan(rows), self.y[0], rows)
        pieces = [
            formula_of(self, part).hessian(rows, self._threads).reshape(n, part.core.n_outputs, d, d)
            for part in self._parts
        ]
        hessians = np.ascontiguousarray(np.moveaxis(self._join(pieces), 1, -1))
        hessians[is_unknown] = np.nan
        return np.moveaxis(self._shaped(hessians), (1, 2), (-2, -1))

    def loo_residuals(self) -> NDArray[Any]:
        """Each value of `d` less its prediction from the other places, in the shape of `d`."""
        pieces = [part.core.loo_residuals(self.d[:, part.columns], self._threads) for part in self._parts]
        return self._shaped(self._join(pieces))

    def _evaluate(
        self, x: ArrayLike, max_distance: float | None, gradients: bool, spread: bool
    ) -> list[Floats]:
        """The values (Q, k), the gradients (Q, k, N) and the deviations (Q, k); the unwanted are empty."""
        rows = as_points(x, "x", self._times)
        limit = (
            math.inf if max_distance in (None, math.inf) else as_non_negative(max_distance, "max_distance")
        )
        pieces = []
        for part in self._parts:
            n, k = len(rows), part.core.n_outputs
            shapes = (n, k), (n * gradients, k, rows.shape[1]), (n * spread, k)
            values, slopes, deviations = (new_result(shape, self.d) for shape in shapes)
            part.core.evaluate(rows, limit, values, slopes, deviations, self._threads)
            pieces.append((values, slopes, deviations))
        return [self._join(each) for each in zip(*pieces, strict=True)]

    def _join(self, pieces: Sequence[Floats]) -> Floats:
        """The parts' results, which have their columns along the second axis, as one array."""
        whole = pieces[0]
        if len(pieces) > 1:
            whole = np.empty((len(whole), self.d.shape[1], *whole.shape[2:]))
            for part, piece in zip(self._parts, pieces, strict=True):
                whole[:, part.columns] = piece
        if self._missing is not None:
            whole[:, self._missing] = np.nan
        return whole

    def _shaped(self, columns: Floats) -> NDArray[Any]:
        """Real columns, along the last axis, in the type and shape that `d` came in."""
        return columns.view(self.d_dtype).reshape(columns.shape[:-1] + self.d_shape)

    def __getstate__(self) -> dict[str, Any]:
        solutions = [
            {
                "columns": None if isinstance(part.columns, slice) else part.columns,
                "smoothing": part.factor,
                **part.layout.save(),
                **part.core.save(),
            }
            for part in self._parts
        ]
        return {name: getattr(self, name) for name in (*_STORED, *_ADDED)} | {
            "d": self._shaped(self.d),
            "smoothing": "auto" if self._is_guarded else self.smoothing,
            "solutions": solutions,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {**_ADDED, **state}
        if "solution" in state:  # version 1 merged equal points only
            state["solutions"] = [{"columns": None, "places": [], **state.pop("solution")}]
        self._times, solutions = state.pop("_times"), state.pop("solutions")
        self._take(**state, verbose=False)
        groups = [slice(None) if each["columns"] is None else each["columns"] for each in solutions]
        numbers = np.arange(self.d.shape[1])
        if not np.array_equal(np.sort(np.concatenate([numbers[columns] for columns in groups])), numbers):
            raise ValueError("the solutions do not belong to these values")
        self._assemble(
            [
                (columns, self._lay_out(columns, each), each["smoothing"], each)
                for columns, each in zip(groups, solutions, strict=True)
            ]
        )

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        if not obstacle(self):
            formula_of(self).put(archive)
        return self.__getstate__()

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        interpolator = cls.__new__(cls)
        interpolator.__setstate__(state)
        return interpolator
