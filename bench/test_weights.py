"""Output weights for given centres, against threaded blockwise SYRK and LAPACK's Cholesky."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.linalg import cho_factor, cho_solve
from threadpoolctl import ThreadpoolController

import rbfnet

RIDGE, N_THREADS = 1e-3, rbfnet.info()["n_threads"]
POOL, BLAS = ThreadPoolExecutor(N_THREADS), ThreadpoolController()


def gaussians(X, centers, sigma):
    exponents = X @ (centers.T / sigma**2)
    exponents -= np.einsum("ij,ij->i", X, X)[:, None] / (2 * sigma**2)
    exponents -= np.einsum("ij,ij->i", centers, centers) / (2 * sigma**2)
    return np.exp(exponents, out=exponents)


def numpy_fit(X, y, centers, sigma):
    m = len(centers)

    def sum_share(rows):
        gram, moments = np.zeros((m, m)), np.zeros(m)
        for first in range(rows.start, rows.stop, 2 * m + 512):
            block = slice(first, min(first + 2 * m + 512, rows.stop))
            units = gaussians(X[block], centers, sigma)
            gram += units.T @ units
            moments += y[block] @ units
        return gram, moments

    shares = [range(i * len(X) // N_THREADS, (i + 1) * len(X) // N_THREADS) for i in range(N_THREADS)]
    with BLAS.limit(limits=1, user_api="blas"):
        gram, moments = map(sum, zip(*POOL.map(sum_share, shares), strict=True))
        weights = cho_solve(cho_factor(gram + RIDGE * np.eye(m)), moments)
        return gaussians(X[:100], centers, sigma) @ weights


def rbfnet_fit(X, y, centers, sigma):
    return rbfnet.RBFNetwork(centers=centers, sigma=sigma, ridge=RIDGE, degree=-1).fit(X, y).predict(X[:100])


@pytest.mark.parametrize("fit", [rbfnet_fit, numpy_fit])
@pytest.mark.parametrize(("n", "d", "m"), [(120_000, 6, 100), (80_000, 10, 500), (25_000, 8, 2000)])
def test_weights(benchmark, fit, n, d, m):
    X = np.random.default_rng(0).normal(size=(n, d))
    problem = X, np.sin(X).sum(axis=1), X[:m], (d / 2) ** 0.5
    benchmark.group = f"weights n={n} d={d} m={m}"
    np.testing.assert_allclose(benchmark(partial(fit, *problem)), numpy_fit(*problem), atol=1e-5)
