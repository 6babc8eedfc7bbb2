"""`bench/accuracy`, by which changes to training are judged."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from bench.accuracy import report, scoring
from bench.accuracy.__main__ import SUITES, main
from bench.accuracy.problem import Problem
from bench.accuracy.tables import tables


@pytest.mark.parametrize("suite", SUITES)
def test_generated_problems_are_valid_and_repeatable(suite):
    problems = list(suite(range(4)))
    assert len({problem.name for problem in problems}) == len(problems) >= 40
    for problem, again in zip(problems, suite(range(4)), strict=True):
        np.testing.assert_array_equal(problem.X, again.X)
        assert (len(problem.X), len(problem.queries)) == (len(problem.y), len(problem.truth))
        assert all(np.isfinite(part).all() for part in (problem.X, problem.y, problem.queries, problem.truth))
        assert np.ptp(problem.y) > 0


def test_errors_are_those_of_the_textbook():
    X, y, truth = np.zeros((4, 1)), np.array([0, 0, 0, 2]), np.array([0, 0, 2, 2])
    rmse = scoring.measure(DummyRegressor(), Problem("", "", "", X, y, X, truth))["error"]
    assert rmse == pytest.approx(((0.5**2 + 1.5**2) / 2) ** 0.5)
    score = scoring.measure(DummyClassifier(), Problem("", "", "", X, y, X, truth, True))
    assert (score["error"], score["misclassified"]) == pytest.approx((-np.log(0.75 * 0.25) / 2, 0.5))


def test_tables_are_read_and_split(tmp_path, rng):
    X = rng.normal(size=(50, 2))
    np.savez(tmp_path / "numbers.npz", X=X, y=X[:, 0])
    np.savez(tmp_path / "series.npz", y=X[:, 0])
    pd.DataFrame({"a": X[:, 0], "kind": [*"pqrpq"] * 10}).to_csv(tmp_path / "text.v2.csv.gz", index=False)
    problems = list(tables(tmp_path, lambda name: True, {}))
    assert [(p.family, p.has_classes) for p in problems] == [("numbers", False)] * 5 + [("text.v2", True)] * 5
    for problem in problems[:5]:
        assert sorted([*problem.y, *problem.truth]) == sorted(X[:, 0])
        np.testing.assert_array_equal(problem.queries[:, 0], problem.truth)


def test_a_worse_fit_shows_in_a_comparison_and_rivals_run_once(tmp_path, capsys):
    common = ["--only", "franke", "--seeds", "2", "--rivals", "linear", "--cache", str(tmp_path)]
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    main([*common, "--save", str(first)])
    main([*common, "--set", "n_centers=1", "refine=False", "--save", str(second), "--against", str(first)])
    before, after = (json.loads(path.read_text()) for path in (first, second))
    assert [result["rivals"] for result in before] == [result["rivals"] for result in after]  # times too
    ratio = (
        np.prod([b["ours"]["error"] / a["ours"]["error"] for a, b in zip(before, after, strict=True)]) ** 0.5
    )
    assert ratio > 1.5
    assert f" {ratio:.3f} " in capsys.readouterr().out.partition("after/before")[2]


def test_a_refusal_counts_as_an_accident(tmp_path):
    path = tmp_path / "run.json"
    main(f"--only camel --seeds 1 --rivals --set basis=unknown --cache {tmp_path} --save {path}".split())
    (result,) = json.loads(path.read_text())
    assert report.is_accident(result) and "basis" in result["failure"]
