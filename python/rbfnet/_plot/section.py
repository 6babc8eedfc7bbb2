"""The line or plane of the feature space that a picture shows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import Floats, as_floats, as_shaped, row_blocks
from .._text import printable
from .backend import PLAIN, Axes
from .relevance import slopes
from .subject import Subject

Features = int | str | Sequence[int | str] | None
Place = Mapping[Any, float] | ArrayLike | None

_LINE_POINTS, _PLANE_SIDE = 600, 300


class Section:
    def __init__(self, subject: Subject, features: Features, at: Place, limits: ArrayLike | None) -> None:
        self.subject = subject
        self.features = _choose(subject, features)
        self.names = [subject.names[k] for k in self.features]
        self.point = _place(subject, at)
        self.limits = self._fitting_limits() if limits is None else _as_limits(limits, len(self.features))
        self.is_line = len(self.features) == 1
        self.grid = [
            np.linspace(low, high, _LINE_POINTS if self.is_line else _PLANE_SIDE) for low, high in self.limits
        ]

    def evaluate(self, function: Callable[[Floats], Floats]) -> Floats:
        """`function` of rows on the grid: (points, …) on a line, and (vertical, horizontal, …) on a plane."""
        mesh = np.meshgrid(*self.grid)
        places = np.column_stack([coordinates.ravel() for coordinates in mesh])
        parts = []
        for block in row_blocks(len(places), len(self.point) + self.subject.model._core.n_outputs):
            rows = np.tile(self.point, (len(places[block]), 1))
            rows[:, self.features] = places[block]
            parts.append(function(rows))
        return np.concatenate(parts).reshape(*mesh[0].shape, *parts[0].shape[1:])

    def frame(self, ax: Axes) -> None:
        """Sets the limits, and says where the features that are not shown were held."""
        ax.set_xlim(*self.limits[0])
        if not self.is_line:
            ax.set_ylim(*self.limits[1])
        others = [k for k in range(len(self.point)) if k not in self.features]
        held = ", ".join(f"{self.subject.names[k]} = {self._held_value(k)}" for k in others[:2])
        more = f" and {len(others) - 2} more" if len(others) > 2 else ""
        if others:
            ax.set_title(printable(f"slice at {held}{more}"), fontsize="small", **PLAIN)

    def _held_value(self, feature: int) -> str:
        """With enough digits to place it among the centres, however far they lie from 0."""
        value, span = self.point[feature], np.ptp(self.subject.centers[:, feature])
        n_digits = 4 + int(np.log10(abs(value) / span)) if 0 < span < abs(value) else 4
        return f"{value:.{n_digits}g}"

    def _fitting_limits(self) -> Floats:
        """Around the rows; without them, around the centres and a width beyond, if that is not far."""
        subject = self.subject
        places = (subject.rows if subject.n_rows else subject.centers)[:, self.features]
        low, high = places.min(axis=0), places.max(axis=0)
        span, width = high - low, np.median(subject.sigma[:, self.features], axis=0)
        margin = 0.04 * span if subject.n_rows else np.clip(1.2 * width, 0.04 * span, span)
        margin = np.where(span > 0, margin, np.maximum(2 * width, 1e-6 * np.abs(low)))
        return np.column_stack([low - margin, high + margin])


def _choose(subject: Subject, features: Features) -> list[int]:
    d = len(subject.names)
    if features is None:
        ranked = np.argsort(-slopes(subject), kind="stable") if d > 2 and subject.n_rows else np.arange(d)
        return sorted(map(int, ranked[:2]))
    given: Any = [features] if np.ndim(np.array(features, object)) == 0 else features
    chosen = [subject.index(feature, "features") for feature in given]
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise ValueError(f"features must be one feature or two different ones, but is {features!r}")
    return chosen


def _place(subject: Subject, at: Any) -> Floats:
    point: Floats = np.median(subject.rows if subject.n_rows else subject.centers, axis=0)
    if hasattr(at, "items"):  # a dict, or a frame's row
        for feature, value in at.items():
            point[subject.index(feature, "at")] = as_shaped(value, f"at[{feature!r}]", ())
    elif at is not None:
        point[:] = as_shaped(at, "at", point.shape, (1, len(point)))
    if not np.isfinite(point).all():
        raise ValueError(f"at must be finite, but is {at!r}")
    return point


def _as_limits(limits: ArrayLike, n_features: int) -> Floats:
    ends = as_floats(limits, "limits").astype(np.float64)
    is_shaped = np.atleast_2d(ends).shape == (n_features, 2)
    if not (is_shaped and np.isfinite(ends).all() and (ends[..., 0] < ends[..., 1]).all()):
        raise ValueError(
            f"limits must be a finite (low, high) for each of the {n_features} features shown, "
            f"but is {limits!r}"
        )
    return np.atleast_2d(ends)
