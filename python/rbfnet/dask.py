"""Fitting and prediction on Dask arrays and data frames: `pip install "rbfnet[dask]"`.

Dask already runs a task on every core, so each takes one thread unless the estimator's `n_threads` is set.
"""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import dask.array
import numpy as np
from dask.delayed import Delayed, delayed

from . import _core
from ._data.inputs import as_integer, as_numbers, as_seed
from ._estimator.mixins import named_targets
from ._model.model import Model
from ._stream.partitions import (
    Partition,
    UnevenPartitionsError,
    as_drawn_from,
    blocks_of,
    by_rows,
    draw,
    known_lengths,
    partitions_of,
)
from ._stream.sample import Sample, merge_samples
from ._stream.stream import unsolved
from ._train.classifier import RBFClassifier
from ._train.network import Network

__all__ = ["fit", "predict"]

Net = TypeVar("Net", bound=Network)

_FAN_IN = 4


def fit(net: Net, X: Any, y: Any, sample_weight: Any = None, *, sample_size: int | None = None) -> Net:
    """Fit `net`, an `RBFNetwork` or `RBFClassifier`, to Dask collections, and return it.

    The hidden layer is learned in this process, from `sample_size` rows drawn across all partitions (by
    default 200,000, or fewer of many features). The workers then sum over all rows for the weights.
    """
    if not isinstance(net, Network):
        raise TypeError(f"net must be an RBFNetwork or an RBFClassifier, but is a {type(net).__name__}")
    net._require_targets(y)
    net._require_streamable("rbfnet.dask.fit")
    X = by_rows(X)
    partitions = partitions_of(X, y, sample_weight)
    size = _sample_size(net, X) if sample_size is None else as_integer(sample_size, "sample_size")
    # Where the rows' number is known, each partition sends little more than its share.
    lengths = known_lengths(X) if sample_weight is None else None
    greatest_key = min(1, (1.02 * size + 100) / sum(lengths, 1)) if lengths else 1
    take = partial(
        draw,
        size=size,
        greatest_key=greatest_key,
        seed=as_seed(net.random_state),
        by_class=isinstance(net, RBFClassifier),
        needs_numbers=net._is_metric_given(),
    )
    merge = partial(merge_samples, size=size)
    try:
        sample = _in_a_tree(merge, [delayed(take)(part) for part in partitions])
    except UnevenPartitionsError:
        partitions = partitions_of(X, y, sample_weight, are_uneven=True)
        sample = _in_a_tree(merge, [delayed(take)(part) for part in partitions])
    if sample is None or sample.n_rows == 0:
        raise ValueError("X must have a row of positive weight, but has none")

    learner = _fit_sample(net, sample, X)
    if not sample.is_whole():
        _sum_all_rows(learner, partitions, sample.n_rows)
    fitted = {
        name: value
        for name, value in learner._fitted().items()
        if name not in net.get_params() and name != "n_features_in_"
    }
    net._commit(X, X.shape[1], **fitted, **named_targets(y))
    return net


def predict(net: Any, X: Any, method: str = "predict") -> dask.array.Array:
    """A lazy Dask array of a fitted estimator's or a `Model`'s `method`, such as "predict_proba", on `X`."""
    X = by_rows(X)
    worker, options = (net, {"n_threads": 1}) if isinstance(net, Model) else (_for_workers(net), {})
    # No rows are enough to check the fit and the columns now, and to learn the result's type.
    no_rows = np.empty((0, X.shape[1]), X.dtype) if isinstance(X, dask.array.Array) else X._meta
    meta = getattr(worker, method)(no_rows, **options)
    shared, blocks = delayed(worker, traverse=False), blocks_of(X)
    result: dask.array.Array = dask.array.concatenate(
        [
            dask.array.from_delayed(
                getattr(shared, method)(rows, **options), (length, *meta.shape[1:]), meta=meta
            )
            for rows, length in zip(blocks, known_lengths(X) or [np.nan] * len(blocks), strict=True)
        ]
    )
    return result


def _sample_size(net: Network, X: Any) -> int:
    n_centers = net.n_centers if isinstance(net.n_centers, int) else 0
    return int(max(min(200_000, 20_000_000 // (X.shape[1] + 1)), 16 * n_centers, 1000))


def _fit_sample(net: Net, sample: Sample, X: Any) -> Net:
    if not sample.is_whole() and isinstance(net.centers, str) and net.centers == "all":
        raise ValueError(
            f"centers='all' needs all {sample.n_rows} rows, but sample_size is {len(sample.rows)}"
        )
    learner = copy.copy(net)
    if isinstance(learner, RBFClassifier) and learner.class_weight == "balanced":
        learner.class_weight = sample.balanced_class_weights()
    block = sample.as_block()
    # A class of no weight keeps its place among the classes through a row of no weight.
    if absent := [label for label, total in sample.class_weights.items() if total == 0]:
        block = block.select(np.r_[: len(block.rows), [0] * len(absent)])
        weights = block.all_weights()
        block.targets[-len(absent) :], weights[-len(absent) :] = absent, 0
        return learner.fit(as_drawn_from(X, block.rows), block.targets, weights)
    return learner.fit(as_drawn_from(X, block.rows), block.targets, block.weights)


def _sum_all_rows(learner: Network, partitions: list[Delayed], n_rows: int) -> None:
    state, n_threads = learner.__getstate__(), learner.n_threads or 0
    stream = state["_stream"]
    # A classifier keeps the sample's sums, which hold its weights where other rows say nothing.
    if stream.core.n_classes is None:
        stream = stream.with_core(stream.core.restart(stream.core.needs_r_factor(n_rows, n_threads)))
    shared = delayed(_Summarizer(type(learner), unsolved(state, stream)), traverse=False)
    total = _in_a_tree(
        _merge_statistics, [delayed(_Summarizer.summarize)(shared, part) for part in partitions]
    )
    learner.__dict__ = unsolved(state, stream.with_core(stream.core.with_statistics(total, n_threads)))


class _Summarizer:
    """Sums partitions. It holds an estimator's state, since pickling an estimator solves it."""

    def __init__(self, kind: type[Network], state: dict[str, Any]) -> None:
        self._kind, self._state = kind, state

    def summarize(self, partition: Partition) -> _core.Statistics | None:
        net = self._kind.__new__(self._kind)
        net.__dict__ = self._state
        with partition.named_in_errors():
            rows = net._queries(partition.X, self._state, as_numbers)
            block = net._block(rows, partition.y, partition.sample_weight, self._state)
            core: _core.Stream = self._state["_stream"].core
            return (
                None
                if block.is_void()
                else core.summarize(block.rows, block.targets, block.weights, net.n_threads or 1)
            )


def _merge_statistics(parts: list[_core.Statistics]) -> _core.Statistics:
    return reduce(_core.Statistics.merged, parts)


def _in_a_tree(merge: Callable[[list[Any]], Any], parts: list[Delayed]) -> Any:
    """The tree's shape depends on the number of parts alone, so the result does not depend on the workers."""
    while len(parts) > 1:
        parts = [delayed(_merge_any)(merge, parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()


def _merge_any(merge: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    parts = [part for part in parts if part is not None]
    return merge(parts) if parts else None


def _for_workers(net: Any) -> Any:
    worker = copy.copy(net)
    for name in "_stream", "_renewal_":
        vars(worker).pop(name, None)
    worker.n_threads = net.n_threads or 1
    return worker
