"""What the estimators that fit a `Model` share: its attributes, its evaluation and its storage."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, as_numbers
from .._estimator.mixins import Supervised
from .._io.estimator import StorableEstimator
from .model import Model

_STORED = ("report_", "ridge_", "n_iter_", "feature_names_in_", "classes_", "_target_names_", "_has_streamed")


def of_model(name: str) -> Any:
    return property(lambda self: getattr(self._fitted()["model_"], name), doc=f"`model_.{name}`")


def unless_encoded(name: str) -> Any:
    """A part of the metric, where the fitted attributes and the `basis` parameter rebuild the model."""

    def get(self: "Modeled") -> Any:
        state = self._fitted()
        model: Model = state["model_"]
        if (encoder := model.encoder) and not encoder.is_identity:
            reason = "its units measure the coordinates of model_.encoder, not the columns of X"
        elif model.basis != state.get("basis", model.basis) or model.link != "identity":
            reason = f"it has the basis {model.basis!r} and the link {model.link!r}"
        else:
            return getattr(model, name)
        raise AttributeError(
            f"{name}_ would not rebuild this fit, since {reason}. Use model_, or fit numbers with warp=False"
        )

    return property(get, doc=f"`model_.{name}`, unless only `model_` describes the fit")


class Modeled(Supervised, StorableEstimator):
    n_threads: int | None
    model_: Model
    weights_ = of_model("weights")
    sigma_ = unless_encoded("sigma")
    counts_ = of_model("counts")

    @property
    def centers_(self) -> Floats:
        """In the units of `X`, with the position of the nearest level for a category."""
        model: Model = self._fitted()["model_"]
        return model.encoder.decode(model.centers) if model.encoder else model.centers

    def _outputs(self, X: ArrayLike, state: dict[str, Any], out: Floats | None = None) -> Floats:
        model: Model = state["model_"]
        # For a few rows, the checks would cost more than the sums.
        if (
            type(X) is np.ndarray
            and out is None
            and ("_schema_" not in state or state["_schema_"].is_numeric)
        ):
            result = model._core.predict_quickly(X, model._output_shape != ())
            if result is not None:
                return result
        return model.predict(self._queries(X, state, as_numbers), out, self.n_threads)

    def gradient(self, X: ArrayLike) -> Floats:
        """The derivatives of the outputs (a classifier's scores) by the features: (n, d) or (n, k, d)."""
        return self.value_and_gradient(X)[1]

    def value_and_gradient(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """The outputs and `gradient`, in one pass."""
        state = self._fitted()
        model: Model = state["model_"]
        return model.value_and_gradient(self._queries(X, state), self.n_threads)

    def hessian(self, X: ArrayLike) -> Floats:
        """The second derivatives: (n, d, d) or (n, k, d, d). `Model.hessian` says what they are at a kink."""
        state = self._fitted()
        model: Model = state["model_"]
        return model.hessian(self._queries(X, state), self.n_threads)

    def _store_fit(self, archive: _core.Archive, fitted: dict[str, Any]) -> dict[str, Any]:
        self._store_own(archive, fitted)
        attributes = {name: fitted[name] for name in _STORED if name in fitted}
        return {"attributes": attributes, "model": fitted["model_"]._store(archive)}

    def _restore_fit(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        model = Model._restore(archive, state["model"])
        attributes = {name: value for name, value in state["attributes"].items() if name in _STORED}
        vars(self).update(attributes, model_=model, n_features_in_=model._core.n_features)
        self._restore_own(archive, model._core.n_outputs)

    def _store_own(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        """Add what only this class has."""

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        """Finish `_restore_fit` with what only this class has."""

    def _require_class_outputs(self, shape_for: Callable[[int], tuple[int, ...]]) -> None:
        (n_classes,), n_outputs = vars(self)["classes_"].shape, self.model_._core.n_outputs
        if n_classes == 0 or self.model_._output_shape != shape_for(n_classes):
            raise ValueError(
                f"the model file is malformed: it has {n_classes} classes for {n_outputs} scores"
            )
