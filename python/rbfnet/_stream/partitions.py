"""Dask collections as aligned partitions of rows, and a fair sample across them."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from .. import _core
from .._data.inputs import Floats, Numbers, as_columns, as_dense, as_numbers, as_table
from .._data.labels import as_labels, balancing_factors
from .._estimator.base import checked_weights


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


def blocks_of(collection: Any) -> list[Delayed]:
    blocks = collection.to_delayed()
    return list(blocks.flat if isinstance(blocks, np.ndarray) else blocks)


def known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, dask.array.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def partitions_of(X: Any, y: Any, sample_weight: Any, are_uneven: bool = False) -> list[Delayed]:
    """Rows are paired by position, as in `fit`. Lengths cost a pass, so equal counts are trusted."""
    lengths = known_lengths(_measured(X) if are_uneven else X)

    def aligned(other: Any, name: str) -> list[Any]:
        nonlocal lengths
        if other is None or np.isscalar(other):
            return [other] * X.npartitions
        if isinstance(other, dask.array.Array) and other.ndim == 2:
            other = other.rechunk({1: -1})
        if not is_dask_collection(other):
            other = dask.array.from_array(as_dense(other, name), chunks=-1, name=False)
        elif lengths is None and known_lengths(other) is None and other.npartitions == X.npartitions:
            return blocks_of(other)
        lengths, other = lengths or known_lengths(_measured(X)), _measured(other)
        if (n_rows := sum(lengths or ())) != len(other):
            raise ValueError(
                f"{name} must have a row for each of the {n_rows} rows of X, but has {len(other)}"
            )
        return blocks_of(other.rechunk({0: lengths}))

    parts = zip(blocks_of(X), aligned(y, "y"), aligned(sample_weight, "sample_weight"), strict=True)
    return [delayed(Partition)(index, *part) for index, part in enumerate(parts)]


def _measured(collection: Any) -> Any:
    if not isinstance(collection, dask.array.Array):
        return collection.to_dask_array(lengths=True)
    return collection if known_lengths(collection) else collection.copy().compute_chunk_sizes()


@dataclasses.dataclass(frozen=True)
class Sample:
    """Rows in their order, each with a random key. The least keys are a fair sample of any union."""

    keys: Floats
    rows: Numbers
    targets: NDArray[Any]
    weights: Floats
    n_rows: int  # that it was drawn from
    class_weights: Counter[Any]  # of all those rows; empty for regression

    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.keys, self.rows, self.targets, self.weights

    def thinned(self, size: int, greatest_key: float = 1) -> "Sample":
        if len(self.keys) > size:
            greatest_key = min(greatest_key, np.partition(self.keys, size - 1)[size - 1])
        is_kept = self.keys <= greatest_key
        if self.class_weights and not is_kept.all():  # rare classes keep more than their share
            quota, codes = size // 100 + 1, np.unique(self.targets, return_inverse=True)[1]
            for code in np.flatnonzero(np.bincount(codes, is_kept) < quota):
                members = np.flatnonzero(codes == code)
                is_kept[members[np.argsort(self.keys[members])[:quota]]] = True
        kept = np.flatnonzero(is_kept & (self.weights > 0))
        keys, rows, targets, weights = (array[kept] for array in self.columns())
        return Sample(keys, rows, targets, weights, self.n_rows, self.class_weights)

    def balanced_class_weights(self) -> dict[Any, float]:
        factors = balancing_factors(np.array(list(self.class_weights.values())))
        return dict(zip(self.class_weights, factors, strict=True))

    def fair_weights(self) -> Floats:
        """The weights that give each class the share it has of all rows."""
        if not self.class_weights or len(self.rows) == self.n_rows:
            return self.weights
        classes, codes = np.unique(self.targets, return_inverse=True)
        wanted = np.array([self.class_weights[label] for label in classes]) * len(self.rows) / self.n_rows
        weights: Floats = self.weights * (wanted / np.bincount(codes, self.weights))[codes]
        return weights


def draw(partition: Partition, size: int, greatest_key: float, seed: int, by_class: bool) -> Sample | None:
    with partition.named_in_errors():
        rows = as_table(partition.X, "X", as_numbers)
        targets = as_labels(partition.y) if by_class else as_columns(partition.y, "y", as_numbers)
        if any(np.shape(other)[:1] not in ((), (len(rows),)) for other in (targets, partition.sample_weight)):
            raise UnevenPartitionsError(f"y and sample_weight must have the {len(rows)} rows of X")
        if len(rows) == 0 or (partition.sample_weight is not None and not np.any(partition.sample_weight)):
            return None
        weights = checked_weights(partition.sample_weight, len(rows))
        _core.require_finite(rows, "X", 1)
        class_weights: Counter[Any] = Counter()
        if by_class:
            classes, codes = np.unique(targets, return_inverse=True)
            class_weights = +Counter(dict(zip(classes, np.bincount(codes, weights), strict=True)))
        else:
            _core.require_finite(targets, "y", 1)
    keys = np.where(weights > 0, np.random.default_rng([seed, partition.index]).random(len(rows)), np.inf)
    return Sample(keys, rows, targets, weights, int(np.count_nonzero(weights)), class_weights).thinned(
        size, greatest_key
    )


def merge_samples(samples: list[Sample], size: int) -> Sample:
    keys, rows, targets, weights = map(np.concatenate, zip(*map(Sample.columns, samples), strict=True))
    class_weights = sum((sample.class_weights for sample in samples), Counter[Any]())
    return Sample(
        keys, rows, targets, weights, sum(sample.n_rows for sample in samples), class_weights
    ).thinned(size)
