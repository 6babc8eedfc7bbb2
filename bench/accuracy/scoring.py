"""Fits a model to a problem, and measures it on the queries."""

import time
import warnings
from importlib.metadata import version
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

import rbfnet

from .problem import Problem
from .rivals import Rival, constant

Score = dict[str, Any]


def measure(model: Any, problem: Problem) -> Score:
    """`error` is the RMSE, or the log loss of a classifier that gives probabilities."""
    has_probabilities = problem.has_classes and hasattr(model, "predict_proba")
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        model.fit(problem.X, problem.y)
        fitted = time.perf_counter()
        answer = model.predict_proba(problem.queries) if has_probabilities else model.predict(problem.queries)
    score = {"fit_seconds": fitted - start, "predict_seconds": time.perf_counter() - fitted}
    if not problem.has_classes:
        return score | {"error": float(np.sqrt(np.mean((answer - problem.truth) ** 2)))}
    if has_probabilities:
        classes = np.unique(problem.y)
        of_truth = (answer * (classes == problem.truth[:, None])).sum(axis=1)
        score["error"], answer = float(-np.log(of_truth.clip(1e-15)).mean()), classes[answer.argmax(axis=1)]
    return score | {"misclassified": float(np.mean(answer != problem.truth))}


def measure_band(net: rbfnet.RBFNetwork, problem: Problem) -> Score:
    """The share of queries in the 95% band: in all, and in each fifth of the predictions."""
    mean, spread = net.predict(problem.queries, return_std=True)
    is_covered = np.abs(mean - problem.truth) <= 1.96 * spread
    fifths = [float(fifth.mean()) for fifth in np.array_split(is_covered[np.argsort(mean)], 5)]
    return {"coverage": float(is_covered.mean()), "fifths": fifths, "spread": float(np.median(spread))}


def _measure_rival(model: Any, problem: Problem, versions: list[str]) -> Score:
    """The arguments are the cache's key, so a change of data, settings or version runs the rival again."""
    return measure(clone(model), problem)


def score(problem: Problem, rivals: list[Rival], parameters: dict[str, Any], cache: joblib.Memory) -> Score:
    result: Score = {"name": problem.name, "suite": problem.suite, "family": problem.family, "rivals": {}}
    for rival in constant, *rivals:
        versions = [version("catboost" if rival.__name__ == "catboost" else "scikit-learn")]
        result["rivals"][rival.__name__] = cache.cache(_measure_rival)(rival(problem), problem, versions)
    result["constant"] = result["rivals"].pop("constant")
    net = (rbfnet.RBFClassifier if problem.has_classes else rbfnet.RBFNetwork)(**parameters)
    try:
        result["ours"] = measure(net, problem) | {"n_centers": net.report_["n_centers"]}
    except (TypeError, ValueError, MemoryError) as error:
        return result | {"failure": f"{type(error).__name__}: {error}"}
    if not problem.has_classes:
        result["ours"] |= measure_band(net, problem)
    return result
