"""What the regressor and the classifier share: parameters, the call into the core, fitted attributes."""

import threading
import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, as_threads
from .._estimator.parameters import with_parameters
from .._estimator.transformer import Transformer
from .._model.model import Model, Normalize
from .._model.modeled import Modeled, of_model
from .._model.uncertainty import Uncertainty
from .._model.units import evaluate_units
from .._stream.stream import Block, Stream, unsolved
from .options import core_options

_COMMITTING = threading.Lock()
_MOST_CENTERS_TO_SAVE_SUMS = 1024  # 4 MB


class _Solved:
    """An attribute that `partial_fit` leaves out of the instance until someone needs it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Modeled | None, owner: type) -> Any:
        return self if estimator is None else estimator._fitted()[self._name]


class _Fitted(Modeled, Transformer):
    """Kept apart from `Network`, whose annotations are its parameters."""

    model_: Model = _Solved()  # type: ignore[assignment]
    report_: dict[str, Any] = _Solved()  # type: ignore[assignment]
    ridge_: float = _Solved()  # type: ignore[assignment]
    n_iter_: int
    bias_ = of_model("bias")
    linear_ = of_model("linear")
    inv_cov_ = of_model("inv_cov")

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self: ...


@with_parameters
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
        self, block: Block, n_classes: int | None, output_shape: tuple[int, ...], **params: Any
    ) -> dict[str, Any]:
        """The fitted attributes, which the caller commits. `params` stand in for the estimator's."""
        options = core_options(vars(self) | params, block.rows.shape[1])
        core, uncertainty, report, stream, messages = _core.fit(
            block.rows, block.targets, block.weights, n_classes, options, as_threads(self.n_threads)
        )
        for message in messages:
            warnings.warn(message, stacklevel=3)
        fitted = {
            "model_": Model._wrap(core, output_shape),
            "report_": report,
            "ridge_": report["ridge"],
            "n_iter_": report["n_iter"],
            "_uncertainty": uncertainty and Uncertainty(uncertainty),
        }
        return {**fitted, "_stream": Stream.following(stream, fitted), "_has_streamed": False}

    @abstractmethod
    def _block(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, state: dict[str, Any]
    ) -> Block:
        """More rows for the fit in `state`."""

    def _commit_first_block(self, X: ArrayLike, n_features: int, **fitted: Any) -> bool:
        """Start a stream, unless another thread has done so in the meantime."""
        with _COMMITTING:
            is_first = "n_features_in_" not in vars(self)
            if is_first:
                self._commit(X, n_features, **fitted | {"_has_streamed": True})
        return is_first

    def _extend(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        """Add rows to the sums, and leave the weights to be solved when they are needed."""
        self._require_targets(y)
        while True:
            state = self.__dict__
            if "_stream" not in state:
                raise ValueError(
                    "partial_fit needs the sums over the earlier rows, but this network was loaded from "
                    "a file without them; fit it again"
                )
            block = self._block(X, y, sample_weight, state)
            if block.is_void():
                return
            stream = state["_stream"].with_block(block, as_threads(self.n_threads))
            with _COMMITTING:
                if self.__dict__ is state:  # otherwise another thread's rows came first
                    self.__dict__ = unsolved(state, stream)
                    return

    def _fitted(self) -> dict[str, Any]:
        state = self.__dict__
        if "model_" not in state:
            state = super()._fitted()
            state.update(state["_stream"].solve(as_threads(self.n_threads)))
        return state

    def __getstate__(self) -> dict[str, Any]:
        return self._fitted() if "_stream" in vars(self) else vars(self)

    def _store_own(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        if state.get("_uncertainty"):
            state["_uncertainty"].store(archive)
        is_small = state["model_"]._core.units.count <= _MOST_CENTERS_TO_SAVE_SUMS
        if "_stream" in state and (is_small or state["_has_streamed"]):
            state["_stream"].core.put(archive)

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        state = vars(self)
        core = _core.Stream(archive, self.model_._core) if "sums/gram" in archive else None
        n_classes = len(state.get("classes_", ()))
        if core and core.n_classes != (n_classes if n_classes > 1 else None):
            raise ValueError(f"the model file is malformed: its sums are not those of {n_classes} classes")
        is_regression = core.n_classes is None if core else n_classes == 0  # a single class is fitted as one
        state["_uncertainty"] = Uncertainty.restore(archive, n_outputs) if is_regression else None
        if core:
            state.update(_stream=Stream.following(core, state), _has_streamed=True)

    def transform(self, X: ArrayLike) -> Floats:
        """The (n, m) activations of the hidden layer, before any normalisation."""
        state = self._fitted()
        units = state["model_"]._core.units
        activations = evaluate_units(units, self._queries(X, state), False, None, self.n_threads)
        return self._contained(activations, X)  # type: ignore[no-any-return]

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Floats:
        return self.fit(X, y, sample_weight, **options).transform(X)

    def _count_features_out(self, state: dict[str, Any]) -> int:
        return int(state["model_"]._core.units.count)
