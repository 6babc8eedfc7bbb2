"""A scikit-learn pipeline as a function of a matrix, so that pictures show the columns that go into it."""

from typing import Any

import numpy as np

from .._data.cells import Coded
from .._data.inputs import Floats, is_frame
from .._data.levels import Levels
from .._data.quantities import is_missing, measure
from .._data.schema import Column, Schema, open_table


def last_step(estimator: Any) -> Any:
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    return estimator


class PipelineInput:
    """Its first steps may need the very types and values of X, so only floats take values that X lacks."""

    def __init__(self, X: Any) -> None:
        table = open_table(X)
        self._X: Any = X if is_frame(X) else np.asarray(X, None if table.matrix() is not None else object)
        self.names, self.matrix = table.names, np.empty(table.shape)
        self._examples: dict[int, tuple[Floats, Any]] = {}  # a column's values, and a row that has each
        columns: list[Column] = []
        for index in range(table.shape[1]):
            cells = table.column(index)
            measured = (None if cells.is_declared else measure(cells)) if isinstance(cells, Coded) else cells
            if measured and not (isinstance(cells, Coded) and bool in map(type, cells.values)):
                self.matrix[:, index] = measured.values
                columns.append(measured.quantity)
            elif isinstance(cells, Coded):
                names = sorted({str(value) for value in cells.values if not is_missing(value)})
                columns.append(levels := Levels(list(names)))
                self.matrix[:, index] = levels.positions(cells)
            is_float = (
                measured is cells and columns[-1] == "numbers" and not _are_whole(self.matrix[:, index])
            )
            if not is_float:
                self._examples[index] = np.unique(self.matrix[:, index], return_index=True)
        self.schema = Schema(tuple(columns))

    def table(self, rows: Floats) -> Any:
        """`rows` in the form that X had."""
        if not is_frame(self._X):
            array = np.empty(rows.shape, self._X.dtype)
            for index, values in enumerate(rows.T):
                is_float = index not in self._examples
                array[:, index] = values if is_float else self._X[self._nearest(index, values), index]
            return array
        import narwhals.stable.v2 as nw

        frame = nw.maybe_reset_index(nw.from_native(self._X, eager_only=True))
        columns = [
            nw.maybe_reset_index(frame[name][self._nearest(index, values)])
            if index in self._examples
            else nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
            for index, (name, values) in enumerate(zip(frame.columns, rows.T, strict=True))
        ]
        return nw.concat([column.to_frame() for column in columns], how="horizontal").to_native()

    def _nearest(self, index: int, wanted: Floats) -> Any:
        values, rows = self._examples[index]  # NaN sorts last
        n_known = np.count_nonzero(~np.isnan(values))
        places = np.searchsorted((values[: n_known - 1] + values[1:n_known]) / 2, wanted)
        return rows[np.where(np.isnan(wanted), -1, places)]


def _are_whole(values: Floats) -> bool:
    return not (np.nan_to_num(values) % 1).any()
