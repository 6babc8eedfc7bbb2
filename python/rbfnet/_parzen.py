"""Specht's networks, which weigh the training rows by their closeness to a query and solve for nothing."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._data.inputs import (
    Floats,
    as_columns,
    as_floats,
    as_integer,
    as_sample_weights,
    as_seed,
    as_table,
    as_threads,
)
from ._data.labels import as_labels, present_classes, weighted_classes
from ._estimator.mixins import Classifier, Regressor, named_targets
from ._estimator.parameters import with_parameters
from ._model.classes import with_absent_probabilities
from ._model.model import Model
from ._model.modeled import Modeled
from ._train.options import as_warp


@with_parameters
class _Parzen(Modeled):
    sigma: Literal["auto"] | ArrayLike = "auto"
    n_centers: int | None = None
    _: KW_ONLY
    warp: Literal["auto", False] = "auto"
    random_state: int | None = 0
    n_threads: int | None = None

    def _train(self, rows: Floats, targets: Floats, weights: Floats | None, n_classes: int | None) -> Model:
        core = _core.fit_parzen(
            rows,
            targets,
            weights,
            n_classes,
            _as_widths(self.sigma, rows.shape[1]),
            None if self.n_centers is None else as_integer(self.n_centers, "n_centers"),
            as_warp(self.warp),
            as_seed(self.random_state),
            as_threads(self.n_threads),
        )
        return Model._wrap(core, (n_classes,) if n_classes else targets.shape[1:])


class GRNN(_Parzen, Regressor, stored_as="GRNN"):
    """The general regression neural network: a mean of the targets, weighted by a Gaussian of the distance.

    Parameters
    ----------
    sigma : "auto" (by leave-one-out, on scaled features), or in the units of `X` a number or (1, d)
    n_centers : None for a unit on every row, or the most k-means clusters, each weighted by its size
    warp : "auto" (skewed features are warped if `sigma` is automatic and that validates better), or False
    random_state : the seed. One seed gives the same bits on any number of threads.
    n_threads : None for the cores that this process may use, or an int

    Attributes
    ----------
    model_ : the fitted `Model`, with its `centers_`, `weights_` (the targets), `counts_` and `sigma_`
    n_features_in_, feature_names_in_
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to `y`, (n,) or (n, k). A row of weight 2 counts as two rows."""
        self._require_targets(y)
        rows, targets = as_table(X, "X"), as_columns(y, "y")
        weights = as_sample_weights(sample_weight, len(rows))
        self._commit(X, rows.shape[1], model_=self._train(rows, targets, weights, None), **named_targets(y))
        return self

    def predict(self, X: ArrayLike, *, out: Floats | None = None) -> Floats:
        """The predictions, in the shape of `y`; float32 if `X` is. Far away, they are the nearest unit's."""
        return self._outputs(X, self._fitted(), out)


class PNN(_Parzen, Classifier, stored_as="PNN"):
    """The probabilistic neural network: a class's probability is its share of a sum of Gaussians.

    It takes labels of any type, and has the parameters and attributes of `GRNN`. The `n_centers` clusters are
    shared among the classes by their sizes, and none mixes classes.

    Attributes
    ----------
    classes_ : the sorted labels
    model_ : the `Model` that computes `predict_proba`
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the labels `y`. A row of weight 2 counts as two rows."""
        self._require_targets(y)
        rows = as_table(X, "X")
        classes, codes, weights = weighted_classes(as_labels(y), len(rows), sample_weight)
        is_present, codes = present_classes(codes, weights, len(classes))
        model = self._train(rows, codes, weights, int(is_present.sum()))
        if not is_present.all():
            model = with_absent_probabilities(model, is_present)
        self._commit(X, rows.shape[1], classes_=classes, model_=model)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`."""
        return self._outputs(X, self._fitted())

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable label of each row."""
        state = self._fitted()
        labels: NDArray[Any] = state["classes_"].take(self._outputs(X, state).argmax(axis=1))
        return labels

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        self._require_class_outputs(lambda n_classes: (n_classes,))


def _as_widths(sigma: Any, n_features: int) -> Floats | None:
    expected = f"sigma must be 'auto', a number or have shape (1, {n_features})"
    if isinstance(sigma, str):
        if sigma != "auto":
            raise ValueError(f"{expected}, but is {sigma!r}")
        return None
    widths = as_floats(sigma, "sigma")
    if widths.shape not in ((), (1, 1), (1, n_features)):
        raise ValueError(f"{expected}, but has shape {widths.shape}")
    return np.atleast_2d(widths)
