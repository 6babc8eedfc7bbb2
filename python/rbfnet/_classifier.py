"""The RBF network for classification."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._inputs import Floats, as_table
from ._labels import as_labels, weighted_classes
from ._network import Network
from ._roles import Classifier


def _score_shape(n_classes: int) -> tuple[int, ...]:
    return (n_classes,) if n_classes > 2 else ()


@dataclass(eq=False, repr=False, kw_only=True)
class RBFClassifier(Network, Classifier, stored_as="RBFClassifier"):
    """A radial-basis-function network with a softmax output and calibrated probabilities.

    It takes labels of any type, and has the parameters and attributes of `RBFNetwork`. Its loss is the log
    loss, and `target_error` is the RMSE of its probabilities.

    Parameters
    ----------
    class_weight : None, "balanced", or a dict from label to a factor on that class's sample weights

    Attributes
    ----------
    classes_ : the sorted labels
    model_ : the `Model` that computes `decision_function`
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the labels `y`. Sample weights multiply the loss, and rows of weight 0 are dropped."""
        self._require_targets(y)
        rows = as_table(X, "X")
        classes, codes, weights = weighted_classes(as_labels(y), len(rows), sample_weight, self.class_weight)
        # A single class has nothing to tell apart, and is fitted as the constant score 0.
        n_classes = len(classes) if len(classes) > 1 else 0
        fitted = self._train(rows, codes, weights, n_classes, _score_shape(n_classes))
        self._commit(X, rows.shape[1], classes_=classes, **fitted)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Log probabilities up to a constant, (n, classes); for two classes, the second's log odds."""
        return self._outputs(X, self._fitted())

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable label of each row."""
        state = self._fitted()
        scores = self._outputs(X, state)
        classes: NDArray[Any] = state["classes_"]
        return classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        state = self._fitted()
        scores = self._outputs(X, state)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])[:, : len(state["classes_"])]
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        return scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`, calibrated on rows held out from training."""
        return np.exp(self.predict_log_proba(X))

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        self._require_class_outputs(_score_shape)
