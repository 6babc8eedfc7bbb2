"""Predictions beside the values that they should have had."""

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import row_blocks
from .backend import Axes
from .canvas import ACCENT, INK, Z_95, add_heading, axes_or_new, draw_rows, label_axes
from .subject import Drawable, Subject

_LEAST_FOR_FIFTHS = 100  # rows


def predicted_vs_actual(
    network: Drawable, X: ArrayLike, y: ArrayLike, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Each row's target against its prediction. Pass rows that the fit has not seen.

    For an `RBFNetwork`, rows outside their 95% band are marked, and the title gives the share inside: of all
    rows, and of each fifth from the lowest predictions to the highest. At most 5,000 rows are drawn.
    """
    subject = Subject(network, X)
    output = subject.require_regression(output)
    actual, name, rows = subject.targets(y, output), subject.target_name(y, output), subject.all_rows
    blocks = (rows[block].astype(np.float64) for block in row_blocks(*rows.shape))
    predicted, *spread = np.concatenate([subject.predict_with_spread(b, output) for b in blocks if len(b)]).T
    errors, picks = actual - predicted, subject.picks
    lines = [f"RMSE {np.sqrt(np.mean(errors**2)):.4g} on {len(rows):,} rows"]

    ax = axes_or_new(ax)
    groups = [(picks, "gray", "rows")]
    if spread:
        is_inside = np.abs(errors) <= Z_95 * spread[0]
        groups = [(picks[is_inside[picks]], "gray", "inside"), (picks[~is_inside[picks]], ACCENT, "outside")]
        lines[0] += f"; {is_inside.mean():.1%} inside the 95% band"
        if len(rows) >= _LEAST_FOR_FIFTHS:
            fifths = np.array_split(is_inside[np.argsort(predicted, kind="stable")], 5)
            lines.append(
                "by fifths of the predictions: " + ", ".join(f"{part.mean():.0%}" for part in fifths)
            )
    entries = [
        (draw_rows(ax, predicted[which], actual[which], len(picks), color=color, alpha=0.6, gid=label), label)
        for which, color, label in groups
    ]
    exact = ax.axline((predicted[picks[0]],) * 2, slope=1, color=INK, linewidth=1)
    label_axes(ax, f"predicted {name}", f"actual {name}")
    add_heading(ax, lines, [*entries, (exact, "exact")])
    return ax
