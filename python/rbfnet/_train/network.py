"""What the regressor and the classifier share: parameters, the call into the core, fitted attributes."""

import copy
import threading
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, Numbers, as_flag, as_threads
from .._estimator.parameters import with_parameters
from .._estimator.transformer import Transformer
from .._io.storage import Path
from .._model.model import Model, Normalize
from .._model.modeled import Modeled, of_model, unless_encoded
from .._model.tabular import Tabular
from .._model.uncertainty import Uncertainty
from .._model.units import evaluate_units
from .._stream.block import Block
from .._stream.renewal import WHEN_SOLVING, WHILE_ADDING, Renewal
from .._stream.stream import DeferredSums, Stream, unsolved
from .held_out import HeldOut
from .options import as_verbose, core_options
from .progress import progress_bar

_COMMITTING = threading.Lock()


class _Solved:
    """An attribute that `partial_fit` leaves out of the instance until someone needs it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Modeled | None, owner: type) -> Any:
        return self if estimator is None else estimator._fitted()[self._name]


class _Fitted(Tabular, Transformer):
    """Kept apart from `Network`, whose annotations are its parameters."""

    model_: Model = _Solved()  # type: ignore[assignment]
    report_: dict[str, Any] = _Solved()  # type: ignore[assignment]
    ridge_: float = _Solved()  # type: ignore[assignment]
    n_iter_: int
    _warns = True
    bias_ = of_model("bias")
    linear_ = of_model("linear")
    inv_cov_ = unless_encoded("inv_cov")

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
    warp: Literal["auto", False] = "auto"
    categorical: Literal["auto"] | Sequence[str | int] = "auto"
    solver: str = "cholesky"
    target_error: float | None = None
    max_iter: int | None = None
    random_state: int | None = 0
    n_threads: int | None = None
    verbose: bool = False

    def _train(
        self,
        block: Block,
        state: dict[str, Any],
        n_classes: int | None,
        output_shape: tuple[int, ...],
        held_out: HeldOut | None = None,
        **params: Any,
    ) -> dict[str, Any]:
        """The fitted attributes, which the caller commits.

        `state` describes the columns, and `params` stand in for the estimator's.
        """
        options = core_options(vars(self) | params, block.rows.shape[1]) | (held_out or HeldOut())._asdict()
        options["n_levels"] = self._schema(state).n_levels()
        with progress_bar() as show:
            options["progress"] = show if as_verbose(self.verbose) else None
            core, uncertainty, report, stream, messages = _core.fit(
                block.rows, block.targets, block.weights, n_classes, options, as_threads(self.n_threads)
            )
        for message in messages if self._warns else ():
            warnings.warn(message, stacklevel=3)
        model = Model._wrap(core, output_shape)
        fitted = {
            "model_": model,
            "report_": report,
            "ridge_": report["ridge"],
            "n_iter_": report["n_iter"],
            "_uncertainty": uncertainty and Uncertainty(uncertainty, model),
        }
        if options["loss"] != "squared":
            return fitted
        start = stream or DeferredSums(block.copy(), n_classes, model, report["ridge"])
        return {**fitted, "_stream": Stream.following(start, fitted)}

    @abstractmethod
    def _block(
        self, rows: Numbers, y: ArrayLike, sample_weight: ArrayLike | None, state: dict[str, Any]
    ) -> Block:
        """More rows for the fit in `state`."""

    @abstractmethod
    def _begin(self, block: Block, state: dict[str, Any]) -> Stream:
        """The stream of a fit to first rows, ready for any others. `state` has columns and classes."""

    def _is_metric_given(self) -> bool:
        """Whether the caller has given numbers in the units of X, which leaves no room for an encoder."""
        return self.inv_cov is not None or not (isinstance(self.centers, str) and isinstance(self.sigma, str))

    def _first_rows(self, X: ArrayLike) -> tuple[Numbers, dict[str, Any]]:
        return self._learn_columns(X, self.categorical, takes_categories=not self._is_metric_given())

    def _commit_fit(self, block: Block, **fitted: Any) -> None:
        renewal = (
            Renewal.following(fitted["_stream"], self._options(), block) if "_stream" in fitted else None
        )
        self._commit(None, block.rows.shape[1], **{"_has_streamed": False, "_renewal_": renewal, **fitted})
        if "_stream" not in fitted:
            vars(self).pop("_stream", None)

    def _require_streamable(self, caller: str) -> None:
        if (loss := vars(self).get("loss", "squared")) != "squared":
            raise ValueError(
                f"{caller} keeps sums of squares, so it needs loss='squared', but loss is {loss!r}"
            )

    def _commit_first_block(self, block: Block, **known: Any) -> bool:
        """Start a stream, unless another thread has done so in the meantime."""
        fitted = self._begin(block, known).solved(as_threads(self.n_threads)).attributes()
        with _COMMITTING:
            is_first = "n_features_in_" not in vars(self)
            if is_first:
                self._commit_fit(block, **known, **fitted, _has_streamed=True)
        return is_first

    def _options(self) -> dict[str, Any]:
        """The parameters that a fit reads, which a subclass may hide from `get_params`."""
        return {name: vars(self)[name] for name in self._parameters.__dataclass_fields__}  # type: ignore[attr-defined]

    def _begin_anew(self, state: dict[str, Any], parameters: dict[str, Any], block: Block) -> Stream:
        twin = type(self).__new__(type(self))
        vars(twin).update(parameters, n_threads=self.n_threads, _warns=False)
        return twin._begin(block, state)

    def _extend(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        """Add rows to the sums, and leave the weights to be solved when they are needed."""
        self._require_targets(y)
        n_threads = as_threads(self.n_threads)
        while True:
            state = self.__dict__
            if "_stream" not in state:
                raise ValueError(
                    "partial_fit needs the sums over the earlier rows, but this network was loaded from "
                    "a file without them; save it with resumable=True, or fit it again"
                )
            before = state.copy()
            rows, before["_schema_"] = self._more_rows(X, before)
            block = self._block(rows, y, sample_weight, before)
            if block.is_void():
                return
            stream = before["_stream"].with_block(block, n_threads)
            if "_renewal_" not in before:
                before["_renewal_"] = Renewal.following(before["_stream"], self._options(), None)
            if renewal := before["_renewal_"]:
                newest, renewal = (renewal.reservoir, block), renewal.with_block(block, before["_stream"])
                if renewal.is_due(WHILE_ADDING):
                    stream, renewal = renewal.review(
                        stream, partial(self._begin_anew, before), n_threads, newest
                    )
            with _COMMITTING:
                if self.__dict__ is state:  # otherwise another thread's rows came first
                    self.__dict__ = unsolved(before, stream) | {"_renewal_": renewal, "_has_streamed": True}
                    return

    def _fitted(self) -> dict[str, Any]:
        state = self.__dict__
        if "model_" not in state:
            state, n_threads = super()._fitted(), as_threads(self.n_threads)
            before, changed = state.copy(), {}
            stream, renewal = before["_stream"], before.get("_renewal_")
            if renewal and renewal.is_due(WHEN_SOLVING):
                stream, changed["_renewal_"] = renewal.review(
                    stream, partial(self._begin_anew, before), n_threads
                )
            state.update(changed | stream.solved(n_threads).attributes())
        return state

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no sample of the rows."""
        state = self._fitted() if "_stream" in vars(self) else vars(self)
        return {name: value for name, value in state.items() if name != "_renewal_"}

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(self._fitted() if "_stream" in vars(self) else vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(twin.__getstate__(), memo))
        return twin

    def save(self, path: Path, resumable: bool | None = None) -> None:
        """Write a file that `rbfnet.load` and the C API read. An old file is replaced in one step.

        With `resumable`, it holds the sums that `partial_fit` needs to go on, from which the rows of a small
        table can be worked out. By default they are written only if `partial_fit` made the network.
        """
        saved = copy.copy(self)
        state = saved._fitted()
        if not (state.get("_has_streamed") if resumable is None else as_flag(resumable, "resumable")):
            state.pop("_stream", None)
        elif "_stream" not in state:
            raise ValueError("resumable needs the sums, but this network was loaded from a file without them")
        super(Network, saved).save(path)

    def _store_own(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        if state.get("_uncertainty"):
            state["_uncertainty"].store(archive)
        if "_stream" in state:
            state["_stream"].core.put(archive)

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        state = vars(self)
        core = _core.Stream(archive, self.model_._core) if "sums/gram" in archive else None
        n_classes = len(state.get("classes_", ()))
        if core and core.n_classes != (n_classes if n_classes > 1 else None):
            raise ValueError(f"the model file is malformed: its sums are not those of {n_classes} classes")
        is_regression = core.n_classes is None if core else n_classes == 0  # a single class is fitted as one
        state["_uncertainty"] = Uncertainty.restore(archive, self.model_) if is_regression else None
        if core:
            state["_stream"] = Stream.following(core, state)
        state["_has_streamed"] = bool(core and state.get("_has_streamed"))

    def transform(self, X: ArrayLike) -> Floats:
        """The (n, m) activations of the hidden layer, before any normalisation."""
        state = self._fitted()
        model, rows = state["model_"], self._queries(X, state)
        if model.encoder and not (model.encoder.is_identity and np.isfinite(rows).all()):
            rows = model.encoder.encode(rows).astype(rows.dtype, copy=False)
        activations = evaluate_units(model._core.units, rows, False, None, self.n_threads)
        return self._contained(activations, X)  # type: ignore[no-any-return]

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Floats:
        return self.fit(X, y, sample_weight, **options).transform(X)

    def _count_features_out(self, state: dict[str, Any]) -> int:
        return int(state["model_"]._core.units.count)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not self._is_metric_given()
        return tags
