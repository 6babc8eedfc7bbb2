"""GRNN and PNN against NumPy, which gets cache-sized blocks, one matrix product and every core."""

import numpy as np
import pytest

from rbfnet import GRNN, PNN
from rivals import threads_in_blocks

SHAPES = [(300, 2, 100), (2000, 8, 2000), (20_000, 4, 1000), (5000, 64, 2000)]  # rows, features, queries


def problem(n, d, n_queries):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=n), rng.normal(size=(n_queries, d))


def numpy_means(X, values, sigma, queries):
    """A job for the Gaussian-weighted means of `values`. A query's own norm cancels, and is left out."""
    scaled, terms = (X / sigma**2).T.copy(), np.c_[values, np.ones(len(X))]
    halves = 0.5 * ((X / sigma) ** 2).sum(axis=1)

    def write(block, out):
        exponents = block @ scaled
        exponents -= halves
        exponents -= exponents.max(axis=1, keepdims=True)
        sums = np.exp(exponents, out=exponents) @ terms
        np.divide(sums[:, :-1], sums[:, -1:], out=out)

    return threads_in_blocks(write, queries, values.shape[1:], rows=max(16, 2**17 // len(X)))


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize("kind", ["GRNN", "PNN"])
@pytest.mark.parametrize(("n", "d", "n_queries"), SHAPES)
def test_predict(race, name, kind, n, d, n_queries):
    X, y, queries = problem(n, d, n_queries)
    sigma, labels = 0.3 * d**0.5, np.digitize(y, [-1, 0, 1])
    if kind == "GRNN":
        values, predict = y[:, None], GRNN(sigma).fit(X, y[:, None]).predict
    else:
        values, predict = np.eye(4)[labels], PNN(sigma).fit(X, labels).predict_proba
    rival = numpy_means(X, values, sigma, queries)
    race(
        f"{kind} {n} x {d}, {n_queries} queries",
        rival if name == "numpy" else lambda: predict(queries),
        rival(),
    )


def numpy_search(X, y):
    """The best of 12 multiples of the features' deviations, by leave-one-out on distances computed once."""
    Z = X / X.std(axis=0)
    squares = (Z**2).sum(axis=1) - 2 * Z @ Z.T
    np.fill_diagonal(squares, np.inf)
    squares -= squares.min(axis=1, keepdims=True)

    def error(width):
        sums = np.exp(squares * (-0.5 / width**2)) @ np.c_[y, np.ones(len(y))]
        return np.mean((sums[:, 0] / sums[:, 1] - y) ** 2)

    return min(np.geomspace(0.05, 2, 12), key=error) * X.std(axis=0, keepdims=True)


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("n", "d"), [(300, 2), (2000, 8), (6000, 4)])
def test_automatic_widths(benchmark, name, n, d):
    X, y, queries = problem(n, d, 500)
    benchmark.group = f"GRNN widths {n} x {d}"
    search = numpy_search if name == "numpy" else lambda X, y: GRNN().fit(X, y).sigma_
    predicted = (
        GRNN(benchmark.pedantic(search, (X, y), rounds=2 if n > 1000 else 20)).fit(X, y).predict(queries)
    )
    assert np.std(predicted - np.sin(2 * queries[:, 0]) - queries[:, 1]) < 0.6 * y.std()
