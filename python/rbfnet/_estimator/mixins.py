"""What every regressor and every classifier has, given its `predict`: a score and scikit-learn's tags."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Floats, as_columns
from .._data.labels import as_labels
from .base import Estimator, checked_weights


class Supervised(Estimator):
    """An estimator whose `fit` needs targets."""

    def _require_targets(self, y: object) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(None, TargetTags(required=True))


class Regressor(Supervised):
    @abstractmethod
    def predict(self, X: ArrayLike) -> Floats: ...

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², averaged over the outputs."""
        predicted, targets = self.predict(X), as_columns(y, "y")
        if targets.size != predicted.size or len(targets) != len(predicted):
            raise ValueError(f"y must have shape {predicted.shape}, but has shape {targets.shape}")
        weights = checked_weights(sample_weight, len(targets))
        truth = targets.astype(np.float64).reshape(len(targets), -1)
        if not np.isfinite(truth).all():
            raise ValueError(f"y must be finite, but is not in row {np.argwhere(~np.isfinite(truth))[0, 0]}")
        error = np.average((truth - predicted.reshape(truth.shape)) ** 2, axis=0, weights=weights)
        truth -= truth[np.argmax(weights)]  # so that a constant's variance is exactly 0
        variance = np.average(
            (truth - np.average(truth, axis=0, weights=weights)) ** 2, axis=0, weights=weights
        )
        return float(np.mean(1 - np.divide(error, variance, out=np.sign(error), where=variance > 0)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.multi_output = True
        return tags


class Classifier(Supervised):
    @abstractmethod
    def predict(self, X: ArrayLike) -> NDArray[Any]: ...

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of labels predicted right."""
        predicted, labels = self.predict(X), as_labels(y)
        if labels.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}, but has shape {labels.shape}")
        return float(np.average(predicted == labels, weights=checked_weights(sample_weight, len(labels))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
