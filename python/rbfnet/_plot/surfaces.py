"""A network's output, or its classes, over one or two features."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_columns, as_integer, feature_names
from .._data.labels import as_labels, encode
from .._model.model import Model
from .._model.modeled import Modeled
from .._parzen import PNN
from .._train.classifier import RBFClassifier
from .backend import Axes
from .canvas import INK, add_colorbar, add_legend, axes_or_new, label_axes
from .section import Features, Place, Section
from .subject import Subject
from .units import draw_units

_MOST_NAMED_CLASSES = 40
_LIGHT_COLORS = ListedColormap(colormaps["YlGnBu_r"](np.linspace(0.27, 1, 256)))  # dark lines show on them


def fit(
    network: Model | Modeled,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    features: Features = None,
    at: Place = None,
    limits: ArrayLike | None = None,
    output: int = 0,
    outlines: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """A regression as a curve over one feature or a map over two, with its centres and their widths.

    Parameters
    ----------
    network : a fitted `RBFNetwork` or `GRNN`, or a `Model`
    X, y : rows to draw, and their targets; at most 5,000 are drawn
    features : one or two names or places; by default the two most relevant, or without `X` the first two
    at : where the other features are held: a whole row, or a dict for some; by default at their medians
    limits : (low, high) for each feature shown; by default around the rows, or else the centres
    output : which of several outputs
    outlines : the most units to outline where their distance ρ is 1; of more, a fixed random sample
    """
    subject = Subject(network, X)
    if subject.classes is not None:
        raise TypeError(
            f"network must be a regression, but is a {type(network).__name__}; use decision_regions"
        )
    output = as_integer(output, "output", least=0, most=subject.model._core.n_outputs - 1)
    targets, name = _targets(subject, y, output), _target_name(subject, y, output)
    section, outlines = Section(subject, features, at, limits), as_integer(outlines, "outlines", least=0)
    values = section.evaluate(
        lambda rows: subject.model.predict(rows).reshape(len(rows), -1)[:, output].copy()
    )

    ax = axes_or_new(ax)
    entries = (_draw_curve if section.is_line else _draw_map)(ax, section, values, targets, name)
    section.frame(ax)
    add_legend(
        ax, entries + draw_units(ax, section, outlines), loc="best" if section.is_line else "upper right"
    )
    return ax


def _targets(subject: Subject, y: ArrayLike | None, output: int) -> Floats | None:
    if y is None:
        return None
    _require_rows(subject)
    targets, shape = as_columns(y, "y"), (subject.n_rows, subject.model._core.n_outputs)
    if len(targets) != shape[0] or targets.size != shape[0] * shape[1]:
        raise ValueError(f"y must have {shape[0]} rows of {shape[1]} outputs, but has shape {targets.shape}")
    _core.require_finite(targets, "y", 0)
    shown: Floats = targets.reshape(shape)[subject.picks, output]
    return shown


def _require_rows(subject: Subject) -> None:
    if not subject.n_rows:
        raise ValueError("y needs the rows X that it belongs to, but X is None")


def _target_name(subject: Subject, y: object, output: int) -> str:
    if names := feature_names(y):
        return names[output]
    if isinstance(name := getattr(y, "name", None), str) and name:
        return name
    return f"y{output}" if subject.model._core.n_outputs > 1 else "y"


def _draw_rows(ax: Axes, subject: Subject, across: Floats, up: Floats, **style: Any) -> Any:
    size = float(np.clip(5000 / len(subject.rows), 4, 22))
    return ax.scatter(across, up, s=size, linewidths=size / 40, gid="rows", **style)


def _draw_curve(ax: Axes, section: Section, values: Floats, targets: Floats | None, name: str) -> list[Any]:
    subject, entries = section.subject, []
    if targets is not None:
        dots = _draw_rows(ax, subject, subject.rows[:, section.features[0]], targets, color="gray", alpha=0.5)
        entries.append((dots, "rows"))
    (curve,) = ax.plot(section.grid[0], values, linewidth=2, gid="fit")
    label_axes(ax, section.names[0], name)
    return [*entries, (curve, "fit")]


def _draw_map(ax: Axes, section: Section, values: Floats, targets: Floats | None, name: str) -> list[Any]:
    subject = section.subject
    # Rows share the map's colours, so that a row stands out as far as the fit misses it.
    known = values if targets is None else np.append(values, targets)
    image = _draw_image(ax, section, values, cmap=_LIGHT_COLORS, vmin=known.min(), vmax=known.max())
    add_colorbar(ax, image, name)
    label_axes(ax, *section.names)
    if not subject.n_rows:
        return []
    style = {"color": "gray"} if targets is None else {"c": targets, "norm": image.norm, "cmap": image.cmap}
    return [(_draw_rows(ax, subject, *subject.rows[:, section.features].T, edgecolors=INK, **style), "rows")]


def _draw_image(ax: Axes, section: Section, pixels: Floats, **style: Any) -> Any:
    """The grid's points are the pixels' centres."""
    left, right, bottom, top = (
        end + side * (points[1] - points[0]) / 2
        for points in section.grid
        for end, side in ((points[0], -1), (points[-1], 1))
    )
    return ax.imshow(pixels, extent=(left, right, bottom, top), origin="lower", aspect="auto", **style)


def decision_regions(
    classifier: RBFClassifier | PNN,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    features: Features = None,
    at: Place = None,
    limits: ArrayLike | None = None,
    outlines: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The predicted class over two features, paler where it is less sure; over one, each class's probability.

    The arguments are those of `fit`, with labels for `y`. Centres are drawn only along with outlines.
    """
    if not isinstance(classifier, RBFClassifier | PNN):
        raise TypeError(f"classifier must be an RBFClassifier or a PNN, but is a {type(classifier).__name__}")
    subject, classes, codes = Subject(classifier, X), classifier._fitted()["classes_"], None
    if y is not None:
        _require_rows(subject)
        codes = encode(as_labels(y), classes, subject.n_rows)[subject.picks].astype(np.intp)
    section, outlines = Section(subject, features, at, limits), as_integer(outlines, "outlines", least=0)
    colors = _class_colors(len(classes))

    ax = axes_or_new(ax)
    (_draw_probabilities if section.is_line else _draw_regions)(ax, section, classifier, colors, codes)
    section.frame(ax)
    entries: list[Any] = []
    if len(classes) <= _MOST_NAMED_CLASSES:
        entries += [(Patch(color=color), label) for color, label in zip(colors, classes, strict=True)]
    if outlines:
        entries += draw_units(ax, section, outlines)
    if entries:
        add_legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(entries) // 22)
    return ax


