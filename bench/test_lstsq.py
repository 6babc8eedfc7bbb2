"""Least squares against LAPACK, through NumPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV

import rbfnet

SOLVERS = {"rbfnet": rbfnet.lstsq, "numpy": lambda A, b: np.linalg.lstsq(A, b, rcond=None)[0]}
RIDGE_SEARCHES = {
    "rbfnet": lambda A, b: rbfnet.lstsq(A, b, "auto"),
    "scikit-learn": lambda A, b: RidgeCV(np.geomspace(1e-3, 1e5, 17), fit_intercept=False).fit(A, b).coef_,
}


def problem(n, p):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(n, p))
    return A, A @ rng.normal(size=p) / p**0.5 + rng.normal(size=n)


def race(benchmark, group, solvers, name, A, b, tolerance):
    benchmark.group = f"{group} {A.shape[0]} x {A.shape[1]}"
    fitted = A @ benchmark.pedantic(solvers[name], (A, b), rounds=3 if A.size > 10**5 else 200)
    assert_allclose(fitted, A @ solvers["rbfnet"](A, b), rtol=0, atol=tolerance * np.abs(b).max())


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(("n", "p"), [(20, 3), (500, 30), (100_000, 200), (4000, 1500), (50, 100_000)])
def test_lstsq(benchmark, name, n, p):
    race(benchmark, "lstsq", SOLVERS, name, *problem(n, p), tolerance=1e-11)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(("n", "p"), [(50_000, 200), (3000, 1000)])
def test_singular_gaussian_design(benchmark, name, n, p):
    X = np.random.default_rng(0).random((n, 2))
    A = rbfnet.activations(X, X[:p], sigma=0.4)
    # The solvers cut the rank at different places, so they agree only as well as the coarser one fits.
    race(benchmark, "lstsq, singular,", SOLVERS, name, A, np.sin(3 * X).sum(1), tolerance=1e-4)


@pytest.mark.parametrize("name", RIDGE_SEARCHES)
@pytest.mark.parametrize(("n", "p"), [(2000, 200), (50_000, 200)])
def test_automatic_ridge(benchmark, name, n, p):
    race(benchmark, "automatic ridge", RIDGE_SEARCHES, name, *problem(n, p), tolerance=0.05)
