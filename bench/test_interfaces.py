"""One prediction through each interface, for one, a hundred and a million rows, held as users hold them."""

import numpy as np
import pandas as pd
import pytest

import rbfnet
from rivals import squares_by_product, threads_in_blocks

N_FEATURES, N_CENTERS = 7, 203
NAMES = [f"x{k}" for k in range(N_FEATURES)]

LAYOUTS = {
    "array": lambda X: X,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(X, columns=NAMES),
}


@pytest.fixture(scope="module")
def net():
    X = np.random.default_rng(0).normal(size=(5000, N_FEATURES))
    net = rbfnet.RBFNetwork(centers=X[:N_CENTERS], sigma=1.5, ridge=1.0, degree=-1)
    return net.fit(LAYOUTS["frame"](X), np.sin(X[:, 0]) * X[:, 1])


def with_numpy(net, X, dtype):
    centers, weights, factor = net.centers_.astype(dtype), net.weights_.astype(dtype), -0.5 / net.sigma_**2
    if len(X) > 1000:
        exponents = squares_by_product(centers, factor)

        def write(x, out):
            phi = exponents(x)
            np.matmul(np.exp(phi, out=phi), weights, out=out)

        return threads_in_blocks(write, np.asarray(X))
    columns, offsets = -2 * factor * centers.T.copy(), factor * (centers**2).sum(axis=1)

    def job():
        x = np.asarray(X)
        return np.exp(x @ columns + offsets + factor * (x * x).sum(axis=1, keepdims=True)) @ weights

    return job


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [1, 100, 1_000_000])
@pytest.mark.parametrize(
    ("interface", "layout"),
    [("Model", "array"), *(("RBFNetwork", layout) for layout in LAYOUTS)],
)
def test_predict(race, net, interface, layout, n, dtype, entrant):
    X = LAYOUTS[layout](np.random.default_rng(1).normal(size=(n, N_FEATURES)).astype(dtype))
    predict = (net if interface == "RBFNetwork" else net.model_).predict
    job = (lambda: predict(X)) if entrant == "rbfnet" else with_numpy(net, X, dtype)
    race(f"{interface} {layout} {dtype} n={n}", job, predict(X))


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy"])
@pytest.mark.parametrize("n", [1, 100])
@pytest.mark.parametrize("function", ["distances", "activations", "transform", "gradient"])
def test_small_calls(race, net, function, n, entrant):
    X, centers, weights = np.random.default_rng(1).normal(size=(n, N_FEATURES)), net.centers_, net.weights_

    def squares():
        return X @ (-2 * centers.T) + (centers * centers).sum(axis=1) + (X * X).sum(axis=1, keepdims=True)

    def gradient():
        terms = np.exp(squares() / -4.5) * weights
        return (terms @ centers - terms.sum(axis=1, keepdims=True) * X) / 2.25

    ours, theirs = {
        "distances": (lambda: rbfnet.distances(X, centers), lambda: np.sqrt(squares())),
        "activations": (lambda: rbfnet.activations(X, centers, sigma=1.5), lambda: np.exp(squares() / -4.5)),
        "transform": (lambda: net.transform(X), lambda: np.exp(squares() / -4.5)),
        "gradient": (lambda: net.gradient(X), gradient),
    }[function]
    race(f"{function} n={n}", ours if entrant == "rbfnet" else theirs, ours())
