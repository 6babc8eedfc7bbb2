"""The RBF network for classification."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import (
    Floats,
    Numbers,
    as_numbers,
    as_output,
    as_sample_weights,
    as_threads,
    result_type,
)
from .._data.labels import (
    as_labels,
    encode,
    present_classes,
    sorted_classes,
    weighted_classes,
    weighted_codes,
)
from .._estimator.mixins import Classifier
from .._estimator.parameters import with_parameters
from .._model.classes import score_shape, with_absent_scores
from .._model.units import for_each_block
from .._stream.block import Block
from .._stream.stream import Stream
from .held_out import EvalSet, HeldOut
from .network import Network


@with_parameters
class RBFClassifier(Network, Classifier, stored_as="RBFClassifier"):
    """A radial-basis-function network with a softmax output and calibrated probabilities.

    It takes labels of any type, and has the parameters and attributes of `RBFNetwork` but `loss`. Its own is
    the log loss, and `target_error` is the RMSE of its probabilities.

    Parameters
    ----------
    class_weight : None, "balanced", or a dict from label to a factor on that class's sample weights

    Attributes
    ----------
    classes_ : the sorted labels
    model_ : the `Model` that computes `decision_function`
    """

    _: KW_ONLY
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        eval_set: EvalSet | None = None,
    ) -> Self:
        """Fit to the labels `y`. Sample weights multiply the loss; a class of none has probability 0.

        `groups` and `eval_set` are as for `RBFNetwork`.
        """
        self._require_targets(y)
        rows, columns = self._first_rows(X)
        classes, codes, weights = weighted_classes(as_labels(y), len(rows), sample_weight, self.class_weight)
        block = Block(rows, codes, weights)

        def later_rows(other: ArrayLike, labels: ArrayLike) -> Block:
            later = self._queries(other, columns, as_numbers)
            return Block(later, encode(as_labels(labels), classes, len(later)), None)

        held_out = HeldOut.of(groups, eval_set, len(rows), later_rows)
        fitted, is_present = self._train_present(block, columns, len(classes), held_out)
        if not is_present.all():
            stream = self._for_all_classes(fitted["_stream"], block, len(classes))
            fitted |= {"model_": with_absent_scores(fitted["model_"], is_present), "_uncertainty": None}
            fitted["_stream"] = Stream.following(stream.solved(as_threads(self.n_threads)).core, fitted)
        self._commit_fit(block, **columns, classes_=classes, **fitted)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to the fit. The network is renewed if later rows outgrow it.

        The first call needs `classes`, every label that will ever come, unless `fit` came before it.
        A block that raises changes nothing.
        """
        known = vars(self).get("classes_")
        given = known if classes is None else sorted_classes(as_labels(classes, "classes"))
        if given is None:
            raise ValueError("classes must be passed on the first call to partial_fit, but is None")
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight must be None or a dict for partial_fit, which cannot count the rows to come, "
                f"but is {self.class_weight!r}"
            )
        if known is None and self._start(X, y, given, sample_weight):
            return self
        if given.tolist() != (first := vars(self)["classes_"].tolist()):
            raise ValueError(f"classes must be {first} as in the first fit, but is {given.tolist()}")
        self._extend(X, y, sample_weight)
        return self

    def _start(
        self, X: ArrayLike, y: ArrayLike, classes: NDArray[Any], sample_weight: ArrayLike | None
    ) -> bool:
        self._require_targets(y)
        rows, columns = self._first_rows(X)
        block = self._labelled(rows, y, sample_weight, classes)
        return self._commit_first_block(block, **columns, classes_=classes)

    def _begin(self, block: Block, state: dict[str, Any]) -> Stream:
        n_classes = len(state["classes_"])
        fitted, is_present = self._train_present(block, state, n_classes, HeldOut(), is_first_block=True)
        stream: Stream = fitted["_stream"]
        return stream if is_present.all() else self._for_all_classes(stream, block, n_classes)

    def _train_present(
        self,
        block: Block,
        state: dict[str, Any],
        n_classes: int,
        held_out: HeldOut,
        is_first_block: bool = False,
    ) -> tuple[dict[str, Any], NDArray[np.bool_]]:
        """A fit of the classes that have any weight, and which those are."""
        is_present, codes = present_classes(block.targets, block.weights, n_classes)
        # A single class has nothing to tell apart, and is fitted as the constant score 0.
        count = int(is_present.sum()) if is_present.sum() > 1 else None
        params = self._unsupervised(len(block.rows)) if is_first_block and not count and n_classes > 1 else {}
        if held_out.eval_set and not is_present.all():
            rows, labels = held_out.eval_set
            known, positions = is_present[labels], np.cumsum(is_present) - 1
            held_out = held_out._replace(eval_set=(rows[known], positions[labels[known]]))
        present = Block(block.rows, codes, block.weights)
        return self._train(present, state, count, score_shape(count), held_out, **params), is_present

    def _for_all_classes(self, stream: Stream, block: Block, n_classes: int) -> Stream:
        """On the same hidden layer, and able to learn the classes that `block` lacks."""
        n_threads = as_threads(self.n_threads)
        return stream.with_core(stream.core.restart_for_classes(n_classes, n_threads)).with_block(
            block, n_threads
        )

    def _unsupervised(self, n_rows: int) -> dict[str, Any]:
        """Parameters for rows of one class, which say nothing about the size or the widths that will do."""
        params: dict[str, Any] = {"refine": False, "target_error": None}
        if self.n_centers == "auto" and isinstance(self.centers, str) and self.centers != "all":
            params["n_centers"] = min(n_rows, 64)
        if isinstance(self.sigma, str) and self.sigma == "auto" and self.inv_cov is None:
            params.update(sigma="neighbors", n_neighbors=16)
        if self.degree == "auto":  # later classes may lie beyond the units' reach
            params["degree"] = 1
        return params

    def _block(
        self, rows: Numbers, y: ArrayLike, sample_weight: ArrayLike | None, state: dict[str, Any]
    ) -> Block:
        return self._labelled(rows, y, sample_weight, state["classes_"])

    def _labelled(
        self, rows: Numbers, y: ArrayLike, sample_weight: ArrayLike | None, classes: NDArray[Any]
    ) -> Block:
        weights = as_sample_weights(sample_weight, len(rows))
        return Block(rows, *weighted_codes(as_labels(y), classes, len(rows), weights, self.class_weight))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Log probabilities up to a constant, (n, classes); for two classes, the second's log odds."""
        return self._outputs(X, self._fitted())

    def predict(self, X: ArrayLike, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The most probable label of each row. `out` must have the dtype of `classes_`."""
        state = self._fitted()
        rows, classes = self._queries(X, state, as_numbers), state["classes_"]
        labels = (
            np.empty(len(rows), classes.dtype)
            if out is None
            else as_output(out, (len(rows),), rows, classes.dtype)
        )

        def choose(floats: Floats, at: slice) -> None:
            scores = self._finite_scores(floats, state)
            labels[at] = classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

        for_each_block(rows, rows.shape[1] + len(classes), choose)
        return labels

    def _finite_scores(self, rows: Numbers, state: dict[str, Any]) -> Floats:
        """Far from the data, scores can outgrow float32 and still rank the classes."""
        scores: Floats = state["model_"].predict(rows, None, self.n_threads)
        if np.isfinite(scores).all():
            return scores
        if scores.dtype == np.float64:
            raise ValueError(
                "X must lie near enough to the centers for the scores to fit in float64, but does not"
            )
        return self._finite_scores(rows.astype(np.float64), state)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        state = self._fitted()
        rows = self._queries(X, state, as_numbers)
        scores = self._finite_scores(rows, state)
        # With a class in each row, NumPy's loops run along the long axis.
        if scores.ndim == 1:
            by_class = np.array([np.zeros_like(scores), scores][: len(state["classes_"])])
        else:
            by_class = scores.T.copy()
        with np.errstate(under="ignore", over="ignore"):  # both mean a probability of 0
            by_class -= by_class.max(axis=0)
            by_class -= np.log(np.exp(by_class).sum(axis=0))
            return by_class.T.astype(result_type(rows), order="C")

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`, calibrated on rows held out from training."""
        logarithms = self.predict_log_proba(X)
        with np.errstate(under="ignore"):
            return np.exp(logarithms, out=logarithms)

    def _restore_own(self, archive: _core.Archive, n_outputs: int) -> None:
        self._require_class_outputs(score_shape)
        super()._restore_own(archive, n_outputs)
