"""`distances` and `activations` against SciPy, scikit-learn and threaded NumPy, allocation included."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances, manhattan_distances, rbf_kernel

import rbfnet
from rivals import squares_by_product, threads_in_blocks

N_ROWS, N_CENTERS = 20_000, 500

pytestmark = [pytest.mark.parametrize("dtype", ["float32", "float64"]), pytest.mark.parametrize("d", [4, 32])]


@pytest.fixture
def points(d, dtype):
    rng = np.random.default_rng(0)
    return [(rng.normal(size=(n, d)) / d**0.5).astype(dtype) for n in (N_ROWS, N_CENTERS)]


def by_product(X, centers, whiten=None):
    squares = squares_by_product(centers, whiten=whiten)
    return threads_in_blocks(
        lambda x, out: np.sqrt(np.abs(squares(x, out), out=out), out=out), X, [N_CENTERS]
    )


def by_cdist(X, centers, metric):
    return threads_in_blocks(lambda x, out: cdist(x, centers, metric, out=out), X, [N_CENTERS], float)


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy", "cdist", "sklearn"])
def test_euclidean(race, points, d, dtype, entrant):
    jobs = {
        "rbfnet": partial(rbfnet.distances, *points),
        "numpy": by_product(*points),
        "cdist": by_cdist(*points, "euclidean"),
        "sklearn": partial(euclidean_distances, *points),
    }
    race(f"distances {dtype} d={d}", jobs[entrant], jobs["rbfnet"]())


@pytest.mark.parametrize("entrant", ["rbfnet", "cdist", "sklearn"])
def test_manhattan(race, points, d, dtype, entrant):
    jobs = {
        "rbfnet": partial(rbfnet.distances, *points, norm="manhattan"),
        "cdist": by_cdist(*points, "cityblock"),
        "sklearn": partial(manhattan_distances, *points),
    }
    race(f"distances {dtype} Manhattan d={d}", jobs[entrant], jobs["rbfnet"]())


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy"])
def test_mahalanobis(race, points, d, dtype, entrant):
    inv_cov = np.cov(np.random.default_rng(1).normal(size=(d, 3 * d)))
    jobs = {
        "rbfnet": partial(rbfnet.distances, *points, inv_cov),
        "numpy": by_product(*points, np.linalg.cholesky(inv_cov).astype(dtype)),
    }
    race(f"distances {dtype} Mahalanobis d={d}", jobs[entrant], jobs["rbfnet"]())


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy", "sklearn"])
def test_activations(race, points, d, dtype, entrant):
    X, centers = points
    exponents = squares_by_product(centers, -0.5)
    jobs = {
        "rbfnet": partial(rbfnet.activations, X, centers),
        "numpy": threads_in_blocks(lambda x, out: np.exp(exponents(x, out), out=out), X, [N_CENTERS]),
        "sklearn": partial(rbf_kernel, X, centers, gamma=0.5),
    }
    race(f"activations {dtype} d={d}", jobs[entrant], jobs["rbfnet"]())
