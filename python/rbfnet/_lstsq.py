"""Linear least squares."""

from typing import Literal

from numpy.typing import ArrayLike

from . import _core
from ._data.inputs import Floats, as_columns, as_non_negative, as_table, as_threads


def lstsq(
    A: ArrayLike, b: ArrayLike, ridge: float | Literal["auto"] = 0.0, n_threads: int | None = None
) -> Floats:
    """The x that minimises ‖Ax − b‖² + ridge‖x‖², and the shortest such x if `A` is rank-deficient.

    `A` is (n, p) and `b` is (n,) or (n, k); x is (p,) or (p, k). It is computed in float64, and returned as
    float32 if `A` is float32. `ridge="auto"` takes the ridge with the least leave-one-out error; on
    32 rows or fewer, where that is noisy, the marginal likelihood has an equal say.
    """
    matrix, targets = as_table(A, "A"), as_columns(b, "b")
    if isinstance(ridge, str) and ridge != "auto":
        raise ValueError(f"ridge must be 'auto' or a number, but is {ridge!r}")
    penalty = None if isinstance(ridge, str) else as_non_negative(ridge, "ridge")
    x = _core.lstsq(matrix, targets, penalty, as_threads(n_threads))
    return x.reshape(matrix.shape[1:] + targets.shape[1:]).astype(matrix.dtype, copy=False)
