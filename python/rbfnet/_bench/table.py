"""The results as text."""

from collections.abc import Iterable, Iterator, Sequence

from .._text import printable
from .results import Entry, Key, Results

DISTURBED = "DISTURBED: the CPUs were shared with other work, or changed speed. Do not quote this run."
NOTES = """\
rate      of the median lap; the peak's is of the best. A pair is a row and a centre.
GFLOP/s   counts 2d a pair, and 2 more for predict's sum; a fit counts half of its symmetric Gram matrix.
          Exponentials and roots count as nothing. k-means and multipole skip pairs, and have no count.
of peak   at the same precision, instruction set and threads.
speed-up  the rate over that of one thread. The rows grow with the threads.
spread    the laps' interquartile range over their median.
Every answer agreed with NumPy's."""


def report(results: Results, saved: Results | None) -> str:
    sections = [_heading(results)]
    for isa in dict.fromkeys(entry.isa for entry in results.entries):
        sections.append(_section([entry for entry in results.entries if entry.isa == isa], saved))
    sections.append(_columns({entry.kernel: entry.shape for entry in results.entries}.items(), n_left=2))
    sections.append(NOTES.splitlines())
    if results.skipped:
        sections.append(["Left out, to finish within a minute:", *_listing(results.skipped)])
    if saved:
        sections += _comparison(results, saved)
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections)


def _heading(results: Results) -> list[str]:
    machine = results.machine
    return [
        f"{machine.cpu}, {machine.system}, thread limit {machine.thread_limit}",
        f"rbfnet {machine.version}, {machine.compiler}, {results.date}"
        + (", --quick (too brief to quote)" if results.quick else ""),
        *([DISTURBED] if results.disturbed else []),
    ]


def _section(entries: Sequence[Entry], saved: Results | None) -> list[str]:
    heads = ["kernel", "precision", "threads", "rate", "", "GFLOP/s", "of peak", "speed-up", "spread"]
    rows = [[*heads, "vs saved" if saved else ""]]
    rows += ([*_cells(entry), _change(entry, saved.counterpart(entry)) if saved else ""] for entry in entries)
    arithmetic = "fused multiply-add" if entries[0].fma else "no FMA: separate multiply and add"
    return [f"{entries[0].isa} ({arithmetic})", *_columns(rows, n_left=2, also_left=4)]


def _cells(entry: Entry) -> list[str]:
    return [
        entry.kernel,
        entry.precision,
        str(entry.threads),
        *_rate(entry),
        _optional("{:.1f}", entry.gflops),
        _optional("{:.0%}", entry.share_of_peak),
        _optional("{:.2f}x", entry.speedup if entry.threads > 1 else None),
        _optional("{:.1%}", entry.spread),
    ]


def _rate(entry: Entry) -> tuple[str, str]:
    if entry.unit == "calls":
        return f"{1e6 / entry.rate:.2f}", "us a call"
    prefixes = [(1e12, "T "), (1e9, "G "), (1e6, "M "), (1e3, "k ")]
    scale, prefix = next((pair for pair in prefixes if entry.rate >= pair[0]), (1, ""))
    return f"{entry.rate / scale:.2f}", f"{prefix}{entry.unit}/s"


def _optional(form: str, value: float | None) -> str:
    return "-" if value is None else form.format(value)


def _change(entry: Entry, earlier: Entry | None) -> str:
    if earlier is None:
        return "-"
    ratio, noise = entry.rate / earlier.rate, (entry.spread or 0) + (earlier.spread or 0)
    return f"{'~' if abs(ratio - 1) <= noise else ''}{ratio:.2f}x"


def _comparison(results: Results, saved: Results) -> Iterator[list[str]]:
    yield [
        "vs saved  this rate over the saved one, so above 1 is faster; ~ is within the two spreads.",
        *(f"saved     {line}" for line in _heading(saved)),
        *(["The saved run is from another CPU."] if saved.machine.cpu != results.machine.cpu else []),
    ]
    only_here = [entry.key for entry in results.entries if not saved.counterpart(entry)]
    only_saved = [entry.key for entry in saved.entries if not results.counterpart(entry)]
    for title, keys in (("Only in this run:", only_here), ("Only in the saved run:", only_saved)):
        if keys:
            yield [title, *_listing(keys)]
    if only_here or only_saved:
        yield _best_against_best(results, saved)


def _best_against_best(results: Results, saved: Results) -> list[str]:
    """Machines with other instruction sets or cores can still be compared by the most that each can do."""
    here, there = _fastest(results), _fastest(saved)
    rows = [
        [*work[:2], *(f"{e.isa} on {e.threads}" for e in (entry, there[work])), _change(entry, there[work])]
        for work, entry in here.items()
        if work in there
    ]
    if not rows:
        return ["The runs have no kernel in common."]
    heads = ["kernel", "precision", "this run", "saved run", "vs saved"]
    return ["The fastest instruction set and thread count of each run:", *_columns([heads, *rows], n_left=4)]


def _fastest(results: Results) -> dict[tuple[str, str, str], Entry]:
    fastest: dict[tuple[str, str, str], Entry] = {}
    for entry in results.entries:
        work = entry.kernel, entry.precision, entry.shape
        fastest[work] = max(fastest.get(work, entry), entry, key=lambda e: e.rate)
    return fastest


def _listing(keys: Iterable[Key]) -> list[str]:
    kernels: dict[str, dict[str, None]] = {}
    for key in keys:
        kernels.setdefault(f"{key.isa} on {key.threads}", {})[key.kernel] = None
    return [f"  {setting}: {', '.join(names)}" for setting, names in kernels.items()]


def _columns(rows: Iterable[Sequence[str]], n_left: int, also_left: int | None = None) -> list[str]:
    """The first `n_left` columns are flush left, and the others flush right."""
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        align = str.ljust if index < n_left or index == also_left else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
