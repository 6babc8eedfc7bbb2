"""A network's output, or its classes, over one or two features."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Floats, as_integer
from .._data.labels import as_labels, encode
from .._parzen import PNN
from .._train.classifier import RBFClassifier
from .backend import Axes
from .canvas import INK, Z_95, add_colorbar, add_heading, add_legend, axes_or_new, draw_rows
from .pipelines import last_step
from .section import Features, Place, Section
from .subject import Drawable, Subject
from .units import draw_units

_MOST_NAMED_CLASSES = 40
_LIGHT_COLORS = ListedColormap(colormaps["YlGnBu_r"](np.linspace(0.27, 1, 256)))  # dark lines show on them


def fit(
    network: Drawable,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    features: Features = None,
    at: Place = None,
    limits: Any = None,
    output: int = 0,
    outlines: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A regression as a curve over one feature, with its 95% band, or as a map over two.

    Parameters
    ----------
    network : a fitted `RBFNetwork` or `GRNN`, a pipeline that ends in one, or a `Model`
    X, y : rows to draw, and their targets; at most 5,000 are drawn
    features : one or two names or places; by default the two most relevant, or without `X` the first two
    at : where the other features are held: a whole row, or a dict for some; by default at their medians,
        or their most common levels
    limits : (low, high) for each feature shown; by default around the rows, or else the centres
    output : which of several outputs
    outlines : the most units to outline where their distance ρ is 1; of more, a fixed random sample. By
        default 20, but none, and no centres, for a Gaussian process, whose centres are the rows.
    """
    subject = Subject(network, X)
    output = subject.require_regression(output)
    targets, name = (
        None if y is None else subject.targets(y, output)[subject.picks],
        subject.target_name(y, output),
    )
    section = Section(subject, features, at, limits)
    n_outlines = 20 if outlines is None else as_integer(outlines, "outlines", least=0)

    ax = axes_or_new(ax)
    entries = (
        _draw_curve(ax, section, output, targets)
        if section.is_line
        else _draw_map(ax, section, output, targets, name)
    )
    section.frame(ax, name)
    if outlines is not None or subject.kind != "process":
        entries += draw_units(ax, section, n_outlines)
    add_heading(ax, [section.caption()], entries)
    return ax


def _draw_curve(ax: Axes, section: Section, output: int, targets: Floats | None) -> list[Any]:
    subject, (scale,), entries = section.subject, section.scales, []
    values, *spread = section.evaluate(lambda rows: subject.predict_with_spread(rows, output)).T
    places = scale.place(scale.grid)
    if targets is not None:
        (across,) = section.scatter(subject.rows)
        entries.append((draw_rows(ax, across, targets, len(targets), color="gray", alpha=0.5), "rows"))
    (curve,) = ax.plot(places, values, "o" if scale.is_discrete else "-", linewidth=2, gid="fit", zorder=3)
    entries.append((curve, "fit"))
    if spread:
        draw: Any = ax.vlines if scale.is_discrete else ax.fill_between
        style = {"linewidth": 8, "alpha": 0.45} if scale.is_discrete else {"linewidth": 0, "alpha": 0.22}
        low, high = values - Z_95 * spread[0], values + Z_95 * spread[0]
        entries.append((draw(places, low, high, color=curve.get_color(), gid="band", **style), "95% band"))
    return entries


def _draw_map(ax: Axes, section: Section, output: int, targets: Floats | None, name: str) -> list[Any]:
    subject = section.subject
    values = section.evaluate(lambda rows: subject.predict(rows)[:, output].copy())
    # Rows share the map's colours, so that a row stands out as far as the fit misses it.
    known = values if targets is None else np.append(values, targets)
    image = _draw_image(ax, section, values, cmap=_LIGHT_COLORS, vmin=known.min(), vmax=known.max())
    add_colorbar(ax, image, name)
    if not subject.n_rows:
        return []
    style = {"color": "gray"} if targets is None else {"c": targets, "norm": image.norm, "cmap": image.cmap}
    across, up = section.scatter(subject.rows)
    return [(draw_rows(ax, across, up, len(up), edgecolors=INK, **style), "rows")]


def _draw_image(ax: Axes, section: Section, pixels: Floats, **style: Any) -> Any:
    """The grid's points are the pixels' centres."""
    left, right, bottom, top = (
        end + side * (0 if scale.is_discrete else np.ptp(scale.limits) / (len(scale.grid) - 1) / 2)
        for scale in section.scales
        for end, side in zip(scale.limits, (-1, 1), strict=True)
    )
    if any(scale.is_discrete for scale in section.scales):
        style["interpolation"] = "nearest"
    return ax.imshow(pixels, extent=(left, right, bottom, top), origin="lower", aspect="auto", **style)


def decision_regions(
    classifier: Drawable,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    features: Features = None,
    at: Place = None,
    limits: Any = None,
    outlines: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The predicted class over two features, paler where it is less sure; over one, each class's probability.

    The arguments are those of `fit`, with labels for `y`. Centres are drawn only along with outlines.
    """
    if not isinstance(last := last_step(classifier), RBFClassifier | PNN):
        raise TypeError(f"classifier must be an RBFClassifier or a PNN, but is a {type(last).__name__}")
    subject, classes, codes = Subject(classifier, X), last._fitted()["classes_"], None
    if y is not None:
        subject.require_rows()
        codes = encode(as_labels(y), classes, subject.n_rows)[subject.picks].astype(np.intp)
    section, outlines = Section(subject, features, at, limits), as_integer(outlines, "outlines", least=0)
    colors = _class_colors(len(classes))

    ax = axes_or_new(ax)
    (_draw_probabilities if section.is_line else _draw_regions)(ax, section, colors, codes)
    section.frame(ax, "probability")
    add_heading(ax, [section.caption()])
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


def _draw_regions(ax: Axes, section: Section, colors: Floats, codes: NDArray[np.intp] | None) -> None:
    subject = section.subject

    def tint(rows: Floats) -> Floats:
        shares = subject.predict(rows)
        runner_up = np.partition(shares, -2, axis=1)[:, -2] if len(colors) > 1 else 0
        strength = 0.14 + 0.3 * (shares.max(axis=1) - runner_up)
        tints: Floats = 1 - strength[:, None] * (1 - colors[shares.argmax(axis=1)])
        return tints

    _draw_image(ax, section, section.evaluate(tint))
    if subject.n_rows:
        across, up = section.scatter(subject.rows)
        draw_rows(ax, across, up, len(up), color="gray" if codes is None else colors[codes], edgecolors=INK)


def _draw_probabilities(ax: Axes, section: Section, colors: Floats, codes: NDArray[np.intp] | None) -> None:
    subject, (scale,) = section.subject, section.scales
    for shares, color in zip(section.evaluate(subject.predict).T, colors, strict=True):
        ax.plot(scale.place(scale.grid), shares, "o" if scale.is_discrete else "-", color=color, linewidth=2)
    if codes is not None:  # above the curves, each class at its own height
        (across,), heights = section.scatter(subject.rows), 1.05 + 0.1 * codes / len(colors)
        draw_rows(ax, across, heights, len(codes), color=colors[codes], alpha=0.6)
    ax.set_yticks(np.linspace(0, 1, 6))
