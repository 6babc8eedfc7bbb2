"""A Kohonen map's U-matrix."""

from collections import Counter

import numpy as np
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Floats
from .._data.labels import as_labels
from .._networks.kohonen import KohonenMap
from .._text import printable
from .backend import PLAIN, Axes
from .canvas import ACCENT, INK, add_colorbar, axes_or_new, label_axes


def u_matrix(
    som: KohonenMap, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each unit's mean distance from its neighbours: clusters are pale basins between dark ridges.

    With `X`, a dot's area is the number of rows that the unit wins. With labels `y` too, the unit shows its
    most common label instead.
    """
    if not isinstance(som, KohonenMap):
        raise TypeError(f"som must be a KohonenMap, but is a {type(som).__name__}")
    heights, is_hexagonal = som.u_matrix(), som._trained().lattice == "hexagonal"
    positions = som.positions_[..., ::-1]  # columns across and rows down, as in a printed matrix
    places = positions.reshape(-1, 2)
    winners = None if X is None else som.predict(X)
    labels = {} if y is None else _commonest_labels(winners, y)

    ax = axes_or_new(ax)
    cells = PolyCollection(list(places[:, None] + _corners(is_hexagonal)), cmap="bone_r")
    cells.set(edgecolor="#bbbbbb" if max(heights.shape) <= 40 else "face", linewidth=0.3)
    cells.set_array(heights.ravel())
    ax.add_collection(cells)
    add_colorbar(ax, cells, "mean distance from the adjacent units")
    longest = max([3, *(len(str(label)) for label in labels.values())])
    size = float(np.clip(400 / (longest * max(heights.shape)), 4, 10))
    for unit, label in labels.items():
        color = "white" if heights.flat[unit] > heights.min() + 0.55 * np.ptp(heights) else INK
        x, level = places[unit]
        ax.text(x, level, printable(label), ha="center", va="center", size=size, color=color, **PLAIN)
    if winners is not None and y is None:
        hits = np.bincount(winners, minlength=len(places))
        ax.scatter(
            places[:, 0],
            places[:, 1],
            s=0.8 * size**2 * hits / max(hits.max(), 1),
            color=ACCENT,
            linewidths=0,
        )
    _frame(ax, positions)
    return ax


def _commonest_labels(winners: NDArray[np.int64] | None, y: ArrayLike) -> dict[int, object]:
    if winners is None:
        raise ValueError("y needs the rows X that it belongs to, but X is None")
    labels = as_labels(y)
    if len(labels) != len(winners):
        raise ValueError(
            f"y must have one label for each of the {len(winners)} rows of X, but has {len(labels)}"
        )
    commonest: dict[int, object] = {}
    for (unit, label), _ in Counter(zip(winners.tolist(), labels, strict=True)).most_common():
        commonest.setdefault(unit, label)
    return commonest


def _corners(is_hexagonal: bool) -> Floats:
    """Of the regular cell whose opposite sides are 1 apart, and which has a side on top."""
    n_sides = 6 if is_hexagonal else 4
    angles = (2 * np.arange(n_sides) + 1) * np.pi / n_sides
    corners: Floats = np.column_stack([np.sin(angles), np.cos(angles)]) / (2 * np.cos(np.pi / n_sides))
    return corners


def _frame(ax: Axes, positions: Floats) -> None:
    """Ticks count units, not lengths."""
    for axis, places in ((ax.xaxis, positions[0, :, 0]), (ax.yaxis, positions[:, 0, 1])):
        numbers = range(0, len(places), 1 + len(places) // 16)
        axis.set_ticks(places[numbers], list(map(str, numbers)))
    low, high = positions.min(axis=(0, 1)) - 0.6, positions.max(axis=(0, 1)) + 0.6
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal", frame_on=False)
    label_axes(ax, "lattice column", "lattice row")
