"""The line or plane of the feature space that a picture shows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import Floats, row_blocks
from .._data.levels import Levels
from .backend import Axes
from .canvas import label_axes
from .relevance import shuffle_effects
from .scales import LevelScale, NumberScale, cell_value, describe, typical_value
from .subject import Subject

Features = int | str | Sequence[int | str] | None
Place = Mapping[Any, Any] | ArrayLike | None

_LINE_POINTS, _PLANE_SIDE = 600, 300


class Section:
    def __init__(self, subject: Subject, features: Features, at: Place, limits: Any) -> None:
        self.subject, self._columns = subject, subject.schema.columns
        if not (subject.n_rows or subject.has_units):
            raise ValueError("X is needed to draw a fit that is a plane or the mean, but is None")
        self._known = subject.rows if subject.n_rows else subject.centers
        self.features = _choose(subject, features)
        self.is_line = len(self.features) == 1
        self.point = self._place(at)
        self.scales = list(map(self._scale, self.features, _pairs(limits, len(self.features))))

    def evaluate(self, function: Callable[[Floats], Floats]) -> Floats:
        """`function` of rows on the grid: (points, …) on a line, and (vertical, horizontal, …) on a plane."""
        mesh = np.meshgrid(*(scale.grid for scale in self.scales))
        places = np.column_stack([coordinates.ravel() for coordinates in mesh])
        parts = []
        for block in row_blocks(len(places), len(self.point) + self.subject.n_outputs):
            rows = np.tile(self.point, (len(places[block]), 1))
            rows[:, self.features] = places[block]
            parts.append(function(rows))
        return np.concatenate(parts).reshape(*mesh[0].shape, *parts[0].shape[1:])

    def scatter(self, rows: Floats) -> list[Floats]:
        """Where rows are drawn, along each axis."""
        return [scale.scatter(rows[:, k]) for scale, k in zip(self.scales, self.features, strict=True)]

    def frame(self, ax: Axes, vertical: str) -> None:
        """Sets the limits, ticks and labels. `vertical` names what a line shows."""
        ax.set_xlim(*self.scales[0].limits)
        if not self.is_line:
            ax.set_ylim(*self.scales[1].limits)
        for scale, axis in zip(self.scales, (ax.xaxis, ax.yaxis), strict=False):
            scale.mark(axis)
        label_axes(ax, self.scales[0].name, vertical if self.is_line else self.scales[1].name)

    def caption(self) -> str:
        """Where the features that are not shown were held."""
        others = [k for k in range(len(self.point)) if k not in self.features]
        held = ", ".join(
            f"{self.subject.names[k]} = {describe(self._columns[k], self.point[k], np.ptp(self._extent(k)))}"
            for k in others[:2]
        )
        more = f" and {len(others) - 2} more" if len(others) > 2 else ""
        return f"slice at {held}{more}" if others else ""

    def _extent(self, feature: int) -> Floats:
        values = self._known[:, feature]
        return np.zeros(2) if np.isnan(values).all() else np.array([np.nanmin(values), np.nanmax(values)])

    def _scale(self, feature: int, limits: Any) -> NumberScale | LevelScale:
        name, column = self.subject.names[feature], self._columns[feature]
        if isinstance(column, Levels):
            return LevelScale(name, column, self._known[:, feature])
        if limits is None:
            ends = self._fitting_limits(feature)
        else:
            ends = np.array([cell_value(column, end) for end in limits], np.float64)
            if not (np.isfinite(ends).all() and ends[0] < ends[1]):
                raise ValueError(f"limits must be finite and rise, but are {tuple(limits)!r} for {name!r}")
        return NumberScale(name, column, ends, _LINE_POINTS if self.is_line else _PLANE_SIDE)

    def _fitting_limits(self, feature: int) -> Floats:
        """Around the rows; without them, around the centres and a width beyond, if that is not far."""
        subject, (low, high) = self.subject, self._extent(feature)
        is_in_raw_units = subject.has_units and (not subject.encoder or subject.encoder.is_identity)
        span = high - low
        width = np.median(subject.sigma[:, feature]) if is_in_raw_units else 0.1 * span or 0.5
        margin = 0.04 * span if subject.n_rows else np.clip(1.2 * width, 0.04 * span, span)
        margin = margin if span > 0 else max(2 * width, 1e-6 * abs(low))
        return np.array([low - margin, high + margin])

    def _place(self, at: Any) -> Floats:
        point = np.array(list(map(typical_value, self._columns, self._known.T)))
        if hasattr(at, "items") and not hasattr(at, "columns"):  # a dict, or a frame's row
            cells = {self.subject.index(feature, "at"): cell for feature, cell in at.items()}
        else:
            row = np.asarray([] if at is None else at, object)
            if at is not None and row.shape not in (point.shape, (1, len(point))):
                raise ValueError(f"at must have shape {point.shape}, but has shape {row.shape}")
            cells = dict(enumerate(row.flat))
        for k, cell in cells.items():
            value = cell_value(self._columns[k], cell)
            if value is None or np.isinf(value):
                name = self.subject.names[k]
                raise ValueError(f"at must be finite and of its column's kind, but has {cell!r} for {name!r}")
            point[k] = value
        return point


def _choose(subject: Subject, features: Features) -> list[int]:
    d = len(subject.names)
    if features is None:
        effects = shuffle_effects(subject, n_pairs=500) if d > 2 and subject.n_rows else np.zeros(d)
        return sorted(map(int, np.argsort(-effects, kind="stable")[:2]))
    given: Any = [features] if np.ndim(np.array(features, object)) == 0 else features
    chosen = [subject.index(feature, "features") for feature in given]
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise ValueError(f"features must be one feature or two different ones, but is {features!r}")
    return chosen


def _pairs(limits: Any, n_features: int) -> list[Any]:
    """For each feature shown, (low, high) or None."""
    if limits is None:
        return [None] * n_features
    pairs = list(limits) if np.iterable(limits) else []
    if n_features == 1 and len(pairs) == 2:
        pairs = [pairs]
    if len(pairs) != n_features or any(pair is not None and np.shape(pair) != (2,) for pair in pairs):
        raise ValueError(
            f"limits must be a (low, high) for each of the {n_features} features shown, but is {limits!r}"
        )
    return pairs
