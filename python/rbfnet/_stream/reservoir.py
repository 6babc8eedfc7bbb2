"""The fair sample that a stream keeps of all its rows."""

import dataclasses
from typing import Self

import numpy as np

from .._data.inputs import Floats, row_blocks
from .block import Block
from .sample import Sample, merge_samples

_SMALL_BLOCK, _MOST_WAITING = 256, 64  # rows; blocks


@dataclasses.dataclass(frozen=True)
class Reservoir:
    """Immutable. What it holds does not depend on how the rows were cut into blocks."""

    size: int
    by_class: bool
    n_rows: int = 0  # that have come
    merged: Sample | None = None
    waiting: tuple[Block, ...] = ()  # copies of small blocks, which are cheaper to merge together

    def with_block(self, block: Block) -> Self:
        n, targets = len(block.rows), block.targets
        if not self.by_class:
            targets = targets.reshape(n, -1)
        if n >= _SMALL_BLOCK:
            return self.flushed()._with_rows(Block(block.rows, targets, block.weights), self.n_rows)
        own = Block(block.rows.copy(), targets.copy(), block.all_weights().copy())
        grown = dataclasses.replace(self, n_rows=self.n_rows + n, waiting=(*self.waiting, own))
        return grown.flushed() if len(grown.waiting) >= _MOST_WAITING else grown

    def flushed(self) -> Self:
        if not self.waiting:
            return self
        parts = zip(*((block.rows, block.targets, block.weights) for block in self.waiting), strict=True)
        rows, targets, weights = map(np.concatenate, parts)
        return self._with_rows(Block(rows, targets, weights), self.n_rows - len(rows))

    def _with_rows(self, block: Block, first: int) -> Self:
        merged = self.merged
        for rows in row_blocks(len(block.rows), block.rows.shape[1] + 16):
            part = block.select(rows)
            sample = Sample.of(part, _keys(first + rows.start, len(part.rows)), self.by_class).thinned(
                self.size
            )
            merged = sample if merged is None else merge_samples([merged, sample], self.size)
        return dataclasses.replace(self, n_rows=first + len(block.rows), merged=merged, waiting=())


def _keys(first: int, count: int) -> Floats:
    """Fractions of multiples of the golden ratio, which cover every stretch and stride of rows evenly."""
    positions = np.arange(first + 1, first + count + 1, dtype=np.uint64)
    return (positions * np.uint64(0x9E3779B97F4A7C15)) / 2.0**64
