"""How a fit went, from `report_["history"]`."""

from typing import Any

import numpy as np

from .._train.network import Network
from .backend import Axes
from .canvas import ACCENT, INK, add_heading, axes_or_new, label_axes, label_rows
from .pipelines import last_step
from .subject import Drawable

_RELATIVE_RMSE = "RMSE / deviation of y"


def training_curve(network: Drawable, *, ax: Axes | None = None) -> Axes:
    """The training error step by step, and the error on held-out rows.

    A network is trained with some rows held out, and again each time that it doubles or is polished. The
    final stage takes those rows too, so the error may rise where it begins. If another candidate was
    chosen, the curve is that of the best trained network, and the title says so.
    """
    network = last_step(network)
    history, is_classifier = _history(network), hasattr(network, "classes_")
    chosen = (
        "ridge regression" if history["chosen"] is None else history["trials"][history["chosen"]]["network"]
    )
    if not history["stages"]:
        raise ValueError(
            f"this fit has no training curve, since it took no gradient steps and chose {chosen!r}; "
            "plot.trials shows what it compared"
        )
    ax, entries, start = axes_or_new(ax), [], 0
    for stage in history["stages"]:
        ends = np.array([0, *stage["steps"]])
        (line,) = ax.plot(start + (ends[:-1] + 1 + ends[1:]) / 2, stage["errors"], marker=".", markersize=4)
        entries.append((line, stage["name"]))
        start += ends[-1]

    trial, is_chosen = history["trials"][history["traced"]], history["traced"] == history["chosen"]
    # A classifier's trials have Brier scores; only the chosen one has a log loss.
    log_loss = network.report_["validation_error"] if is_chosen else None
    if (held_out := log_loss if is_classifier else trial["error"]) is not None:
        judged_at = sum(stage["steps"][-1] for stage in history["stages"] if stage["name"] != "final")
        entries.append((ax.plot(judged_at, held_out, "D", color=INK)[0], "held-out rows"))
    _choose_scale(ax, "y", [error for stage in history["stages"] for error in stage["errors"]])
    label_axes(ax, "step", "training " + ("log loss" if is_classifier else _RELATIVE_RMSE))
    add_heading(
        ax, [trial["network"], *([] if is_chosen else [f"not chosen, in favour of: {chosen}"])], entries
    )
    return ax


def trials(network: Drawable, *, ax: Axes | None = None) -> Axes:
    """The error on held-out rows of each candidate that the fit tried, with the chosen one marked."""
    network = last_step(network)
    history = _history(network)
    errors = np.array([trial["error"] for trial in history["trials"]])
    names = [t["network"] + ("" if np.isfinite(t["error"]) else " (diverged)") for t in history["trials"]]

    ax = axes_or_new(ax)
    ax.plot(errors, range(len(errors)), "o", color="gray")
    if history["chosen"] is not None:
        (mark,) = ax.plot(errors[history["chosen"]], history["chosen"], "o", color=ACCENT, markersize=9)
        add_heading(ax, [], [(mark, "chosen")])
    _choose_scale(ax, "x", errors[np.isfinite(errors)].tolist())
    label_rows(ax, names)
    ax.tick_params(axis="y", labelsize="x-small")
    ax.grid(axis="y", alpha=0.3)
    ax.set_xlabel("held-out " + ("Brier score" if hasattr(network, "classes_") else _RELATIVE_RMSE))
    return ax


def _history(network: Network) -> dict[str, Any]:
    if not isinstance(network, Network):
        raise TypeError(
            f"network must be an RBFNetwork or an RBFClassifier, but is a {type(network).__name__}"
        )
    history: dict[str, Any] | None = network._fitted()["report_"].get("history")
    if history is None:
        raise ValueError("this network was saved without a record of its training; fit it again")
    if not history["trials"]:
        raise ValueError(
            "this network's hidden layer was not trained, so there is nothing to draw: training needs "
            "refine=True, enough rows, and centres or widths that are free to move"
        )
    return history


def _choose_scale(ax: Axes, axis: str, errors: list[float]) -> None:
    if errors and 0 < 10 * min(errors) < max(errors):
        ax.set(**{f"{axis}scale": "log"})
