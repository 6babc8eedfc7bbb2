"""One column of a table, in either of two forms that owe nothing to the library that held it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Quantity = Literal["numbers", "dates", "dates with a time zone", "durations"]


class Measured(NamedTuple):
    """NaN is a missing cell. Times are in seconds, and dates count them from 1970."""

    values: NDArray[Any]
    quantity: Quantity = "numbers"

    def is_empty(self) -> bool:
        return bool(np.isnan(self.values[:1]).all() and np.isnan(self.values).all())


class Coded(NamedTuple):
    """Each row's position among `values`, or -1 for a missing cell. Only the values are read in Python."""

    codes: NDArray[np.integer[Any]]
    values: list[Any]
    is_declared: bool = False  # whether its type says that it is a category

    def counts(self) -> list[int]:
        return np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:].tolist()  # type: ignore[no-any-return]

    def expand(self, numbers: list[float]) -> NDArray[np.float64]:
        """Each row's number, given each value's."""
        return np.array([*numbers, np.nan]).take(self.codes)

    def cite(self, indices: Iterable[int] | None = None) -> str:
        """The first cell that has one of these values, or any."""
        row = np.argmax(self.codes >= 0 if indices is None else np.isin(self.codes, list(indices)))
        return f"{self.values[self.codes[row]]!r:.80} in row {row}"


class Table(Protocol):
    shape: tuple[int, int]
    names: list[str] | None

    def matrix(self, is_learning: bool = False) -> NDArray[Any] | None:
        """All of it in one step, if it holds nothing but numbers. A first frame's Booleans do not count."""

    def is_float32(self) -> bool: ...

    def column(self, index: int, as_codes: bool = False) -> Measured | Coded:
        """With `as_codes`, numbers are `Coded` too, which keeps large integers apart."""

    def rows(self) -> list[Any]:
        """As Python objects; none if it is an array of one numeric type."""

    def is_all_text(self) -> bool:
        """Whether it could only have held a number as text."""


def label(table: Table, index: int) -> str:
    return f"column {table.names[index]!r}" if table.names else f"column {index}"


def require_no_infinity(values: NDArray[Any], table: Table, first_column: int = 0) -> None:
    if values.dtype.kind == "f" and (is_infinite := np.isinf(values)).any():
        row, column = np.argwhere(is_infinite.reshape(len(values), -1))[0]
        raise ValueError(
            f"X must be finite, but has infinity in row {row}, {label(table, first_column + column)}"
        )


def in_seconds(times: NDArray[Any], has_zone: bool = False) -> Measured:
    """Whole seconds and their fraction are converted apart, so that every unit gives the same bits."""
    is_date, is_missing = times.dtype.kind == "M", np.isnat(times)
    # A date's float64 has no room for nanoseconds.
    per_second = 10**9 if not is_date and np.datetime_data(times.dtype)[0] == "ns" else 10**6
    times = times.astype(f"{times.dtype.kind}8[{'ns' if per_second == 10**9 else 'us'}]")
    whole, ticks = np.divmod(times.astype(np.int64), per_second)
    seconds = np.where(is_missing, np.nan, whole + ticks / per_second)
    return Measured(seconds, "dates with a time zone" if has_zone else "dates" if is_date else "durations")


def from_array(cells: NDArray[Any], as_codes: bool = False) -> Measured | Coded:
    kind = cells.dtype.kind
    if kind in "mM":
        return in_seconds(cells)
    if kind in "fiu" and not as_codes:
        return Measured(cells)
    if kind == "b":
        return Coded(cells.astype(np.int8), [False, True])
    if kind in "fiu":
        values, codes = np.unique(cells, return_inverse=True)
        return Coded(codes, values.tolist())
    items = cells.tolist()
    if not as_codes and set(map(type, items)) <= {float, np.float64, np.float32}:
        return Measured(cells.astype(np.float64))
    positions = {value: index for index, value in enumerate(dict.fromkeys(items))}
    return Coded(np.fromiter(map(positions.__getitem__, items), np.intp, len(items)), list(positions))


class ArrayTable:
    names: list[str] | None = None

    def __init__(self, array: NDArray[Any]) -> None:
        self._array, self.shape = array, (array.shape[0], array.shape[1])

    def matrix(self, is_learning: bool = False) -> NDArray[Any] | None:
        return self._array if self._array.dtype.kind in "fiub" else None

    def is_float32(self) -> bool:
        return self._array.dtype.type is np.float32

    def column(self, index: int, as_codes: bool = False) -> Measured | Coded:
        cells = self._array[:, index]
        return from_array(cells.astype(np.uint8) if cells.dtype.kind == "b" else cells, as_codes)

    def rows(self) -> list[Any]:
        return self._array.tolist() if self._array.dtype.kind in "OUT" else []

    def is_all_text(self) -> bool:
        return all(isinstance(cell, str | bytes) for cell in self._array[:1].flat)
