"""k-means against faiss and scikit-learn."""

from functools import cache

import faiss
import numpy as np
import pytest
from sklearn.cluster import KMeans

import rbfnet

N_ITER = 20


@cache
def make_rows(kind, n, d, dtype):
    rng = np.random.default_rng(0)
    X = rng.random((n, d)) if kind == "uniform" else rng.normal(size=(n, d))
    if kind == "blobs":
        X += 2 * rng.normal(size=(50, d))[rng.integers(50, size=n)]
    return X.astype(dtype)


def faiss_iterations(X, k):
    """faiss always computes in float32; by default it would also subsample the rows."""
    model = faiss.Kmeans(
        X.shape[1], k, niter=N_ITER, max_points_per_centroid=len(X), min_points_per_centroid=1
    )
    return model.train(X, init_centroids=X[:k].astype(np.float32))


ITERATIONS = {
    "rbfnet": lambda X, k: rbfnet.kmeans(X, k, init=X[:k], max_iter=N_ITER, tol=0).inertia,
    "faiss": faiss_iterations,
    "scikit-learn": lambda X, k: KMeans(k, init=X[:k], n_init=1, max_iter=N_ITER, tol=0).fit(X).inertia_,
}

WHOLE_RUNS = {
    "rbfnet": lambda X, k: rbfnet.kmeans(X, k).inertia,
    "scikit-learn": lambda X, k: KMeans(k, n_init=1, random_state=0).fit(X).inertia_,
}


@pytest.mark.parametrize("library", ITERATIONS)
@pytest.mark.parametrize(
    ("kind", "n", "d", "k", "dtype"),
    [
        ("blobs", 200_000, 8, 256, "float32"),
        ("blobs", 100_000, 32, 512, "float32"),
        ("blobs", 30_000, 128, 512, "float32"),
        ("uniform", 100_000, 2, 256, "float32"),
        ("gaussian", 50_000, 32, 256, "float32"),
        ("gaussian", 100_000, 16, 32, "float64"),
    ],
)
def test_iterations(benchmark, library, kind, n, d, k, dtype):
    benchmark.group = f"k-means, {N_ITER} iterations: {kind} {dtype} n={n} d={d} k={k}"
    X = make_rows(kind, n, d, dtype)
    inertia = benchmark.pedantic(ITERATIONS[library], (X, k), rounds=3)
    other = "scikit-learn" if library == "rbfnet" else "rbfnet"
    # faiss reports the inertia before its last update.
    assert inertia == pytest.approx(ITERATIONS[other](X, k), rel=3e-3)


@pytest.mark.parametrize("library", WHOLE_RUNS)
@pytest.mark.parametrize(("n", "d", "k"), [(100_000, 8, 256), (50_000, 32, 256)])
def test_whole_run(benchmark, library, n, d, k):
    benchmark.group = f"k-means, seeded and run to convergence: n={n} d={d} k={k}"
    X = make_rows("blobs", n, d, "float32")
    inertia = benchmark.pedantic(WHOLE_RUNS[library], (X, k), rounds=2)
    assert inertia == pytest.approx(WHOLE_RUNS["rbfnet"](X, k), rel=0.01)
