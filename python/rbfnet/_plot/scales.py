"""How one column is laid along an axis: as numbers, as dates, or level by level."""

import math
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis

from .._data.inputs import Floats
from .._data.levels import UNSEEN, Levels
from .._data.quantities import read_value
from .._data.schema import Column
from .._text import printable
from .backend import PLAIN

_MOST_LEVELS = 30
_DAY = 86400


def cell_value(column: Column, cell: Any) -> float | None:
    """A user's value as the matrix holds it; None if the column has no such value."""
    if isinstance(column, Levels):
        return None if (position := column.position(cell)) == UNSEEN else position
    reading = read_value(cell)
    return reading[0] if reading and reading[1] in (None, "numbers", column) else None


def typical_value(column: Column, values: Floats) -> float:
    """The median, or the most common level."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return math.nan
    if not isinstance(column, Levels):
        return float(np.median(known))
    positions, counts = np.unique(known, return_counts=True)
    return float(positions[counts.argmax()])


def describe(column: Column, value: float, span: Any) -> str:
    """With enough digits to place a number within `span`, however far that lies from 0."""
    if math.isnan(value):
        return "missing"
    if isinstance(column, Levels):
        return str(column.values[int(value)]) if 0 <= value < len(column.values) else "a rare level"
    if _holds_dates(column):
        return str(np.datetime64(int(value), "s").astype("M8[D]" if span > 30 * _DAY else "M8[s]"))
    n_digits = 4 + int(np.log10(abs(value) / span)) if 0 < span < abs(value) else 4
    return f"{value:.{n_digits}g}"


def _holds_dates(column: Column) -> bool:
    return column in ("dates", "dates with a time zone")


class NumberScale:
    is_discrete = False

    def __init__(self, name: str, column: Column, limits: Floats, n_points: int) -> None:
        self.name = f"{name} (seconds)" if column == "durations" else name
        self.grid = np.linspace(limits[0], limits[1], n_points)
        self._holds_dates = _holds_dates(column)
        self.limits = self.place(limits)

    def place(self, values: Floats) -> Floats:
        """Where values are drawn."""
        epoch: float = dates.date2num(np.datetime64(0, "s"))  # type: ignore[no-untyped-call]
        return values / _DAY + epoch if self._holds_dates else values

    def scatter(self, values: Floats) -> Floats:
        return self.place(values)

    def mark(self, axis: Axis) -> None:
        if self._holds_dates:
            axis.set_major_locator(locator := dates.AutoDateLocator(maxticks=7))  # type: ignore[no-untyped-call]
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


class LevelScale:
    """Of many levels, it shows those that most rows have."""

    is_discrete = True

    def __init__(self, name: str, levels: Levels, values: Floats) -> None:
        counts = np.bincount(values[values >= 0].astype(np.intp), minlength=len(levels.values))
        shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        self.name = name + (f" ({len(shown)} of {len(counts)} levels)" if len(shown) < len(counts) else "")
        self.grid = shown.astype(np.float64) if len(shown) else np.array([float(UNSEEN)])
        self.limits = np.array([-0.5, len(self.grid) - 0.5])
        self._labels = [printable(describe(levels, position, 0)) for position in self.grid]

    def place(self, values: Floats) -> Floats:
        places = np.searchsorted(self.grid[:-1], values)
        return np.where(self.grid[places] == values, places, np.nan)

    def scatter(self, values: Floats) -> Floats:
        """Shifted at random, so that the rows of a level do not hide each other."""
        rng = np.random.default_rng(list(self.name.encode(errors="replace")))  # another for each axis
        return self.place(values) + rng.uniform(-0.3, 0.3, len(values))

    def mark(self, axis: Axis) -> None:
        is_crowded = axis is axis.axes.xaxis and len(self._labels) * max(map(len, self._labels)) > 30
        slant: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        )
        axis.set_ticks(range(len(self._labels)), self._labels, **slant, **PLAIN)
