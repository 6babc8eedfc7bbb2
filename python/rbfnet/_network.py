"""The RBF network as an estimator."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._estimator import Estimator
from ._inputs import Floats, as_columns, as_sample_weights, as_table, as_threads
from ._model import Model, Normalize
from ._options import core_options

Auto = Literal["auto"]


class RBFNetwork(Estimator):
    """A radial-basis-function network for regression."""

    def __init__(
        self,
        n_centers: int | Auto = "auto",
        *,
        centers: str | ArrayLike = "kmeans",
        basis: str = "gaussian",
        norm: str = "euclidean",
        covariance: str = "auto",
        sigma: str | ArrayLike = "auto",
        n_neighbors: int = 2,
        inv_cov: ArrayLike | None = None,
        ridge: float | Auto = "auto",
        degree: int | Auto = "auto",
        normalize: Normalize = False,
        refine: bool | Literal["all"] = True,
        solver: str = "cholesky",
        target_error: float | None = None,
        max_iter: int | None = None,
        random_state: int | None = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        vars(self).update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows, targets = as_table(X, "X"), as_columns(y, "y")
        options = core_options(self.get_params(), rows.shape[1])
        weights = as_sample_weights(sample_weight, len(rows))
        core, report, messages = _core.fit(rows, targets, weights, 0, options, as_threads(self.n_threads))
        for message in messages:
            warnings.warn(message, stacklevel=2)
        self._commit(X, rows.shape[1], model_=Model._wrap(core, targets.shape[1:]), report_=report)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        state = self._fitted()
        return state["model_"].predict(self._queries(X, state), None, state["n_threads"])
