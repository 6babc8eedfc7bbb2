"""What the regressor and the classifier share: parameters, the call into the core, fitted attributes."""

import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._inputs import Floats, as_threads
from ._model import Model, Normalize
from ._options import core_options
from ._roles import Supervised
from ._storage import Storable
from ._uncertainty import Uncertainty
from ._units import evaluate_units

_STORED = ("report_", "ridge_", "n_iter_", "feature_names_in_", "classes_")


def _of_model(name: str) -> Any:
    return property(lambda self: getattr(self._fitted()["model_"], name), doc=f"`model_.{name}`")


class _Fitted(Supervised, Storable):
    """Kept apart from the dataclass, which would take these for parameters."""

    model_: Model
    report_: dict[str, Any]
    ridge_: float
    n_iter_: int
    centers_ = _of_model("centers")
    weights_ = _of_model("weights")
    bias_ = _of_model("bias")
    linear_ = _of_model("linear")
    sigma_ = _of_model("sigma")
    inv_cov_ = _of_model("inv_cov")
    counts_ = _of_model("counts")

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self: ...


@dataclass(eq=False, repr=False)
class Network(_Fitted):
    n_centers: int | Literal["auto"] = "auto"
    _: KW_ONLY
    centers: str | ArrayLike = "kmeans"
    basis: str = "gaussian"
    norm: str = "euclidean"
    covariance: str = "auto"
    sigma: str | ArrayLike = "auto"
    n_neighbors: int = 2
    inv_cov: ArrayLike | None = None
    ridge: float | Literal["auto"] = "auto"
    degree: int | Literal["auto"] = "auto"
    normalize: Normalize = False
    refine: bool | Literal["all"] = True
    solver: str = "cholesky"
    target_error: float | None = None
    max_iter: int | None = None
    random_state: int | None = 0
    n_threads: int | None = None
    verbose: bool = False

    def _train(
        self,
        rows: Floats,
        targets: Floats,
        weights: Floats | None,
        n_classes: int,
        output_shape: tuple[int, ...],
    ) -> dict[str, Any]:
        """The fitted attributes, which the caller commits."""
        options = core_options(self.get_params(), rows.shape[1])
        core, uncertainty, report, messages = _core.fit(
            rows, targets, weights, n_classes, options, as_threads(self.n_threads)
        )
        for message in messages:
            warnings.warn(message, stacklevel=3)
        return {
            "model_": Model._wrap(core, output_shape),
            "report_": report,
            "ridge_": report["ridge"],
            "n_iter_": report["n_iter"],
            **({} if uncertainty is None else {"_uncertainty": Uncertainty(uncertainty)}),
        }

    def _outputs(self, X: ArrayLike, state: dict[str, Any], out: Floats | None = None) -> Floats:
        model: Model = state["model_"]
        if type(X) is np.ndarray and out is None:  # for a few rows, the checks would cost more than the sums
            result = model._core.predict_quickly(X, model._output_shape != ())
            if result is not None:
                return result
        return model.predict(self._queries(X, state), out, self.n_threads)

    def transform(self, X: ArrayLike) -> Floats:
        """The (n, m) activations of the hidden layer, before any normalisation."""
        state = self._fitted()
        return evaluate_units(
            state["model_"]._core.units, self._queries(X, state), False, None, self.n_threads
        )

    def fit_transform(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Floats:
        return self.fit(X, y, sample_weight).transform(X)

    def gradient(self, X: ArrayLike) -> Floats:
        """The derivatives of the outputs (a classifier's scores) by the features: (n, d) or (n, k, d)."""
        return self.value_and_gradient(X)[1]

    def value_and_gradient(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """The outputs and `gradient`, in one pass."""
        state = self._fitted()
        model: Model = state["model_"]
        return model.value_and_gradient(self._queries(X, state), self.n_threads)

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        state = self._fitted()
        if "_uncertainty" in state:
            state["_uncertainty"].store(archive)
        parameters = {name: state[name] for name in self._defaults()}
        # A generator's place in its stream is no part of a model.
        if isinstance(parameters["random_state"], np.random.Generator | np.random.RandomState):
            parameters["random_state"] = None
        return {
            "parameters": parameters,
            "attributes": {name: state[name] for name in _STORED if name in state},
            "model": state["model_"]._store(archive),
        }

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        network, model = cls(**state["parameters"]), Model._restore(archive, state["model"])
        attributes = {name: value for name, value in state["attributes"].items() if name in _STORED}
        vars(network).update(attributes, model_=model, n_features_in_=model._core.n_features)
        network._restore_own(archive, model._core.n_outputs)
        return network

    @abstractmethod
    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        """Finish `_restore` with what only the regressor or only the classifier has."""

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
