"""Centres, and the outlines on which a unit's distance ρ is 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from .._data.inputs import Floats
from .backend import Axes
from .canvas import ACCENT, INK
from .section import Section
from .subject import sample

_FARTHEST = 1e3  # widths of the picture, at which a unit that ignores some direction is closed
_ANGLES = np.linspace(0, 2 * np.pi, 361)
_BISECTIONS = 44
_STRIP = 0.16  # of the height, below a curve


def draw_units(ax: Axes, section: Section, n_outlines: int) -> list[tuple[Any, str]]:
    """Returns the entries for a legend. A centre has no place among the levels of a category."""
    subject, scales = section.subject, section.scales
    if not subject.has_units or any(scale.is_discrete for scale in scales):
        return []

    def place(points: Floats) -> Floats:
        return np.column_stack([scale.place(values) for scale, values in zip(scales, points.T, strict=True)])

    m = len(subject.centers)
    shown = sample(m)
    centers = place(subject.centers[shown][:, section.features])
    shapes = list(map(place, outlines(section, shown[:n_outlines])))
    style: dict[str, Any] = {"colors": INK, "linewidths": 0.8, "alpha": 0.75 if len(shapes) < 12 else 0.45}
    marks: dict[str, Any] = {
        "marker": "+",
        "color": ACCENT,
        "markersize": 7 if m < 200 else 3,
        "linestyle": "",
    }
    if section.is_line:
        # Each takes its own level in a strip along the bottom, so that their widths can be told apart.
        levels = _STRIP * (np.argsort(np.argsort(centers[:, 0])) % 8 + 1) / 9
        centers = np.column_stack([centers, levels])
        shapes = [np.column_stack([ends, [level] * 2]) for ends, level in zip(shapes, levels, strict=False)]
        style["transform"] = marks["transform"] = ax.get_xaxis_transform()
        low, high = ax.get_ylim()
        ax.set_ylim(low - (high - low) * _STRIP / (1 - _STRIP), high)
    lines = ax.add_collection(LineCollection(shapes, gid="outlines", **style), autolim=False)
    (points,) = ax.plot(*centers.T, gid="centers", scalex=False, scaley=False, **marks)
    entries = [
        (points, "centres" + _portion(len(shown), m)),
        (lines, "unit width" + _portion(len(shapes), m)),
    ]
    return entries if shapes else entries[:1]


def _portion(count: int, total: int) -> str:
    return f" ({count} of {total})" if count < total else ""


def outlines(section: Section, units: NDArray[np.intp]) -> list[Floats]:
    """For each unit, the points at ρ = 1 as the features shown move away from its centre."""
    subject, features, inv_cov = section.subject, section.features, section.subject.model.inv_cov
    shared_root = _root(inv_cov) if inv_cov is not None and inv_cov.ndim == 2 else None
    spans = np.array([np.ptp(scale.grid) for scale in section.scales])

    def around(j: int) -> Floats:
        center = subject.centers[j]
        root = _root(inv_cov[j]) if inv_cov is not None and inv_cov.ndim == 3 else shared_root

        def mapped(offsets: Floats) -> Floats:
            rows = np.tile(center, (len(offsets) + 1, 1))
            rows[1:, features] += offsets * spans
            points = subject.encoder.encode(rows) if subject.encoder else rows
            moves = (points[1:] - points[0]) / subject.sigma[j]
            moved = moves.any(axis=0)
            return np.asarray(moves[:, moved] if root is None else moves[:, moved] @ root[moved])

        offsets = _unit_contour(mapped, len(features), 1 if subject.model.norm == "manhattan" else 2)
        return center[features] + offsets * spans  # type: ignore[no-any-return]

    return list(map(around, units))


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    return root


def _unit_contour(mapped: Callable[[Floats], Floats], n_axes: int, order: int) -> Floats:
    """The offsets that `mapped` takes to length 1. An encoder or the Manhattan norm bends their ellipse."""
    circle = np.array([[-1.0], [1.0]]) if n_axes == 1 else np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    jacobian = mapped(np.eye(n_axes) / 64) * 64
    values, vectors = np.linalg.eigh(jacobian @ jacobian.T)
    rays = circle @ (vectors / np.sqrt(np.maximum(values, _FARTHEST**-2)) @ vectors.T)
    high = _FARTHEST / np.linalg.norm(rays, axis=1, keepdims=True)
    low = np.full_like(high, 1e-6)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        is_inside = np.linalg.norm(mapped(middle * rays), order, axis=1, keepdims=True) < 1
        low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
    return low * rays  # type: ignore[no-any-return]
