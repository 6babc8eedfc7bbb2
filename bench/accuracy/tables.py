"""A folder of the user's tables."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .problem import Problem

SUFFIXES = (".npz", ".csv", ".csv.gz")
MOST_NUMBERED_CLASSES = 30


def tables(folder: Path, is_wanted: Callable[[str], bool], tasks: dict[str, bool]) -> Iterator[Problem]:
    """Each is tested on a random fifth, five times if it is small. `tasks` says which have classes."""
    for path in sorted(folder.iterdir()):
        name = path.name.removesuffix(".gz").rpartition(".")[0]
        if not path.name.endswith(SUFFIXES) or not is_wanted(f"tables/{name}/"):
            continue
        if (table := _read(path)) is None:
            print(f"{path.name} is skipped: it needs a 2-D X and a 1-D y")
            continue
        X, y = table
        has_classes = tasks.get(name, _looks_like_classes(y))
        if has_classes:
            y = np.unique(y, return_inverse=True)[1]
        for seed in range(5 if len(y) < 2000 else 1):
            test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
            rows, queries = X.take(train, axis=0), X.take(test, axis=0)
            yield Problem("tables", name, str(seed), rows, y[train], queries, y[test], has_classes)


def _read(path: Path) -> tuple[Any, np.ndarray] | None:
    if path.suffix != ".npz":
        frame = pd.read_csv(path)
        return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    with np.load(path) as arrays:
        is_table = "X" in arrays and "y" in arrays and (arrays["X"].ndim, arrays["y"].ndim) == (2, 1)
        return (arrays["X"], arrays["y"]) if is_table else None


def _looks_like_classes(y: np.ndarray) -> bool:
    """Text, two values, or a few whole numbers that count up from 0 or 1."""
    values = np.unique(y)
    if y.dtype.kind not in "fiu" or len(values) == 2:
        return True
    return len(values) <= MOST_NUMBERED_CLASSES and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
