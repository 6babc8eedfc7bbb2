"""Centres, and the outlines on which a unit's distance ρ is 1."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from .._data.inputs import Floats
from .._model.units import distances
from .backend import Axes
from .canvas import ACCENT, INK
from .section import Section
from .subject import sample

_FARTHEST = 1e3  # widths of the picture, at which a unit that ignores some direction is closed
_ANGLES = np.linspace(0, 2 * np.pi, 361)
_STRIP = 0.16  # of the height, below a curve


def draw_units(ax: Axes, section: Section, n_outlines: int) -> list[tuple[Any, str]]:
    """Returns the entries for a legend."""
    m = len(section.subject.centers)
    shown = sample(m)
    centers, shapes = (
        section.subject.centers[shown][:, section.features],
        outlines(section, shown[:n_outlines]),
    )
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
    subject, features = section.subject, section.features
    inv_cov, d = subject.model.inv_cov, len(subject.names)
    spans = section.limits[:, 1] - section.limits[:, 0]
    circle = (
        np.array([[-1.0], [1.0]]) if section.is_line else np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    )
    shapes = []
    for j in units:
        matrix = inv_cov if inv_cov is None or inv_cov.ndim == 2 else inv_cov[j]
        scales = spans / subject.sigma[j, features]
        form = np.eye(len(features)) if matrix is None else matrix[np.ix_(features, features)]
        values, vectors = np.linalg.eigh(form * np.outer(scales, scales))
        ellipse = circle @ (vectors / np.sqrt(np.maximum(values, _FARTHEST**-2)) @ vectors.T)
        # Under the Manhattan norm the outline lies within that ellipse.
        offsets = np.zeros((len(circle), d))
        offsets[:, features] = ellipse * scales
        reach = (
            distances(offsets, np.zeros((1, d)), matrix, "manhattan")
            if subject.model.norm == "manhattan"
            else 1
        )
        shapes.append(subject.centers[j, features] + ellipse * spans / np.maximum(reach, 1))
    return shapes
