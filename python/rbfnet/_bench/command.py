"""From options to output. Whatever can be refused is refused before the run."""

import datetime
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from .._info import info
from . import KERNELS
from .children import collect, plan
from .machine import this_machine
from .results import BenchError, Key, Results, is_disturbed, load, summarize
from .table import report


def run_bench(**options: Any) -> None:
    try:
        _run(**options)
    except BenchError as error:
        sys.exit(f"rbfnet bench: {error}")


def _run(
    quick: bool,
    isa: list[str] | None,
    threads: list[int] | None,
    kernel: list[str] | None,
    json: str | None,
    compare: str | None,
    plot: str | None,
) -> None:
    keys = plan(kernel or KERNELS, _instruction_sets(isa, quick), _thread_counts(threads))
    saved = None if compare is None else load(compare)
    if json is not None and json != "-":
        _require_writable("--json", json)
    if plot is not None:
        _require_plotting(plot, json)

    results = _measure(keys, quick)
    # Files come first, so that a reader who closes the pipe early does not cost them.
    try:
        if json is not None and json != "-":
            _write("--json", json, lambda path: Path(path).write_text(results.to_json() + "\n"))
        if plot is not None:
            from .chart import draw

            _write("--plot", plot, draw(results, saved).savefig)
    finally:
        if json != "-" or saved:
            _show(report(results, saved), sys.stderr if json == "-" else sys.stdout)
        if json == "-":
            _show(results.to_json(), sys.stdout)


def _instruction_sets(given: list[str] | None, quick: bool) -> list[str]:
    """Widest first. Unless they are given, none is wider than RBFNET_ISA allows."""
    available: list[str] = info()["available_isas"]
    if given:
        return [isa for isa in available if isa in given]
    return [info()["isa"]] if quick else available[available.index(info()["isa"]) :]


def _thread_counts(given: list[int] | None) -> list[int]:
    limit = info()["n_threads"]
    for count in given or ():
        if not 1 <= count <= limit:
            raise BenchError(
                f"--threads must be between 1 and {limit} (the least of the CPUs that this process may use, "
                f"its CPU quota and OMP_NUM_THREADS), but is {count}"
            )
    # Where a core has two threads, half of them is one for each core.
    return sorted(set(given or (1, max(limit // 2, 1), limit)))


def _require_writable(option: str, name: str) -> None:
    folder = os.path.dirname(name) or "."
    if not os.path.isdir(folder):
        raise BenchError(f"cannot write {option} {name!r}: there is no folder {folder!r}")
    if not name or os.path.isdir(name):
        raise BenchError(f"cannot write {option} {name!r}: it must name a file")
    if not os.access(name if os.path.exists(name) else folder, os.W_OK):
        raise BenchError(f"cannot write {option} {name!r}: permission denied")


def _require_plotting(name: str, json: str | None) -> None:
    _require_writable("--plot", name)
    if json is not None and os.path.realpath(json) == os.path.realpath(name):
        raise BenchError(f"--json and --plot must name different files, but both are {name!r}")
    try:
        from .chart import require_format

        require_format(name)
    except (ImportError, ValueError, RuntimeError) as error:
        raise BenchError(f"cannot write --plot {name!r}: {error}") from None


def _measure(keys: list[Key], quick: bool) -> Results:
    samples = collect(keys, quick)
    entries = summarize(samples)
    if not entries:
        raise BenchError("this machine is too slow or too busy to measure anything within a minute")
    measured = {entry.key for entry in entries}
    skipped = [key for key in keys if key not in measured]
    date = datetime.date.today().isoformat()
    return Results(this_machine(), date, quick, is_disturbed(samples, entries), entries, skipped)


def _write(option: str, name: str, write: Callable[[str], object]) -> None:
    try:
        write(name)
    except OSError as error:
        raise BenchError(f"cannot write {option} {name!r}: {error.strerror}") from None


def _show(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
