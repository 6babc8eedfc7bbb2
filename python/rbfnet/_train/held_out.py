"""What the caller says about validation: rows that belong together, or rows to validate on."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Numbers
from .._data.labels import as_labels
from .._stream.block import Block

EvalSet = tuple[ArrayLike, ArrayLike]


class HeldOut(NamedTuple):
    groups: NDArray[np.int64] | None = None
    eval_set: tuple[Numbers, Numbers] | None = None

    @classmethod
    def of(
        cls, groups: ArrayLike | None, eval_set: object, n_rows: int, as_block: Callable[[Any, Any], Block]
    ) -> Self:
        """`as_block` converts rows and targets as those of the fit were."""
        return cls(
            None if groups is None else _as_groups(groups, n_rows),
            None if eval_set is None else _as_eval_set(eval_set, as_block),
        )


def _as_groups(groups: ArrayLike, n_rows: int) -> NDArray[np.int64]:
    """Numbered in the order that they come, so that their names do not matter."""
    labels = as_labels(groups, "groups")
    if len(labels) != n_rows:
        raise ValueError(
            f"groups must have a value for each of the {n_rows} rows of X, but has {len(labels)}"
        )
    numbers: dict[Any, int] = {}
    return np.fromiter(
        (numbers.setdefault(label, len(numbers)) for label in labels.tolist()), np.int64, n_rows
    )


def _as_eval_set(eval_set: object, as_block: Callable[[Any, Any], Block]) -> tuple[Numbers, Numbers]:
    if isinstance(eval_set, list) and len(eval_set) == 1:  # as boosting libraries take it
        eval_set = eval_set[0]
    if not isinstance(eval_set, tuple | list) or len(eval_set) != 2:
        raise TypeError(f"eval_set must be one pair (X, y), but is a {type(eval_set).__name__}")
    try:
        block = as_block(*eval_set)
        if len(block.rows) == 0 or len(block.targets) != len(block.rows):
            raise ValueError(
                f"X has {len(block.rows)} rows and y has {len(block.targets)}; both need the same, and some"
            )
        _core.require_finite(block.targets, "y", 1)
        if np.isinf(block.rows).any():
            raise ValueError(
                "X must be finite, but has infinity in row {}, column {}".format(
                    *np.argwhere(np.isinf(block.rows))[0]
                )
            )
    except (TypeError, ValueError) as error:
        raise type(error)(f"in eval_set, {error}") from None
    return block.rows, block.targets
