"""What a fit knows about the columns of X, by which every table becomes one matrix for the core.

In that matrix a category is its position among the column's levels, an unseen level is -1, a time is in
seconds, and a missing cell is NaN.
"""

import dataclasses
import datetime
import functools
import math
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from .cells import ArrayTable, Coded, Measured, Quantity, Table, from_array, label, require_no_infinity
from .inputs import Numbers, as_dense, as_numbers, as_table, is_frame
from .levels import Levels
from .quantities import (
    is_missing,
    measure,
    misfits,
    read_value,
    refuse_bare_integers,
    refuse_misread,
    refuse_unsplit,
)

Column = Quantity | Levels | None  # None until it has had a cell that is not missing

_NUMBERS: Column = "numbers"
_FEW_ROWS = 8  # up to which a loop over the cells beats the libraries' calls for each column


def open_table(X: Any) -> Table:
    if is_frame(X):
        from .frames import open_frame

        return open_frame(X)
    array = as_dense(X, "X")
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, object)  # NumPy would turn the numbers beside text into text
    is_mixed = array.dtype.kind in "OUSTmM"
    return ArrayTable(as_table(array, "X", (lambda *_: array) if is_mixed else as_numbers))


@dataclasses.dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    declared: frozenset[int] = frozenset()  # by the caller, as categorical
    takes_categories: bool = True

    @classmethod
    def before(cls, table: Table, categorical: object, takes_categories: bool) -> Self:
        """Ready to be `extended` by its first table."""
        declared = frozenset(_declared_positions(categorical, table))
        if declared and not takes_categories:
            raise ValueError(f"categorical names {label(table, min(declared))}. {_NO_CATEGORIES}")
        return cls((None,) * table.shape[1], declared, takes_categories)

    @classmethod
    def of_numbers(cls, n_columns: int) -> Self:
        return cls((_NUMBERS,) * n_columns)

    @functools.cached_property
    def is_numeric(self) -> bool:
        """Whether an array of numbers needs no conversion."""
        return not self.declared and set(self.columns) <= {"numbers", None}

    def categories(self) -> dict[int, Levels]:
        return {index: column for index, column in enumerate(self.columns) if isinstance(column, Levels)}

    def n_levels(self) -> list[int | None] | None:
        counts = [max(len(each.values), 1) if isinstance(each, Levels) else None for each in self.columns]
        return counts if any(counts) else None

    def read(self, table: Table) -> Numbers:
        if (matrix := self._as_it_is(table, is_learning=False)) is not None:
            return matrix
        if table.shape[0] <= _FEW_ROWS and (matrix := self._read_plain_cells(table)) is not None:
            return matrix
        return self._convert(table, learns=False)[1]

    def extended(self, table: Table) -> tuple[Self, Numbers]:
        """The schema with what `table` adds to it, and the table as `read` by that."""
        if (matrix := self._as_it_is(table, is_learning=None in self.columns)) is None:
            return self._convert(table, learns=True)
        if None not in self.columns:
            return self, matrix
        columns = tuple(
            column or (None if Measured(cells).is_empty() else "numbers")
            for column, cells in zip(self.columns, matrix.T, strict=True)
        )
        return dataclasses.replace(self, columns=columns), matrix

    def _as_it_is(self, table: Table, is_learning: bool) -> Numbers | None:
        matrix = table.matrix(is_learning) if self.is_numeric else None
        if matrix is not None and table.names:  # the core would only give the column's number
            require_no_infinity(matrix, table)
        return matrix

    def _read_plain_cells(self, table: Table) -> Numbers | None:
        """None unless every cell is missing, or of the very type that its column has."""
        values: list[float] = []
        for row in table.rows():
            for cell, column in zip(row, self.columns, strict=True):
                kind = type(cell)
                if (kind is float or kind is int) and column == "numbers" and not abs(cell) > 1e308:
                    values.append(cell)
                elif (kind is str or kind is bool) and isinstance(column, Levels):
                    values.append(column.position(cell))
                elif cell is None or (kind is float and math.isnan(cell)):
                    values.append(math.nan)
                elif isinstance(cell, datetime.date) and (date := read_value(cell)) and date[1] == column:
                    values.append(date[0])
                else:
                    return None
        matrix = np.array(values, np.float64)
        return matrix.reshape(table.shape) if values and not np.isinf(matrix).any() else None

    def _convert(self, table: Table, learns: bool) -> tuple[Self, Numbers]:
        matrix = np.empty(table.shape, np.float32 if table.is_float32() else np.float64, order="F")
        columns = list(self.columns)
        for index, column in enumerate(columns):
            with _naming(table, index):
                cells = table.column(index, isinstance(column, Levels) or index in self.declared)
                if learns and column is None:
                    column, cells = self._identify(cells, table, index)
                elif learns and isinstance(column, Levels):
                    column = column.extended(_as_codes(cells, column))
                columns[index], matrix[:, index] = column, _values(cells, column)
            require_no_infinity(matrix[:, index], table, index)
        return dataclasses.replace(self, columns=tuple(columns)), matrix

    def _identify(self, cells: Measured | Coded, table: Table, index: int) -> tuple[Column, Measured | Coded]:
        """What a column is, and its cells in the form that suits that."""
        if index in self.declared or (
            isinstance(cells, Coded) and cells.is_declared and self.takes_categories
        ):
            return Levels.of(coded := _as_codes(cells), is_declared=True), coded
        if isinstance(cells, Coded):
            coded, measured = cells, measure(cells)
            # Words such as "none" and "?" are gaps only among numbers.
            if measured is None or (measured.is_empty() and len(Levels.of(coded, True).values) > 1):
                if table.names:
                    refuse_unsplit(table.names[index], coded)
                refuse_misread(coded)
                if not self.takes_categories:
                    raise ValueError(f"has {coded.cite(misfits(coded))}. {_NO_CATEGORIES}")
                return Levels.of(coded, is_declared=False), coded
            if self.takes_categories and not measured.is_empty():
                if _are_booleans(coded):
                    return Levels([False, True]), coded
                if not table.is_all_text():
                    refuse_bare_integers(coded)
            cells = measured
        return None if cells.is_empty() else cells.quantity, cells

    def state(self) -> dict[str, Any]:
        columns = [each.values if isinstance(each, Levels) else each for each in self.columns]
        return {
            "columns": columns,
            "declared": sorted(self.declared),
            "takes_categories": self.takes_categories,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], n_columns: int) -> Self:
        columns = tuple(Levels(each) if isinstance(each, list) else each for each in state["columns"])
        kinds = {each for each in columns if not isinstance(each, Levels)}
        if len(columns) != n_columns or not kinds <= {None, *get_args(Quantity)}:
            raise ValueError(f"the model file is malformed: it does not describe {n_columns} columns")
        return cls(columns, frozenset(state["declared"]), state["takes_categories"])


