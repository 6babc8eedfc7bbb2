"""Kohonen's self-organising map."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import (
    Floats,
    as_floats,
    as_integer,
    as_name,
    as_non_negative,
    as_seed,
    as_shaped,
    as_table,
    as_threads,
)
from .._estimator.parameters import with_parameters
from .._io.estimator import CoreFit, StorableEstimator


class _Map(CoreFit):
    key = "map"

    def __init__(self, core: _core.KohonenMap) -> None:
        self.core, self.n_features = core, core.weights.shape[1]

    def state(self) -> dict[str, Any]:
        names = ("shape", "lattice", "weights", "means", "counts", "n_trained")
        return {name: getattr(self.core, name) for name in names}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        weights, means = as_table(state["weights"], "weights"), as_table(state["means"], "means")
        shape, counts = _as_shape(state["shape"]), as_floats(state["counts"], "counts")
        return cls(_core.KohonenMap(shape, state["lattice"], weights, means, counts, state["n_trained"]))


def _as_shape(shape: Any) -> tuple[int, int]:
    try:
        rows, columns = shape
    except (TypeError, ValueError) as error:
        raise type(error)(f"shape must be a pair (rows, columns), but is {shape!r}") from None
    return as_integer(rows, "shape[0]"), as_integer(columns, "shape[1]")


@with_parameters
class KohonenMap(StorableEstimator, stored_as="KohonenMap"):
    """A lattice of units that spreads over the data, so that adjacent units win similar rows.

    Distances are Euclidean, in the units of `X`. Unit (i, j) has the number i * shape[1] + j.

    Parameters
    ----------
    shape : the lattice's rows and columns; (1, m) is a chain
    n_epochs : passes over the rows; None is 40 in batch training and 10 online
    final_radius : the Gaussian neighbourhood's last σ, in lattice steps. Less fits closer, more is smoother.
        None is 0.9, or less for a map of under 100 units.
    schedule : how the radius and the learning rate fall: "exponential", "linear", or "1/k" in epoch k
    method : "batch", or "online" to move the units after every row
    lattice : "rectangular" or "hexagonal"
    initial_radius : None for a quarter of the longer side
    learning_rate : the first online step, in (0, 1]; None is 1 under "1/k" and otherwise 0.5
    init : "pca", "random" (rows of `X`), or weights of shape (rows, columns, d)
    random_state : the seed
    n_threads : None for the cores that this process may use, or an int

    Attributes
    ----------
    weights_, positions_, counts_, n_features_in_, feature_names_in_
    """

    shape: tuple[int, int] = (10, 10)
    n_epochs: int | None = None
    final_radius: float | None = None
    schedule: str = "exponential"
    _: KW_ONLY
    method: str = "batch"
    lattice: str = "rectangular"
    initial_radius: float | None = None
    learning_rate: float | None = None
    init: str | ArrayLike = "pca"
    random_state: "int | np.random.Generator | np.random.RandomState | None" = 0
    n_threads: int | None = None

    _fit_type = _Map

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train a new map. `y` is ignored."""
        rows = as_table(X, "X")
        return self._adopt(X, self._train(rows, None))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add rows to those seen, which the map remembers as each unit's mean and count."""
        state = self.__dict__
        if "_map_" not in state:
            return self.fit(X)
        self.__dict__ = state | {"_map_": self._train(self._queries(X, state), state["_map_"].core)}
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The number of each row's nearest unit, the first on ties."""
        state = self._fitted()
        core: _core.KohonenMap = state["_map_"].core
        return core.predict(self._queries(X, state), as_threads(self.n_threads))

    def fit_predict(self, X: ArrayLike, y: object = None) -> NDArray[np.int64]:
        return self.fit(X).predict(X)

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a row to its nearest unit."""
        state = self._fitted()
        core: _core.KohonenMap = state["_map_"].core
        return core.quantization_error(self._queries(X, state), as_threads(self.n_threads))

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of rows whose two nearest units are not adjacent; NaN for a map of one unit."""
        state = self._fitted()
        core: _core.KohonenMap = state["_map_"].core
        return core.topographic_error(self._queries(X, state), as_threads(self.n_threads))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the quantisation error, so that more is better."""
        return -self.quantization_error(X)

    def u_matrix(self) -> Floats:
        """(rows, columns): each unit's mean distance from the 8 squares or 6 hexagons around it."""
        core = self._trained()
        return core.u_matrix(as_threads(self.n_threads)).reshape(core.shape)

    @property
    def weights_(self) -> Floats:
        """(rows, columns, d): each unit's place among the data."""
        core = self._trained()
        return core.weights.reshape(*core.shape, -1)

    @property
    def positions_(self) -> Floats:
        """(rows, columns, 2): each unit's place on the plane, where the nearest units are 1 apart."""
        core = self._trained()
        return core.positions.reshape(*core.shape, 2)

    @property
    def counts_(self) -> Floats:
        """(rows, columns): how many rows each unit won when they were last assigned in training."""
        core = self._trained()
        return core.counts.reshape(core.shape)

    def _store_fit(self, archive: _core.Archive, fitted: dict[str, Any]) -> dict[str, Any]:
        """The mean of one or two rows would give them away, so the file has the unit's weight for it."""
        stored = super()._store_fit(archive, fitted)
        state = stored["map"]
        state["means"] = np.where(state["counts"][:, None] < 3, state["weights"], state["means"])
        return stored

    def _trained(self) -> _core.KohonenMap:
        trained: _Map = self._fitted()["_map_"]
        return trained.core

    def _train(self, rows: Floats, earlier: _core.KohonenMap | None) -> _Map:
        shape, lattice = _as_shape(self.shape), as_name(self.lattice, "lattice")
        if earlier is not None and (shape, lattice) != (earlier.shape, earlier.lattice):
            raise ValueError(
                f"shape and lattice must stay {earlier.shape} and {earlier.lattice!r} in partial_fit, "
                f"but are {shape} and {lattice!r}; call fit"
            )
        start, init = "pca", None
        if isinstance(self.init, str):
            start = self.init
        else:
            init = as_shaped(self.init, "init", (*shape, rows.shape[1])).reshape(shape[0] * shape[1], -1)
        core = _core.train_kohonen(
            rows,
            earlier,
            shape,
            lattice,
            as_name(self.schedule, "schedule"),
            self._epochs(),
            *self._radii(shape),
            self._rate(),
            as_name(self.method, "method"),
            start,
            init,
            as_seed(self.random_state),
            as_threads(self.n_threads),
        )
        return _Map(core)

    def _epochs(self) -> int:
        if self.n_epochs is None:
            return 10 if self.method == "online" else 40
        return as_integer(self.n_epochs, "n_epochs")

    def _radii(self, shape: tuple[int, int]) -> tuple[float, float]:
        # Neighbours pull the outer units inwards, by a share of the map that is the radius over its side.
        final = min(0.9, 9 * (shape[0] * shape[1]) ** 0.5 / 100)
        if self.final_radius is not None:
            final = as_non_negative(self.final_radius, "final_radius")
        if self.initial_radius is None:
            return max(max(shape) / 4, final), final
        if (initial := as_non_negative(self.initial_radius, "initial_radius")) < final:
            raise ValueError(f"initial_radius must be at least final_radius, {final}, but is {initial}")
        return initial, final

    def _rate(self) -> float:
        if self.learning_rate is None:
            return 1.0 if self.schedule == "1/k" else 0.5
        if self.method == "batch":
            raise ValueError(
                f"learning_rate must be None unless method='online', but is {self.learning_rate}"
            )
        if not 0 < (rate := as_non_negative(self.learning_rate, "learning_rate")) <= 1:
            raise ValueError(f"learning_rate must be above 0 and at most 1, but is {rate}")
        return rate
