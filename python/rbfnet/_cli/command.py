"""The `rbfnet` command."""

import argparse
import sys
from collections.abc import Sequence

from .._bench import add_bench_options
from .._info import info
from .demo import run_demo


def print_info() -> None:
    for name, value in info().items():
        print(f"{name:16}{', '.join(value) if isinstance(value, list) else value}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rbfnet", description="Fast radial-basis-function networks.")
    parser.add_argument("--version", action="version", version=f"rbfnet {info()['version']}")
    commands = parser.add_subparsers(required=True, metavar="command")
    commands.add_parser("demo", help="fit the Mackey-Glass series and time it").set_defaults(run=run_demo)
    commands.add_parser("info", help="show the version, instruction set and threads").set_defaults(
        run=print_info
    )
    add_bench_options(
        commands.add_parser("bench", help="measure this CPU's peak, and each kernel against it")
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(make_parser().parse_args(arguments))
    try:
        options.pop("run")(**options)
    except KeyboardInterrupt:
        print("rbfnet: interrupted", file=sys.stderr)
        sys.exit(130)
