"""Kohonen maps against MiniSom, and against the same batch rule in vectorised NumPy."""

from functools import cache

import numpy as np
import pytest
from minisom import MiniSom
from scipy.sparse import csc_array

from rbfnet import KohonenMap

N_EPOCHS, FIRST_RADIUS, LAST_RADIUS = 20, 3.0, 1.0


@cache
def make_rows(kind, n, d):
    rng = np.random.default_rng(0)
    X = rng.random((n, d)) if kind == "uniform" else rng.normal(size=(n, d))
    if kind == "blobs":
        X += 3 * rng.normal(size=(10, d))[rng.integers(10, size=n)]
    return X


def fit_minisom(X):
    som = MiniSom(20, 20, X.shape[1], sigma=3, random_seed=0)
    som.random_weights_init(X)
    som.train(X, 10, random_order=True, use_epochs=True)
    return som


@cache
def errors_of_minisom(*recipe):
    X = make_rows(*recipe)
    som = fit_minisom(X)
    return som.quantization_error(X), som.topographic_error(X)


DEFAULT_FITS = {"rbfnet": lambda X: KohonenMap((20, 20)).fit(X), "minisom": fit_minisom}


@pytest.mark.parametrize("library", DEFAULT_FITS)
@pytest.mark.parametrize(
    ("kind", "n", "d"), [("gaussian", 150, 4), ("uniform", 2000, 3), ("blobs", 2000, 50)]
)
def test_default_fit(benchmark, library, kind, n, d):
    benchmark.group = f"Kohonen 20 x 20, defaults: {kind} n={n} d={d}"
    X = make_rows(kind, n, d)
    som = benchmark.pedantic(DEFAULT_FITS[library], (X,), rounds=10 if library == "rbfnet" else 1)
    if library == "rbfnet":
        quantization, topographic = errors_of_minisom(kind, n, d)
        assert som.quantization_error(X) <= 1.03 * quantization
        assert som.topographic_error(X) <= topographic + 0.02


def numpy_winners(X, W):
    """One product for each block of rows that fits the cache, with the units' norms folded in."""
    A = np.vstack([-2 * W.T, np.einsum("ij,ij->i", W, W)])
    rows, step = np.column_stack([X, np.ones(len(X))]), max(64, 2**17 // len(W))
    return np.concatenate([(rows[i : i + step] @ A).argmin(axis=1) for i in range(0, len(X), step)])


def numpy_fit(X, start):
    """Sums by a sparse product, and a separable neighbourhood."""
    side, n = len(start), len(X)
    W, rows = start.reshape(side * side, -1), np.column_stack([X, np.ones(n)])
    steps, ones, columns = np.subtract.outer(np.arange(side), np.arange(side)), np.ones(n), np.arange(n + 1)
    for radius in np.geomspace(FIRST_RADIUS, LAST_RADIUS, N_EPOCHS):
        sums = csc_array((ones, numpy_winners(X, W), columns), shape=(len(W), n)) @ rows
        bell = np.exp(-0.5 * (steps / radius) ** 2)
        sums = (bell @ (bell @ sums.reshape(side, -1)).reshape(side, side, -1)).reshape(len(W), -1)
        W = sums[:, :-1] / sums[:, -1:]
    return W.reshape(start.shape)


SIZES = [
    ("gaussian", 300, 4, 10),
    ("uniform", 5000, 3, 20),
    ("blobs", 50_000, 16, 20),
    ("gaussian", 10_000, 64, 20),
    ("blobs", 5000, 8, 60),
]


@pytest.mark.parametrize("library", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("kind", "n", "d", "side"), SIZES)
def test_batch_epochs(race, library, kind, n, d, side):
    X = make_rows(kind, n, d)
    start = X[: side * side].reshape(side, side, d)
    som = KohonenMap((side, side), N_EPOCHS, LAST_RADIUS, initial_radius=FIRST_RADIUS, init=start)
    job = (lambda: som.fit(X).weights_) if library == "rbfnet" else lambda: numpy_fit(X, start)
    race(f"Kohonen fit {side} x {side}: {kind} n={n} d={d}", job, som.fit(X).weights_)


@pytest.mark.parametrize("library", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("kind", "n", "d", "side"), [("gaussian", 1, 8, 20), *SIZES])
def test_predict(race, library, kind, n, d, side):
    X, som = make_rows(kind, n, d), KohonenMap((side, side)).fit(make_rows(kind, 5000, d))
    W = som.weights_.reshape(-1, d)
    job = (lambda: som.predict(X)) if library == "rbfnet" else lambda: numpy_winners(X, W)
    race(f"Kohonen predict {side} x {side}: {kind} n={n} d={d}", job, som.predict(X))
