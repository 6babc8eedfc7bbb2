"""How much each column matters to a network."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import Floats, as_integer, row_blocks
from .backend import Axes
from .canvas import axes_or_new, label_rows
from .subject import Drawable, Subject

_MOST_CELLS = 1 << 28  # evaluated in all, since each column costs a pass over the rows


def relevance(
    network: Drawable,
    X: ArrayLike,
    *,
    by: Literal["shuffle", "slope", "metric"] = "shuffle",
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """A bar for each of the `top` columns that matter most, in the units of the output.

    `by="shuffle"` is the standard deviation of the output as one column takes the values of other rows.
    `by="slope"` is the root mean square gradient times the column's standard deviation, and needs numbers.
    `by="metric"` is how far the column moves a row in unit widths, whatever the weights or a linear tail.
    """
    if X is None:
        raise ValueError("X must be an array, but is None")
    if by not in _MEASURES:
        raise ValueError(f"by must be 'shuffle', 'slope' or 'metric', but is {by!r}")
    subject, top = Subject(network, X), as_integer(top, "top")
    if subject.is_pipeline and by != "shuffle":
        raise ValueError(f"by must be 'shuffle' for a pipeline, but is {by!r}")
    scores = _MEASURES[by](subject)
    order = np.argsort(-scores, kind="stable")[:top]

    ax = axes_or_new(ax)
    labels = [np.format_float_positional(score, 3, False, False, "-") for score in _rounded(scores[order])]
    ax.bar_label(ax.barh(range(len(order)), scores[order]), labels, padding=3, fontsize="small")
    label_rows(ax, [subject.names[k] for k in order])
    ax.set(xlim=(0, 1.2 * scores.max() or 1), xlabel=_unit(subject, by))
    if len(order) < len(scores):
        ax.set_title(f"the first {len(order)} of {len(scores)} columns", fontsize="medium")
    return ax


def _rounded(scores: Floats) -> Floats:
    """To a thousandth or less of the largest."""
    return scores.round(3 - int(np.floor(np.log10(scores.max())))) if scores.any() else scores


def _unit(subject: Subject, by: str) -> str:
    if by == "metric":
        return "typical distance moved, in unit widths"
    if subject.classes is not None:
        return f"typical change of the {'probability' if by == 'shuffle' else 'log odds'}"
    if subject.n_outputs > 1:
        return "typical change of the outputs, over their deviations"
    return "typical change of the prediction, in the units of y"


def _pairs(subject: Subject, n_pairs: int) -> tuple[Floats, Floats]:
    """Rows, and for each another one. Of few rows, these are all pairs."""
    n, d = subject.rows.shape
    count = min(n * (n - 1), n_pairs, max(_MOST_CELLS // d**2, 100)) or 1
    shifts, first = np.divmod(np.arange(count), n)
    return subject.rows[first], subject.rows[(first + shifts + 1) % n]


def _with_each_column_swapped(rows: Floats, others: Floats) -> Iterator[Floats]:
    swapped = rows.copy()
    for k in range(rows.shape[1]):
        swapped[:, k] = others[:, k]
        yield swapped
        swapped[:, k] = rows[:, k]


def _output_weights(subject: Subject, outputs: Floats) -> Floats:
    """On squared changes. Several outputs count alike, whatever their units."""
    k = outputs.shape[1]
    if k == 1 or subject.classes is not None:  # what one class gains, the others lose
        return np.full(k, 1 if k == 1 else 0.5)
    variances = _deviations(outputs) ** 2
    weights: Floats = 1 / (k * np.where(variances > 0, variances, np.inf))
    return weights


def shuffle_effects(subject: Subject, n_pairs: int = 5000) -> Floats:
    """The root of each column's total effect, by Jansen's estimator."""
    rows, others = _pairs(subject, n_pairs)
    outputs = subject.predict(rows)
    squares = [
        np.mean((subject.predict(swapped) - outputs) ** 2, axis=0) / 2
        for swapped in _with_each_column_swapped(rows, others)
    ]
    effects: Floats = np.sqrt(np.array(squares) @ _output_weights(subject, outputs))
    return effects


def _slopes(subject: Subject) -> Floats:
    if categories := subject.schema.categories():
        name = subject.names[min(categories)]
        raise ValueError(f"by='slope' needs numbers, but column {name!r} holds categories; use by='shuffle'")
    model, rows, k = subject.model, subject.rows, subject.n_outputs
    squares = np.zeros((k, rows.shape[1]))
    for block in row_blocks(len(rows), squares.size):
        gradients = model.gradient(rows[block]).reshape(-1, *squares.shape)
        if subject.classes is not None and k > 1:  # a change of all scores alike changes no probability
            gradients -= gradients.mean(axis=1, keepdims=True)
        squares += (gradients**2).sum(axis=0) / len(rows)
    weights = _output_weights(subject, model.predict(rows).reshape(-1, k))
    slopes: Floats = np.sqrt(weights @ squares) * _deviations(rows)
    return slopes


def _metric_lengths(subject: Subject) -> Floats:
    if not subject.has_units:
        raise ValueError("by='metric' needs units, but this fit is a plane or the mean; use by='shuffle'")
    inv_cov, scales, encoder = subject.model.inv_cov, 1 / subject.sigma, subject.encoder
    if inv_cov is None:
        form = np.diag(np.mean(scales**2, axis=0))
    elif inv_cov.ndim == 2:
        form = inv_cov * (scales.T @ scales) / len(scales)
    else:
        form = np.einsum("mi,mij,mj->ij", scales, inv_cov, scales) / len(scales)
    if not encoder or encoder.is_identity:
        return np.sqrt(np.diag(form)) * _deviations(subject.rows)  # type: ignore[no-any-return]
    rows, others = _pairs(subject, 2000)
    coordinates, squares = encoder.encode(rows), []
    for swapped in _with_each_column_swapped(rows, others):
        moves = encoder.encode(swapped) - coordinates
        moved = np.flatnonzero(moves.any(axis=0))
        squares.append(np.vdot(moves[:, moved] @ form[np.ix_(moved, moved)], moves[:, moved]) / len(rows) / 2)
    return np.sqrt(np.maximum(squares, 0))


def _deviations(columns: Floats) -> Floats:
    """Of the cells that are not missing. A constant's is exactly 0."""
    known = np.ma.masked_invalid(columns)
    deviations: Floats = (known - known.min(axis=0)).std(axis=0).filled(0)
    return deviations


_MEASURES = {"shuffle": shuffle_effects, "slope": _slopes, "metric": _metric_lengths}
