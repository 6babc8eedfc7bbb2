"""Rows as the core takes them."""

import dataclasses
from typing import Self

import numpy as np

from .._data.inputs import Floats, Numbers


@dataclasses.dataclass(frozen=True)
class Block:
    rows: Numbers
    targets: Numbers  # for a classifier, positions among its classes
    weights: Floats | None

    def is_void(self) -> bool:
        """Whether it is a valid block that adds nothing."""
        if len(self.targets) != len(self.rows):
            return False
        return len(self.rows) == 0 or (self.weights is not None and not self.weights.any())

    def all_weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    def select(self, which: slice | Numbers) -> Self:
        weights = None if self.weights is None else self.weights[which]
        return type(self)(self.rows[which], self.targets[which], weights)

    def copy(self) -> Self:
        weights = None if self.weights is None else self.weights.copy()
        return type(self)(self.rows.copy(), self.targets.copy(), weights)

    def scaled(self, factor: float) -> Self:
        return self if factor == 1 else dataclasses.replace(self, weights=factor * self.all_weights())
