"""`rbfnet bench`. Only its options are here, so that the other commands start without the rest."""

import argparse
from typing import Any

from .._info import info

KERNELS = (
    *("predict-8", "predict-256", "distances", "activations"),
    *("kmeans", "weights", "lstsq", "multipole", "latency"),
)


def add_bench_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Measure this CPU's arithmetic peak and each kernel against it, in under a minute."
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("--quick", action="store_true", help="a few seconds: brief timings, on the widest instruction set")
    add("--isa", **several, choices=info()["available_isas"], help="instruction sets (default: all)")
    add("--threads", **several, type=int, metavar="N", help="thread counts (default: 1, half and all)")
    add("--kernel", **several, choices=("peak", *KERNELS), metavar="NAME", help="of %(choices)s")
    add("--json", nargs="?", const="-", metavar="FILE", help="write JSON to FILE, or in place of the table")
    add("--compare", metavar="FILE", help="compare with the results that --json saved")
    add("--plot", metavar="FILE", help="draw the results as .png, .svg or .pdf (needs matplotlib)")
    parser.set_defaults(run=_run)


def _run(**options: Any) -> None:
    from .command import run_bench

    run_bench(**options)
