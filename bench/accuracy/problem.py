"""What every suite yields."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Problem:
    suite: str
    family: str  # results are summarised by it
    case: str  # tells a family's problems apart
    X: Any  # an array or a pandas frame
    y: np.ndarray
    queries: Any
    truth: np.ndarray
    has_classes: bool = False  # then `y` and `truth` count from 0

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.family}/{self.case}"


def generator(*names: object) -> np.random.Generator:
    """Seeded by name, so that adding a family changes no other problem."""
    return np.random.default_rng(list("/".join(map(str, names)).encode()))
