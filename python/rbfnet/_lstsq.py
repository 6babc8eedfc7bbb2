"""Linear least squares."""

from numpy.typing import ArrayLike

from . import _core
from ._inputs import Floats, as_columns, as_non_negative, as_table, as_threads


def lstsq(A: ArrayLike, b: ArrayLike, ridge: float = 0.0, n_threads: int | None = None) -> Floats:
    """The x that minimises ‖Ax − b‖² + ridge‖x‖², and the shortest such x if `A` is rank-deficient."""
    matrix, targets = as_table(A, "A"), as_columns(b, "b")
    x = _core.lstsq(matrix, targets, as_non_negative(ridge, "ridge"), as_threads(n_threads))
    return x.reshape(matrix.shape[1:] + targets.shape[1:]).astype(matrix.dtype, copy=False)
