"""Shepard's method and local interpolation against SciPy."""

import numpy as np
import pytest
from scipy import interpolate
from scipy.spatial import KDTree

import rbfnet


def problem(n, d, n_queries):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return X, np.sin(5 * X).sum(1), rng.random((n_queries, d))


def scipy_shepard(X, y, k):
    tree = KDTree(X)

    def predict(queries):
        distances, nearest = tree.query(queries, k, workers=-1)
        weights = 1 / distances
        return np.einsum("ij,ij->i", weights, y[nearest]) / weights.sum(1)

    return predict


SHEPARDS = {"rbfnet": lambda X, y, k: rbfnet.Shepard(k).fit(X, y).predict, "scipy": scipy_shepard}
INTERPOLATORS = {"rbfnet": rbfnet.RBFInterpolator, "scipy": interpolate.RBFInterpolator}


@pytest.mark.parametrize("name", SHEPARDS)
@pytest.mark.parametrize(
    ("n", "d", "n_queries", "k"),
    [
        (1000, 2, 1, 4),
        (10_000, 2, 200_000, 4),
        (10**6, 2, 10**6, 4),
        (50_000, 3, 50_000, 30),
        (20_000, 16, 2000, 4),
    ],
)
def test_shepard(race, name, n, d, n_queries, k):
    X, y, queries = problem(n, d, n_queries)
    predict = SHEPARDS[name](X, y, k)
    race(
        f"Shepard {n} x {d}, {n_queries} queries, k={k}",
        lambda: predict(queries),
        scipy_shepard(X, y, k)(queries),
    )


@pytest.mark.parametrize("name", INTERPOLATORS)
@pytest.mark.parametrize(
    ("n", "d", "n_queries", "k"),
    [
        (4000, 2, 1, 30),
        (4000, 2, 15_000, 30),
        (100_000, 3, 5000, 10),
        (20_000, 3, 2000, 100),
        (5000, 3, 100, 400),
    ],
)
def test_local_interpolation(race, name, n, d, n_queries, k):
    X, y, queries = problem(n, d, n_queries)
    f = INTERPOLATORS[name](X, y, k)
    race(
        f"neighbors={k}, {n} x {d}, {n_queries} queries",
        lambda: f(queries),
        INTERPOLATORS["scipy"](X, y, k)(queries),
    )