def _class_colors(count: int) -> Floats:
    places = np.arange(count) if count <= 20 else np.linspace(0.03, 0.97, count)
    return np.asarray(colormaps["tab10" if count <= 10 else "tab20" if count <= 20 else "turbo"](places))[
        :, :3
    ]


def _draw_regions(
    ax: Axes,
    section: Section,
    classifier: RBFClassifier | PNN,
    colors: Floats,
    codes: NDArray[np.intp] | None,
) -> None:
    def tint(rows: Floats) -> Floats:
        shares = classifier.predict_proba(rows)
        runner_up = np.partition(shares, -2, axis=1)[:, -2] if len(colors) > 1 else 0
        strength = 0.14 + 0.3 * (shares.max(axis=1) - runner_up)
        tints: Floats = 1 - strength[:, None] * (1 - colors[shares.argmax(axis=1)])
        return tints

    subject = section.subject
    _draw_image(ax, section, section.evaluate(tint))
    if subject.n_rows:
        fill = "gray" if codes is None else colors[codes]
        _draw_rows(ax, subject, *subject.rows[:, section.features].T, color=fill, edgecolors=INK)
    label_axes(ax, *section.names)


def _draw_probabilities(
    ax: Axes,
    section: Section,
    classifier: RBFClassifier | PNN,
    colors: Floats,
    codes: NDArray[np.intp] | None,
) -> None:
    subject = section.subject
    for shares, color in zip(section.evaluate(classifier.predict_proba).T, colors, strict=True):
        ax.plot(section.grid[0], shares, color=color, linewidth=2)
    if codes is not None:  # above the curves, each class on its own level
        levels = 1.05 + 0.1 * codes / len(colors)
        _draw_rows(ax, subject, subject.rows[:, section.features[0]], levels, color=colors[codes], alpha=0.6)
    ax.set_yticks(np.linspace(0, 1, 6))
    label_axes(ax, section.names[0], "probability")
