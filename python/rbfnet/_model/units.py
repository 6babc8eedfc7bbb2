"""The hidden layer on its own: distances and activations."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import (
    Floats,
    Numbers,
    as_flag,
    as_floats,
    as_name,
    as_output,
    as_table,
    as_threads,
    result_type,
    row_blocks,
)


def distances(
    X: ArrayLike,
    centers: ArrayLike,
    inv_cov: ArrayLike | None = None,
    norm: str = "euclidean",
    squared: bool = False,
    out: Floats | None = None,
    n_threads: int | None = None,
) -> Floats:
    """The (n, m) distances from each row of `X` to each centre.

    `inv_cov` is one (d, d) inverse covariance, or (m, d, d) for one a centre. A row that equals a centre is
    at distance 0 exactly.
    """
    return _evaluate(X, centers, "linear", 1.0, inv_cov, norm, as_flag(squared, "squared"), out, n_threads)


def activations(
    X: ArrayLike,
    centers: ArrayLike,
    basis: str = "gaussian",
    sigma: ArrayLike = 1.0,
    inv_cov: ArrayLike | None = None,
    norm: str = "euclidean",
    out: Floats | None = None,
    n_threads: int | None = None,
) -> Floats:
    """The (n, m) values of each unit at each row of `X`. The arguments are those of `Model`."""
    return _evaluate(X, centers, basis, sigma, inv_cov, norm, False, out, n_threads)


def _evaluate(
    X: ArrayLike,
    centers: ArrayLike,
    basis: str,
    sigma: ArrayLike,
    inv_cov: ArrayLike | None,
    norm: str,
    squared: bool,
    out: Floats | None,
    n_threads: int | None,
) -> Floats:
    rows, centers = as_table(X, "X"), as_table(centers, "centers")
    units = make_units(centers, basis, sigma, inv_cov, norm)
    return evaluate_units(units, rows, squared, out, n_threads)


def evaluate_units(
    units: _core.Units, rows: Floats, squared: bool, out: Floats | None, n_threads: int | None
) -> Floats:
    shape = (len(rows), units.count)
    out = new_result(shape, rows) if out is None else as_output(out, shape, rows)
    _core.activations(units, rows, out, squared, as_threads(n_threads))
    return out


def for_each_block(rows: Numbers, width: int, use: Callable[[Floats, slice], object]) -> None:
    """Call `use` on `rows` as floats, a few at a time if they are many cells of this `width`."""
    try:
        for block in row_blocks(len(rows), width):
            use(as_floats(rows[block], "X"), block)
    except ValueError:
        _core.require_finite(rows, "X", 1)  # to count its row from the top
        raise


def new_result(shape: tuple[int, ...], rows: Floats) -> Floats:
    """An array for a result that may be far larger than `rows`; refused if memory could not hold it."""
    if (size := math.prod(shape) * result_type(rows).itemsize) > 2**26:
        _core.require_memory(size, f"a result of shape {shape}", "pass fewer rows at a time")
    return np.empty(shape, result_type(rows))


def make_units(
    centers: Floats, basis: str, sigma: ArrayLike, inv_cov: ArrayLike | None, norm: str
) -> _core.Units:
    m, d = centers.shape
    return _core.Units(
        centers,
        as_sigma(sigma, m, d),
        None if inv_cov is None else as_inv_cov(inv_cov, m, d),
        as_name(basis, "basis"),
        as_name(norm, "norm"),
    )


def as_sigma(sigma: ArrayLike, m: int, d: int) -> Floats:
    """The widths as a (1 or m, 1 or d) matrix."""
    widths = as_floats(sigma, "sigma")
    if widths.shape not in ((), (m,), (1, 1), (m, 1), (1, d), (m, d)):
        raise ValueError(
            f"sigma must be a number, or have shape ({m},) per centre, (1, {d}) per feature or ({m}, {d}), "
            f"but has shape {widths.shape}"
        )
    return widths if widths.ndim == 2 else widths.reshape(-1, 1)


def as_inv_cov(inv_cov: ArrayLike, m: int, d: int) -> Floats:
    """The matrices one below another."""
    matrices = as_floats(inv_cov, "inv_cov")
    if matrices.shape not in ((d, d), (m, d, d)):
        raise ValueError(
            f"inv_cov must have shape ({d}, {d}) or ({m}, {d}, {d}), but has shape {matrices.shape}"
        )
    return matrices.reshape(-1, max(d, 1))
