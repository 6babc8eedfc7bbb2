"""How much each feature matters to a network."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import Floats, as_integer, row_blocks
from .._model.model import Model
from .._model.modeled import Modeled
from .backend import Axes
from .canvas import axes_or_new, label_rows
from .subject import Subject


def relevance(
    network: Model | Modeled,
    X: ArrayLike,
    *,
    by: Literal["slope", "metric"] = "slope",
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Bars for the `top` features that matter most, relative to the first.

    Each feature moves by its standard deviation in `X`, so its unit does not matter. `by="slope"` measures
    the root mean square change of the outputs, from the gradients at the rows of `X`. `by="metric"` measures
    the distance under the units' learned metric, which knows nothing of the weights or a linear tail.
    """
    if X is None:
        raise ValueError("X must be an array, but is None")
    if by not in ("slope", "metric"):
        raise ValueError(f"by must be 'slope' or 'metric', but is {by!r}")
    subject = Subject(network, X)
    scores = slopes(subject) if by == "slope" else _metric_lengths(subject)
    order = np.argsort(-scores, kind="stable")[: as_integer(top, "top")]
    shares = scores[order] / (scores.max() or 1)

    ax = axes_or_new(ax)
    ax.bar_label(ax.barh(range(len(order)), shares), fmt="%.2f", padding=3, fontsize="small")
    label_rows(ax, [subject.names[k] for k in order])
    measure = "change of the output" if by == "slope" else "distance in the learned metric"
    ax.set(xlim=(0, 1.15), xlabel=f"relevance: {measure} per standard deviation")
    if len(order) < len(scores):
        ax.set_title(f"the first {len(order)} of {len(scores)} features", fontsize="medium")
    return ax


def slopes(subject: Subject) -> Floats:
    """Regression outputs count alike, whatever their units."""
    model, rows = subject.model, subject.rows
    outputs = model.predict(rows).reshape(len(rows), -1)
    k, d = outputs.shape[1], rows.shape[1]
    spreads = _deviations(outputs) if subject.classes is None else np.ones(k)
    factors = _deviations(rows) / np.where(spreads > 0, spreads, np.inf)[:, None]
    squares = np.zeros(d)
    for block in row_blocks(len(rows), k * d):
        gradients = model.gradient(rows[block]).reshape(-1, k, d) * factors
        if subject.classes is not None and k > 1:  # a change of all scores alike changes no probability
            gradients -= gradients.mean(axis=1, keepdims=True)
        squares += (gradients**2).sum(axis=(0, 1))
    return np.sqrt(squares)


def _metric_lengths(subject: Subject) -> Floats:
    inv_cov = subject.model.inv_cov
    diagonals = 1 if inv_cov is None else np.diagonal(inv_cov, axis1=-2, axis2=-1)
    lengths: Floats = np.sqrt(np.mean(diagonals * (_deviations(subject.rows) / subject.sigma) ** 2, axis=0))
    return lengths


def _deviations(columns: Floats) -> Floats:
    deviations: Floats = (columns - columns[0]).std(axis=0)  # so that a constant's is exactly 0
    return deviations
