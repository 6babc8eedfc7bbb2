"""Draws the README's chart: `pytest bench/test_predict.py -k test_gaussian --benchmark-json=run.json`, then
`python bench/chart.py run.json docs/speed.png`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

NAMES = {"rbfnet": "rbfnet", "jax": "JAX jit", "numpy": "threaded NumPy"}


def rates(path):
    """Billions of row-centre pairs a second, by precision, entrant and number of features."""
    table = defaultdict(dict)
    for run in json.loads(Path(path).read_text())["benchmarks"]:
        if run["name"].startswith("test_gaussian"):
            p = run["params"]
            table[p["dtype"], p["entrant"]][p["d"]] = p["n"] * p["m"] / run["stats"]["min"] / 1e9
    return table


def draw(table, path):
    figure, axes = plt.subplots(1, 2, figsize=(8, 2.9), layout="constrained")
    for ax, dtype in zip(axes, ["float32", "float64"], strict=True):
        features = sorted(table[dtype, "rbfnet"])
        for place, (entrant, color) in enumerate(zip(NAMES, ["#1565c0", "#8d99a6", "#c9d0d6"], strict=True)):
            heights = [table[dtype, entrant][d] for d in features]
            ax.bar(
                [i + 0.27 * (place - 1) for i in range(len(features))],
                heights,
                0.27,
                color=color,
                label=NAMES[entrant],
            )
        ax.set_xticks(range(len(features)), features)
        ax.set(xlabel="features", title=f"Gaussian prediction, {dtype}")
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("10⁹ row-centre pairs a second")
    axes[1].legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    draw(rates(sys.argv[1]), sys.argv[2])
