"""How a fit went, from `report_["history"]`."""

from typing import Any

import numpy as np

from .._text import printable
from .._train.network import Network
from .backend import PLAIN, Axes
from .canvas import ACCENT, INK, add_legend, axes_or_new, label_axes, label_rows

_RELATIVE_RMSE = "RMSE / deviation of y"


def training_curve(network: Network, *, ax: Axes | None = None) -> Axes:
    """The training error step by step, and the error on held-out rows.

    A network is trained with some rows held out, and again each time that it doubles or is polished. The
    final stage takes those rows too, so the error may rise where it begins. If a fit without gradient steps
    did best, the curve is that of the best trained network, and the title says so.
    """
    history, is_classifier = _history(network), hasattr(network, "classes_")
    if not history["stages"]:
        raise ValueError("this network has no training curve, since its fit was exact without any training")
    ax, entries, start = axes_or_new(ax), [], 0
    for stage in history["stages"]:
        ends = np.array([0, *stage["steps"]])
        (line,) = ax.plot(start + (ends[:-1] + 1 + ends[1:]) / 2, stage["errors"], marker=".", markersize=4)
        entries.append((line, f"training: {stage['name']}"))
        start += ends[-1]

    trial, is_chosen = history["trials"][history["traced"]], history["traced"] == history["chosen"]
    # A classifier's trials have Brier scores; only the chosen one has a log loss.
    log_loss = network.report_["validation_error"] if is_chosen else None
    if (held_out := log_loss if is_classifier else trial["error"]) is not None:
        judged_at = sum(stage["steps"][-1] for stage in history["stages"] if stage["name"] != "final")
        entries.append((ax.plot(judged_at, held_out, "D", color=INK)[0], "held-out rows"))
    verdict = "" if is_chosen else "\n(not chosen: a fit without gradient steps was preferred)"
    ax.set_title(printable(trial["network"]) + verdict, fontsize="small", **PLAIN)
    _choose_scale(ax, "y", [error for stage in history["stages"] for error in stage["errors"]])
    label_axes(ax, "step", "log loss" if is_classifier else _RELATIVE_RMSE)
    add_legend(ax, entries, loc="best")
    return ax


def trials(network: Network, *, ax: Axes | None = None) -> Axes:
    """The error on held-out rows of each network that the fit tried, in order, with the chosen one marked."""
    history = _history(network)
    errors = np.array([trial["error"] for trial in history["trials"]])
    names = [t["network"] + ("" if np.isfinite(t["error"]) else " (diverged)") for t in history["trials"]]

    ax = axes_or_new(ax)
    ax.plot(errors, range(len(errors)), "o", color="gray")
    if history["chosen"] is not None:
        (mark,) = ax.plot(errors[history["chosen"]], history["chosen"], "o", color=ACCENT, markersize=9)
        add_legend(ax, [(mark, "chosen")], loc="best")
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
