"""Inverse-distance weighting."""

from dataclasses import KW_ONLY
from typing import Any, Self

from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, as_columns, as_integer, as_non_negative, as_table, as_threads
from .._estimator.mixins import Regressor, named_targets
from .._estimator.parameters import with_parameters
from .._io.estimator import CoreFit, StorableEstimator


class _Samples(CoreFit):
    key = "samples"

    def __init__(
        self, X: ArrayLike, y: ArrayLike, n_neighbors: int, power: float, n_threads: int | None = None
    ) -> None:
        rows, targets = as_table(X, "X"), as_columns(y, "y")
        self.n_features, self.output_shape = rows.shape[1], targets.shape[1:]
        self.core = _core.Shepard(
            rows,
            targets,
            as_integer(n_neighbors, "n_neighbors"),
            as_non_negative(power, "power"),
            as_threads(n_threads),
        )

    def state(self) -> dict[str, Any]:
        core = self.core
        y = core.values.reshape(-1, *self.output_shape)
        return {"X": core.points, "y": y, "n_neighbors": core.n_neighbors, "power": core.power}


@with_parameters
class Shepard(Regressor, StorableEstimator, stored_as="Shepard"):
    """The mean of the nearest samples' values, each weighted by distance ** -power.

    Distances are Euclidean, in the units of `X`. On a sample the result is its value, or the mean of all the
    samples in that place. Results never leave the range of `y`.

    Parameters
    ----------
    n_neighbors : how many samples to average, or all if there are fewer. Ties go to the earlier row.
    power : 0 weights them equally, and a high power favours the nearest
    n_threads : None for the cores that this process may use, or an int

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    n_neighbors: int = 4
    power: float = 1.0
    _: KW_ONLY
    n_threads: int | None = None

    _fit_type = _Samples

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep a copy of the samples and index them. `y` is (n,) or (n, k)."""
        self._require_targets(y)
        return self._adopt(
            X, _Samples(X, y, self.n_neighbors, self.power, self.n_threads), **named_targets(y)
        )

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted means, in the shape of `y`; float32 if `X` is."""
        state = self._fitted()
        samples: _Samples = state["_samples_"]
        means = samples.core.predict(self._queries(X, state), as_threads(self.n_threads))
        return means if samples.output_shape else means[:, 0]
