"""Interpolation of scattered data, with the interface of SciPy's class."""

import itertools
import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import (
    Floats,
    as_dense,
    as_floats,
    as_name,
    as_non_negative,
    as_shaped,
    as_table,
    as_threads,
)
from .._io.storage import Storable
from .._model.units import new_result

_MAX_DEGREE = 100


class RBFInterpolator(Storable, stored_as="RBFInterpolator"):
    """`scipy.interpolate.RBFInterpolator`, with the same arguments and results. Call it as `f(x)`.

    Parameters
    ----------
    y : (P, N) coordinates of the data points. Those that coincide and must be met exactly are averaged,
        with a warning.
    d : (P, ...) their values, real or complex
    neighbors : None for one system of all points, or how many of the nearest to use for each query
    smoothing : a number, (P,), or "auto". "auto" minimises the leave-one-out error, and also keeps the
        surface tame between points that lie along lines.
    kernel : "thin_plate_spline", "linear", "cubic", "quintic", "multiquadric", "inverse_multiquadric",
        "inverse_quadratic" or "gaussian"
    epsilon : the factor on distances, or "auto". Only the first four kernels can do without it.
    degree : of the polynomial, or -1 for none. By default the least that the kernel needs, and at least 0.
    inv_cov : None, or (N, N): distances are measured under this matrix
    n_threads : None for the cores that this process may use, or an int

    The attributes of the same names hold what is in use, with any "auto" replaced by its choice.
    """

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
        inv_cov: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> None:
        self._build(y, d, neighbors, smoothing, kernel, epsilon, degree, inv_cov, n_threads, None)
        least_degree, _ = _core.spline_kernel(self.kernel)
        if -1 < self.degree < least_degree:
            message = (
                f"`degree` should not be below {least_degree} except -1 when `kernel` is {self.kernel!r}"
            )
            warnings.warn(f"{message}; the interpolant may not be unique", stacklevel=2)
        if merged := self._core.n_merged:
            message = f"y has {merged} duplicate points; the values in each place were averaged"
            warnings.warn(message, stacklevel=2)

    def _build(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: Any,
        smoothing: Any,
        kernel: str,
        epsilon: Any,
        degree: Any,
        inv_cov: ArrayLike | None,
        n_threads: int | None,
        solution: dict[str, Any] | None,
    ) -> None:
        self.y = np.array(as_table(y, "y"), np.float64, order="C")
        n_points, n_coordinates = self.y.shape
        self.d, self.d_shape, self.d_dtype = _as_values(d, n_points)
        self.neighbors = None if neighbors is None else _as_whole(neighbors, "neighbors", 1, n_points)
        self.kernel = as_name(kernel, "kernel").lower()
        least_degree, is_scale_free = _core.spline_kernel(self.kernel)
        if epsilon is None and not is_scale_free:
            raise ValueError(
                f"`epsilon` must be specified for the kernel {self.kernel!r}: a number, or 'auto'"
            )
        self.degree = (
            max(least_degree, 0) if degree is None else _as_whole(degree, "degree", -1, _MAX_DEGREE + 1)
        )
        if self.degree > _MAX_DEGREE:
            raise ValueError(f"degree must be at most {_MAX_DEGREE}, but is {degree}")
        self.inv_cov = (
            None if inv_cov is None else _as_shape(inv_cov, "inv_cov", (n_coordinates, n_coordinates))
        )
        self.n_threads = n_threads
        self._is_guarded = _is_auto(smoothing, "smoothing")
        given = (
            None
            if self._is_guarded
            else np.full(n_points, _as_shape(smoothing, "smoothing", (), (n_points,)))
        )
        options = {
            **{name: getattr(self, name) for name in ("neighbors", "kernel", "degree", "inv_cov")},
            "smoothing": given,
            "epsilon": None
            if _is_auto(epsilon, "epsilon")
            else 1.0
            if epsilon is None
            else abs(float(epsilon)),
            "solution": solution,
        }
        self._core = _core.Interpolator(self.y, self.d, options, as_threads(n_threads))
        solved = self._core.solution
        self.epsilon: float = solved["epsilon"]
        self.smoothing = np.full(n_points, solved["smoothing"]) if given is None else given

    @property
    def powers(self) -> NDArray[np.int_]:
        """The exponents of the polynomial's monomials, one a row."""
        axes = range(self.y.shape[1])
        terms = (
            term for n in range(self.degree + 1) for term in itertools.combinations_with_replacement(axes, n)
        )
        return np.array([[term.count(axis) for axis in axes] for term in terms], int).reshape(-1, len(axes))

    def __call__(self, x: ArrayLike, max_distance: float | None = None) -> NDArray[Any]:
        """The values at `x`, (Q, N), as (Q, ...) float64 or complex128.

        Queries further than `max_distance` from every data point get NaN.
        """
        values, _ = self._evaluate(x, max_distance, with_gradients=False)
        return self._shaped(values)

    def gradient(self, x: ArrayLike, max_distance: float | None = None) -> NDArray[Any]:
        """The derivatives by the coordinates, (Q, ..., N). They are 0 at a kink."""
        _, gradients = self._evaluate(x, max_distance, with_gradients=True)
        by_coordinate = gradients.reshape(len(gradients), self.d.shape[1], self.y.shape[1]).swapaxes(1, 2)
        return np.moveaxis(self._shaped(np.ascontiguousarray(by_coordinate)), 1, -1)

    def loo_residuals(self) -> NDArray[Any]:
        """Each value of `d` less its prediction from the other places, in the shape of `d`."""
        return self._shaped(self._core.loo_residuals(as_threads(self.n_threads)))

    def _evaluate(
        self, x: ArrayLike, max_distance: float | None, with_gradients: bool
    ) -> tuple[Floats, Floats]:
        rows = as_table(x, "x")
        limit = (
            math.inf if max_distance in (None, math.inf) else as_non_negative(max_distance, "max_distance")
        )
        values = new_result((len(rows), self._core.n_outputs), self.d)
        gradients = new_result((len(rows), with_gradients * values.shape[1] * rows.shape[1]), self.d)
        self._core.evaluate(
            rows, limit, values, gradients if with_gradients else None, as_threads(self.n_threads)
        )
        return values, gradients

    def _shaped(self, columns: Floats) -> NDArray[Any]:
        """Real columns, along the last axis, in the type and shape that `d` came in."""
        return columns.view(self.d_dtype).reshape(columns.shape[:-1] + self.d_shape)

    def __getstate__(self) -> dict[str, Any]:
        return {
            **{
                name: getattr(self, name)
                for name in ("y", "neighbors", "kernel", "epsilon", "degree", "inv_cov", "n_threads")
            },
            "d": self._shaped(self.d),
            "smoothing": "auto" if self._is_guarded else self.smoothing,
            "solution": self._core.solution,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._build(**state)

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        return self.__getstate__()

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        interpolator = cls.__new__(cls)
        interpolator.__setstate__({**state, "solution": dict(state["solution"])})  # so that it never solves
        return interpolator


def _as_values(d: ArrayLike, n_points: int) -> tuple[Floats, tuple[int, ...], type[np.inexact[Any]]]:
    """A copy as real columns, with the shape and type of one point's value."""
    values = as_dense(d, "d")
    if values.shape[:1] != (n_points,) or 0 in values.shape[1:]:
        raise ValueError(
            f"d must have values for each of the {n_points} points of y, but has shape {values.shape}"
        )
    dtype = np.complex128 if values.dtype.kind == "c" else np.float64
    flat = np.array(values if dtype is np.complex128 else as_floats(values, "d"), dtype, order="C")
    return flat.reshape(n_points, math.prod(values.shape[1:])).view(np.float64), values.shape[1:], dtype


def _as_shape(value: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    return np.array(as_shaped(value, name, *shapes), np.float64)


def _as_whole(value: Any, name: str, least: int, cap: int) -> int:
    """SciPy takes any number here, infinity too."""
    if not value >= least:
        raise ValueError(f"{name} must be at least {least}, but is {value}")
    return int(min(value, cap))


def _is_auto(value: object, name: str) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or numeric, but is {value!r}")
    return isinstance(value, str)
