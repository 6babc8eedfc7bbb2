"""Dask collections as aligned partitions of rows, and a sample from each."""

import dataclasses
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from .. import _core
from .._data.inputs import as_columns, as_dense, as_numbers, as_sample_weights, is_frame
from .._data.labels import as_labels
from .._data.schema import open_table, require_finite_numbers
from .._estimator.base import checked_weights
from .block import Block
from .sample import Sample


class UnevenPartitionsError(ValueError):
    """Partitions that were paired as they came have different lengths."""


@dataclasses.dataclass(frozen=True)
class Partition:
    index: int
    X: Any
    y: Any
    sample_weight: Any

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise type(error)(f"in partition {self.index}: {error}") from None


def by_rows(X: Any) -> Any:
    """`X` in blocks of whole rows."""
    if not is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or data frame, but is a {type(X).__name__}")
    if X.ndim != 2:
        raise ValueError(f"X must be 2-D (rows, features), but has {X.ndim} dimensions")
    return X.rechunk({1: -1}) if isinstance(X, dask.array.Array) else X


def blocks_of(collection: Any, is_paired: bool = False) -> list[Delayed]:
    """Optimised apart, two parts of one frame would get a shuffle each, or be fused into other partitions."""
    blocks = collection.to_delayed(optimize_graph=not is_paired or isinstance(collection, dask.array.Array))
    return list(blocks.flat if isinstance(blocks, np.ndarray) else blocks)


def known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, dask.array.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def partitions_of(X: Any, y: Any, sample_weight: Any, are_uneven: bool = False) -> list[Delayed]:
    """Rows are paired by position, as in `fit`. Lengths cost a pass, so equal counts are trusted."""
    rows = blocks_of(X, is_paired=True)
    lengths = _lengths(X, rows) if are_uneven else known_lengths(X)

    def aligned(other: Any, name: str) -> list[Any]:
        nonlocal lengths
        if other is None or np.isscalar(other):
            return [other] * len(rows)
        if not is_dask_collection(other):
            other = dask.array.from_array(as_dense(other, name), chunks=-1, name=False)
        if isinstance(other, dask.array.Array) and other.ndim == 2:
            other = other.rechunk({1: -1})
        blocks = blocks_of(other, is_paired=True)
        if _shuffles(blocks[0]) != _shuffles(rows[0]):
            raise ValueError(
                f"X and {name} must come from one shuffle, sort or merge, or their rows have no common "
                "order; pass both as columns of the same Dask frame, or persist that frame first"
            )
        if lengths is None and known_lengths(other) is None and len(blocks) == len(rows):
            return blocks
        lengths, own = lengths or _lengths(X, rows), _lengths(other, blocks)
        if sum(lengths) != sum(own):
            raise ValueError(
                f"{name} must have a row for each of the {sum(lengths)} rows of X, but has {sum(own)}"
            )
        return blocks if own == lengths else _recut(blocks, own, lengths)

    parts = zip(rows, aligned(y, "y"), aligned(sample_weight, "sample_weight"), strict=True)
    return [delayed(Partition)(index, *part) for index, part in enumerate(parts)]


def _shuffles(block: Delayed) -> set[str]:
    """The steps of its graph that order rows as they happen to arrive."""
    names = {key[0] if isinstance(key, tuple) else key for key in block.__dask_graph__()}
    return {name for name in map(str, names) if name.startswith(("diskshuffle-", "shuffle-barrier-"))}


def _lengths(collection: Any, blocks: list[Delayed]) -> tuple[int, ...]:
    return known_lengths(collection) or tuple(compute(*map(delayed(len), blocks)))


def _recut(blocks: list[Delayed], lengths: tuple[int, ...], wanted: tuple[int, ...]) -> list[Delayed]:
    """The same rows in blocks of other lengths."""
    starts, pieces = np.cumsum([0, *lengths]), []
    for begin, end in itertools.pairwise(np.cumsum([0, *wanted])):
        first = min(int(np.searchsorted(starts, begin, side="right")), len(blocks)) - 1
        last = max(int(np.searchsorted(starts, end)), first + 1)
        cuts = [slice(max(begin - start, 0), max(end - start, 0)) for start in starts[first:last]]
        pieces.append(delayed(np.concatenate)(list(map(delayed(_rows_of), blocks[first:last], cuts))))
    return pieces


def _rows_of(block: Any, rows: slice) -> NDArray[Any]:
    return as_dense(block, "y and sample_weight")[rows].copy()


def draw(
    partition: Partition, size: int, greatest_key: float, seed: int, by_class: bool, needs_numbers: bool
) -> Sample | None:
    with partition.named_in_errors():
        X = partition.X
        rows = np.arange(len(X)) if is_frame(X) else as_dense(X, "X")
        targets = as_labels(partition.y) if by_class else as_columns(partition.y, "y", as_numbers)
        if any(np.shape(other)[:1] not in ((), (len(rows),)) for other in (targets, partition.sample_weight)):
            raise UnevenPartitionsError(f"y and sample_weight must have the {len(rows)} rows of X")
        if len(rows) == 0:
            return None
        weights = as_sample_weights(partition.sample_weight, len(rows))
        if weights is None or weights.any():
            weights = checked_weights(weights, len(rows))
            if needs_numbers:
                _core.require_finite(as_numbers(X, "X"), "X", 1)
            else:
                require_finite_numbers(open_table(X))
            if not by_class:
                _core.require_finite(targets, "y", 1)
        keys = np.random.default_rng([seed, partition.index]).random(len(rows))
        sample = Sample.of(Block(rows, targets, weights), keys, by_class).thinned(size, greatest_key)
        if not is_frame(X):
            return sample
        # Records keep each column's type, and join as an array does.
        records = X.iloc[sample.rows].set_axis(range(X.shape[1]), axis=1).to_records(index=False)
        return dataclasses.replace(sample, rows=np.asarray(records))


def as_drawn_from(X: Any, rows: NDArray[Any]) -> Any:
    """A sample's rows, as a frame with the columns of `X` if that is one."""
    if not is_frame(X):
        return rows
    is_category = {str(index): "category" for index, dtype in enumerate(X.dtypes) if dtype == "category"}
    return type(X._meta)(rows).astype(is_category).set_axis(X.columns, axis=1)
