"""The interpolator's arguments, as SciPy takes them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Floats, as_dense, as_floats, as_name, as_non_negative, as_shaped, as_table

_COORDINATES = ("cartesian", "lonlat")


def time_type(points: ArrayLike) -> str | None:
    """The dtype of dates or durations, whose unit they are counted in; None for numbers."""
    dtype = as_dense(points, "y").dtype
    return dtype.name if dtype.kind in "mM" else None


def as_points(points: ArrayLike, name: str, times: str | None) -> Floats:
    """Rows of coordinates. Dates in any unit become counts of the unit of `times`."""
    if times is not None and (array := as_dense(points, name)).dtype.kind in "mM":
        if array.dtype.kind != np.dtype(times).kind:
            raise ValueError(f"{name} must be {times} or numeric, but has dtype {array.dtype}")
        # Months and years differ in length, so a fraction is taken of the unit that it falls in.
        whole = array.astype(times)
        start, end = (each.astype(np.result_type(array, whole)) for each in (whole, whole + 1))
        points = whole.astype(np.int64) + (array - start) / (end - start)
    return as_table(points, name)


def as_values(d: ArrayLike, n_points: int) -> tuple[Floats, tuple[int, ...], type[np.inexact[Any]]]:
    """A copy as real columns, with the shape and type of one point's value."""
    values = as_dense(d, "d")
    if values.shape[:1] != (n_points,) or 0 in values.shape[1:]:
        raise ValueError(
            f"d must have values for each of the {n_points} points of y, but has shape {values.shape}"
        )
    dtype = np.complex128 if values.dtype.kind == "c" else np.float64
    flat = np.array(values if dtype is np.complex128 else as_floats(values, "d"), dtype, order="C")
    return flat.reshape(n_points, math.prod(values.shape[1:])).view(np.float64), values.shape[1:], dtype


def as_coordinates(coordinates: str) -> str:
    if as_name(coordinates, "coordinates") not in _COORDINATES:
        raise ValueError(f"coordinates must be 'cartesian' or 'lonlat', but is {coordinates!r}")
    return coordinates


def as_period(period: Sequence[float | None] | NDArray[Any] | None, n_axes: int) -> list[float | None] | None:
    if period is None:
        return None
    if np.ndim(np.array(period, object)) != 1 or len(period) != n_axes:
        raise ValueError(
            f"period must have a number or None for each of {n_axes} coordinates, but is {period}"
        )
    if any(length is not None and as_non_negative(length, "period") == 0 for length in period):
        raise ValueError(f"a period must be positive, or None, but period is {period}")
    return [None if length is None else float(length) for length in period]


def as_copy(value: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    return np.array(as_shaped(value, name, *dict.fromkeys(shapes)), np.float64)


def as_whole(value: Any, name: str, least: int, cap: int) -> int:
    """SciPy takes any number here, infinity too."""
    if not value >= least:
        raise ValueError(f"{name} must be at least {least}, but is {value}")
    return int(min(value, cap))


def is_auto(value: object, name: str) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or numeric, but is {value!r}")
    return isinstance(value, str)
