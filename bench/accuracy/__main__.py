"""Score the default fit against rivals, on generated problems or on a folder of tables."""

import argparse
import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib

from . import report
from .designs import designs
from .generated import classification, regression
from .problem import Problem
from .rivals import DEFAULT_RIVALS, RIVALS
from .scoring import score
from .tables import tables

# Each suite's seeds for a family: in a quick run, and in a full one.
SUITES = {regression: (4, 20), classification: (2, 10), designs: (2, 8)}


def parameter(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    return name, value if value.isidentifier() and value.islower() else ast.literal_eval(value)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.accuracy", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="few seeds, for about a minute")
    add("--seeds", type=int, metavar="N", help="problems in each generated family")
    add("--first-seed", type=int, default=0, metavar="N", help="to check a change on problems not yet seen")
    add("--only", type=re.compile, default="", metavar="REGEX", help="of the names, suite/family/case")
    add("--tables", type=Path, metavar="FOLDER", help=".npz with X and y; .csv or .csv.gz, the target last")
    add("--classify", nargs="+", default=[], metavar="TABLE", help="where the task is guessed wrongly")
    add("--regress", nargs="+", default=[], metavar="TABLE", help="likewise")
    add("--rivals", nargs="*", choices=RIVALS, metavar="NAME", help=f"among {', '.join(RIVALS)}")
    add("--set", nargs="+", type=parameter, default=[], metavar="NAME=VALUE", help="parameters of our fit")
    add("--cache", type=Path, default=Path("build/accuracy"), metavar="FOLDER", help="for the rivals' scores")
    add("--save", type=Path, metavar="JSON", help="keep this run's scores")
    add("--against", type=Path, metavar="JSON", help="compare this run with a saved one")
    add("--compare", type=Path, nargs=2, metavar=("BEFORE", "AFTER"), help="compare two saved runs, and stop")
    add("--verbose", action="store_true", help="print every problem, not only the accidents")
    return parser


def problems(options: argparse.Namespace) -> Iterator[Problem]:
    if options.tables:
        tasks = dict.fromkeys(options.classify, True) | dict.fromkeys(options.regress, False)
        yield from tables(options.tables, options.only.search, tasks)
        return
    for suite, (quick, full) in SUITES.items():
        count = options.seeds or (quick if options.quick else full)
        drawn = suite(range(options.first_seed, options.first_seed + count))
        yield from (problem for problem in drawn if options.only.search(problem.name))


def main(arguments: list[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    if options.compare:
        print(report.comparison(*(json.loads(path.read_text()) for path in options.compare)))
        return
    before = options.against and json.loads(options.against.read_text())
    chosen = None if options.rivals is None else [RIVALS[name] for name in options.rivals]
    cache, results = joblib.Memory(options.cache, verbose=0), []
    for problem in problems(options):
        rivals = DEFAULT_RIVALS[problem.suite] if chosen is None else chosen
        results.append(result := score(problem, rivals, dict(options.set), cache))
        is_narrow = result.get("ours", {}).get("coverage", 1) < 0.7
        if options.verbose or options.tables or is_narrow or report.is_accident(result):
            print(report.describe(result), flush=True)
    if options.save:
        options.save.write_text(json.dumps(results))
    print(report.summary(results))
    if before:
        print(report.comparison(before, results))


if __name__ == "__main__":
    main()
