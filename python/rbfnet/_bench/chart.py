"""The results as a picture."""

import io
from pathlib import Path

from .._plot.backend import PLAIN, Axes, Figure
from .._text import printable
from .results import Entry, Results


def require_format(path: str) -> None:
    """Raises what saving to `path` would, such as for an unknown suffix."""
    if not Path(path).suffix:
        raise ValueError("its name must end in a format, such as .png, .svg or .pdf")
    Figure((1, 1)).savefig(io.BytesIO(), format=Path(path).suffix[1:])


def draw(results: Results, saved: Results | None) -> Figure:
    isa = results.entries[0].isa
    scaled = [e for e in results.entries if (e.isa, e.precision) == (isa, "float64") and e.speedup]
    has_scaling = any(entry.threads > 1 for entry in scaled)
    figure = Figure((12 if has_scaling else 8, 4.4), layout="constrained")
    axes = figure.subplots(1, 2 + has_scaling)
    _draw_rates(axes[0], "float32", results, saved)
    _draw_rates(axes[1], "float64", results, saved)
    if has_scaling:
        _draw_scaling(axes[2], scaled)
    titles = [_title(results), *([f"saved: {_title(saved)}"] if saved else [])]
    figure.suptitle("\n".join(map(printable, titles)), fontsize="medium", **PLAIN)
    return figure


def _title(results: Results) -> str:
    machine, caveat = (
        results.machine,
        " (disturbed)" if results.disturbed else " (quick)" if results.quick else "",
    )
    return f"{machine.cpu}; rbfnet {machine.version}, {machine.compiler}{caveat}"


def _draw_rates(ax: Axes, precision: str, results: Results, saved: Results | None) -> None:
    """A bar for each kernel and instruction set, on the most threads."""
    threads = max(entry.threads for entry in results.entries)
    shown = [e for e in results.entries if (e.precision, e.threads) == (precision, threads) and e.gflops]
    kernels, isas = (list(dict.fromkeys(getattr(e, name) for e in shown)) for name in ("kernel", "isa"))

    def place(entry: Entry) -> float:
        return kernels.index(entry.kernel) - 0.4 + 0.8 * (isas.index(entry.isa) + 0.5) / len(isas)

    for isa in isas:
        own = [entry for entry in shown if entry.isa == isa]
        bars = ax.barh(list(map(place, own)), [e.gflops or 0 for e in own], 0.8 / len(isas), label=isa)
        shares = [f"{e.share_of_peak:.0%}" if e.share_of_peak and e.kernel != "peak" else "" for e in own]
        ax.bar_label(bars, shares, padding=3, fontsize="small")
    if earlier := [(old.gflops, place(e)) for e in shown if saved and (old := saved.counterpart(e))]:
        ax.plot(*zip(*earlier, strict=True), "k|", label="saved")
    ax.set_yticks(range(len(kernels)), kernels)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set(xlabel="GFLOP/s, and share of the peak", title=f"{precision}, threads: {threads}")
    if shown:
        ax.legend(loc="best", fontsize="small")


def _draw_scaling(ax: Axes, shown: list[Entry]) -> None:
    counts = sorted({entry.threads for entry in shown})
    ax.set(xlabel="threads", ylabel="speed-up", title=f"float64, {shown[0].isa}", xticks=counts)
    ax.plot(counts, counts, ":", color="gray", label="ideal")
    for kernel in dict.fromkeys(entry.kernel for entry in shown if entry.threads > 1):
        points = [(entry.threads, entry.speedup) for entry in shown if entry.kernel == kernel]
        ax.plot(*zip(*points, strict=True), marker="o", markersize=4, label=kernel)
    ax.legend(fontsize="small")