_NO_CATEGORIES = (
    "Categories need the encoder that a fit learns, so they cannot go with numbers given for centers, sigma "
    "or inv_cov; leave those out, or encode the column yourself"
)


@contextmanager
def _naming(table: Table, index: int, name: str = "X") -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise TypeError(
            f"{label(table, index)} of {name} cannot be read ({error}): each cell of that argument must be "
            "a string, a number, a Boolean or a time"
        ) from None
    except ValueError as error:
        raise ValueError(f"{label(table, index)} of {name} {error}") from None


def _are_booleans(cells: Coded) -> bool:
    return all(isinstance(value, bool | np.bool_) or is_missing(value) for value in cells.values)


def _as_codes(cells: Measured | Coded, levels: Levels | None = None) -> Coded:
    coded = cells if isinstance(cells, Coded) else from_array(cells.values, as_codes=True)
    assert isinstance(coded, Coded)
    if levels and coded.values and all(type(value) in (int, float) for value in coded.values):
        known = [index for index, value in enumerate(coded.values) if value == value]
        if known and levels.are_all_words():
            raise ValueError(
                f"held text such as {levels.values[0]!r} in the fit, but has {coded.cite(known)}. "
                "Only model_ takes the positions of levels"
            )
    return coded


def _values(cells: Measured | Coded, column: Column) -> NDArray[Any] | float:
    if isinstance(column, Levels):
        return column.positions(_as_codes(cells, column))
    if isinstance(cells, Coded):
        if column is None:
            return math.nan
        if (measured := measure(cells)) is None:
            raise ValueError(f"must hold {column}, but has {cells.cite(misfits(cells, column))}")
        cells = measured
    if column not in (cells.quantity, None) and not cells.is_empty():
        raise ValueError(f"must hold {column}, but holds {cells.quantity}")
    return cells.values


def _declared_positions(categorical: object, table: Table) -> Iterator[int]:
    if isinstance(categorical, str) and categorical == "auto":
        return
    if isinstance(categorical, str) or not isinstance(categorical, Iterable):
        raise TypeError(f"categorical must be 'auto' or a list of names or positions, but is {categorical!r}")
    names, d = table.names or [], table.shape[1]
    for item in categorical:
        if isinstance(item, str) and item in names:
            yield from (index for index, name in enumerate(names) if name == item)
        elif isinstance(item, numbers.Integral) and not isinstance(item, bool) and -d <= int(item) < d:
            yield int(item) % d
        else:
            known = f"the columns {names[:12]}" if names else f"{d} columns without names"
            raise ValueError(f"categorical must name columns of X, but has {item!r}, and X has {known}")


def read_numbers(X: Any, name: str) -> Numbers:
    """A data frame for code that takes nothing but numbers."""
    from .frames import open_frame

    table = open_frame(X, name)
    if (matrix := table.matrix()) is None:
        matrix = np.empty(table.shape, order="F")
        for index in range(table.shape[1]):
            with _naming(table, index, name):
                matrix[:, index] = _values(table.column(index), "numbers")
    return matrix


def require_finite_numbers(table: Table) -> None:
    """Refuse infinity in the numeric columns of a table whose schema is not known yet."""
    if (matrix := table.matrix()) is not None:
        return require_no_infinity(matrix, table)
    for index in range(table.shape[1]):
        with _naming(table, index):
            cells = table.column(index)
        if isinstance(cells, Measured):
            require_no_infinity(cells.values, table, index)
