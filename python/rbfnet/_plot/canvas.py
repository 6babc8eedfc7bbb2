"""Axes, and text on them that is never read as markup."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._text import printable
from .backend import PLAIN, Axes

INK, ACCENT = "#222222", "#d62728"
Z_95 = 1.96  # standard deviations


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # a caller who brings axes needs no window system

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be matplotlib Axes or None, but is a {type(ax).__name__}")
    return ax


def label_axes(ax: Axes, horizontal: str, vertical: str) -> None:
    ax.set_xlabel(printable(horizontal), **PLAIN)
    ax.set_ylabel(printable(vertical), **PLAIN)


def label_rows(ax: Axes, names: Sequence[str]) -> None:
    """Names the places 0, 1, … from the top down."""
    ax.set_yticks(range(len(names)), [printable(name) for name in names], **PLAIN)
    ax.set_ylim(len(names) - 0.4, -0.6)


def add_legend(ax: Axes, entries: Sequence[tuple[Any, object]], **placement: Any) -> None:
    # The texts are set afterwards, since a legend may drop a label that begins with an underscore.
    legend = ax.legend([handle for handle, _ in entries], ["?"] * len(entries), fontsize="small", **placement)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=printable(label), **PLAIN)


def add_heading(ax: Axes, title: Sequence[str], entries: Sequence[tuple[Any, object]] = ()) -> None:
    """The lines of a title, and under them a legend: above the axes, where it covers no data."""
    n_rows = -(-len(entries) // 3)
    if entries:
        placement = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0, "frameon": False}
        add_legend(
            ax, entries, ncols=-(-len(entries) // n_rows), columnspacing=1, handlelength=1.4, **placement
        )
    ax.set_title("\n".join(map(printable, title)), fontsize="small", pad=8 + 13 * n_rows, **PLAIN)


def draw_rows(ax: Axes, across: ArrayLike, up: ArrayLike, n_rows: int, **style: Any) -> Any:
    """The more rows a picture has, the smaller they are."""
    size = float(np.clip(5000 / n_rows, 4, 22))
    return ax.scatter(across, up, s=size, linewidths=size / 40, **{"gid": "rows", **style})


def add_colorbar(ax: Axes, colored: Any, label: str) -> None:
    ax.figure.colorbar(colored, ax=ax).set_label(printable(label), **PLAIN)
