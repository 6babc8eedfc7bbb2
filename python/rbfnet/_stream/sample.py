"""A fair sample of bounded size, from rows that come in any number of parts."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._data.inputs import Floats, Numbers
from .._data.labels import balancing_factors
from .block import Block


@dataclasses.dataclass(frozen=True)
class Sample:
    """Rows in their order, each with a key from 0 to 1. The least keys are a fair sample of any union."""

    keys: Floats
    rows: Numbers
    targets: NDArray[Any]
    weights: Floats
    n_rows: int  # of positive weight, that it was drawn from
    class_weights: Counter[Any]  # of all those rows, zeros included; empty for regression

    @classmethod
    def of(cls, block: Block, keys: Floats, by_class: bool) -> Self:
        """All the rows, uncopied, until it is `thinned`."""
        weights, totals = block.all_weights(), Counter[Any]()
        if by_class:
            classes, codes = np.unique(block.targets, return_inverse=True)
            totals.update(dict(zip(classes, np.bincount(codes, weights), strict=True)))
        keys = np.where(weights > 0, keys, np.inf)
        return cls(keys, block.rows, block.targets, weights, int(np.count_nonzero(weights)), totals)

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

    def is_whole(self) -> bool:
        return len(self.rows) == self.n_rows

    def thinning(self) -> float:
        """How many rows each of its own stands for."""
        return self.n_rows / len(self.rows)

    def balanced_class_weights(self) -> dict[Any, float]:
        factors = balancing_factors(np.array(list(self.class_weights.values())))
        return dict(zip(self.class_weights, factors, strict=True))

    def as_block(self) -> Block:
        """With the weights that give each class the share it has of all rows."""
        weights = self.weights
        if self.class_weights and not self.is_whole():
            classes, codes = np.unique(self.targets, return_inverse=True)
            wanted = np.array([self.class_weights[label] for label in classes]) / self.thinning()
            weights = weights * (wanted / np.bincount(codes, weights))[codes]
        return Block(self.rows, self.targets, None if (weights == 1).all() else weights)


def merge_samples(samples: Sequence[Sample], size: int) -> Sample:
    keys, rows, targets, weights = map(np.concatenate, zip(*map(Sample.columns, samples), strict=True))
    class_weights = Counter[Any]()
    for sample in samples:
        class_weights.update(sample.class_weights)
    n_rows = sum(sample.n_rows for sample in samples)
    return Sample(keys, rows, targets, weights, n_rows, class_weights).thinned(size)
