"""Tables of scores. Every mean of ratios is geometric, and a ratio of errors under 1 is a win."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter

import numpy as np

from .scoring import Score


def _mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def _by(key: str, results: list[Score]) -> list[tuple[str, list[Score]]]:
    return [(name, list(group)) for name, group in groupby(results, itemgetter(key))]


def error_ratio(ours: Score, other: Score) -> float:
    """Against a classifier without probabilities, it is the ratio of the shares misclassified."""
    key = "error" if "error" in other else "misclassified"
    return max(ours[key], 1e-300) / max(other[key], 1e-300)


def over_best(result: Score) -> float:
    return max(
        error_ratio(result["ours"], other) for other in (result["constant"], *result["rivals"].values())
    )


def is_accident(result: Score) -> bool:
    """Refused, a tenth worse than a constant, or twice as bad as a rival, unless that is negligible."""
    if "failure" in result:
        return True
    over_constant = error_ratio(result["ours"], result["constant"])
    return not over_constant <= 1.1 or (over_best(result) > 2 and over_constant > 0.05)


def describe(result: Score) -> str:
    if "failure" in result:
        return f"{result['name']}: {result['failure']}"
    ours = result["ours"]
    band = f", covers {ours['coverage']:.2f}" if "coverage" in ours else ""
    return (
        f"{result['name']}: error {ours['error']:.4g}, {over_best(result):.3g} of the best rival's, "
        f"{error_ratio(ours, result['constant']):.3g} of a constant's{band}, "
        f"{ours['n_centers']} centres, {ours['fit_seconds']:.2f} s"
    )


def _columns(results: list[Score]) -> dict[str, str]:
    scored = [result for result in results if "ours" in result]
    columns = {"n": str(len(results)), "accidents": str(sum(map(is_accident, results)))}
    if not scored:
        return columns
    ours = [result["ours"] for result in scored]
    columns["over best"] = f"{_mean(map(over_best, scored)):.3f}"
    columns["worst"] = f"{max(map(over_best, scored)):.3g}"
    for rival in scored[0]["rivals"]:
        columns[rival] = f"{_mean(error_ratio(r['ours'], r['rivals'][rival]) for r in scored):.3f}"
    if bands := [score for score in ours if "coverage" in score]:
        fifths = np.mean([score["fifths"] for score in bands], axis=0)
        columns["coverage"] = f"{fifths.mean():.2f}"
        columns["by fifth"] = f"{fifths.min():.2f}-{fifths.max():.2f}"
        columns["spread/error"] = f"{np.median([s['spread'] / s['error'] for s in bands]):.2f}"
    columns["centres"] = f"{np.median([score['n_centers'] for score in ours]):.0f}"
    return columns | {"fit, s": f"{np.mean([score['fit_seconds'] for score in ours]):.2f}"}


def _table(results: list[Score], columns_of: Callable[[list[Score]], dict[str, str]]) -> str:
    lines = []
    for suite, members in _by("suite", results):
        rows = [(name, columns_of(group)) for name, group in [*_by("family", members), ("all", members)]]
        lines.append("")
        headings = {heading: heading for heading in rows[-1][1]}
        for name, cells in (suite.upper(), headings), *rows:
            padded = (cells.get(heading, "").rjust(max(len(heading), 9)) for heading in headings)
            lines.append(f"{name:18}{' '.join(padded)}")
    return "\n".join(lines)


def summary(results: list[Score]) -> str:
    lines = [_table(results, _columns)]
    for _, members in _by("suite", [result for result in results if result["suite"] == "tables"]):
        scored = [result for result in members if "ours" in result]
        families = [group for _, group in _by("family", scored)]
        if families:
            ratio = _mean(_mean(map(over_best, group)) for group in families)
            lines.append(f"Counting each table once, the error is {ratio:.3f} of the best rival's.")
        for rival in scored[0]["rivals"] if scored else ():
            error, fit, predict = (
                _mean(_mean(ratio(r["ours"], r["rivals"][rival]) for r in group) for group in families)
                for ratio in (error_ratio, _speed("fit_seconds"), _speed("predict_seconds"))
            )
            lines.append(f"  {rival}: error {error:.3f}; we fit {fit:.1f}x, predict {predict:.1f}x as fast")
    return "\n".join(lines)


def _speed(key: str) -> Callable[[Score, Score], float]:
    return lambda ours, other: other[key] / ours[key]


def comparison(before: list[Score], after: list[Score]) -> str:
    """On the problems that both runs scored. The standard error tells a change from luck."""
    earlier = {result["name"]: result for result in before if "ours" in result}
    pairs = [r | {"before": earlier[r["name"]]} for r in after if "ours" in r and r["name"] in earlier]

    def change(pair: Score) -> float:
        return error_ratio(pair["ours"], pair["before"]["ours"])

    def columns(group: list[Score]) -> dict[str, str]:
        logs = np.log([change(pair) for pair in group])
        sides = [pair["before"] for pair in group], group
        cells = {
            "n": str(len(group)),
            "after/before": f"{np.exp(logs.mean()):.3f}",
            "std error": f"{logs.std(ddof=1) / len(logs) ** 0.5:.3f}" if len(logs) > 1 else "",
            "better:worse": f"{(logs < -0.02).sum()}:{(logs > 0.02).sum()}",
            "accidents": "->".join(str(sum(map(is_accident, side))) for side in sides),
            "fit time": f"{_mean(_speed('fit_seconds')(p['before']['ours'], p['ours']) for p in group):.2f}",
        }
        if "coverage" in group[0]["ours"]:
            bands = ([r["ours"]["coverage"] for r in side if "coverage" in r["ours"]] for side in sides)
            cells["  coverage"] = "->".join(f"{np.mean(band):.2f}" for band in bands)
        return cells

    lost = [f"now fails: {describe(r)}" for r in after if "failure" in r and r["name"] in earlier]
    worst = [f"{change(p):.2f} of before: {describe(p)}" for p in sorted(pairs, key=change, reverse=True)[:5]]
    return "\n".join([_table(pairs, columns), "", *lost, *worst])
