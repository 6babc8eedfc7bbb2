"""What the regressor and the classifier share: parameters, the call into the core, fitted attributes."""

import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from . import _core
from ._inputs import Floats, as_threads
from ._model import Model, Normalize
from ._modeled import Modeled, of_model
from ._options import core_options
from ._uncertainty import Uncertainty
from ._units import evaluate_units


class _Fitted(Modeled):
    """Kept apart from the dataclass, which would take these for parameters."""

    report_: dict[str, Any]
    ridge_: float
    n_iter_: int
    bias_ = of_model("bias")
    linear_ = of_model("linear")
    inv_cov_ = of_model("inv_cov")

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
        options = core_options(vars(self), rows.shape[1])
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

    def transform(self, X: ArrayLike) -> Floats:
        """The (n, m) activations of the hidden layer, before any normalisation."""
        state = self._fitted()
        return evaluate_units(
            state["model_"]._core.units, self._queries(X, state), False, None, self.n_threads
        )

    def fit_transform(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Floats:
        return self.fit(X, y, sample_weight).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
