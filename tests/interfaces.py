"""Every public way from data to answers, in one shape: `build(X, y, n_threads)` returns `answer(queries)`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import rbfnet


@dataclass(frozen=True)
class Interface:
    build: Callable
    # What changes no answer beyond rounding: "shift", "scale" (of each column), "rows", "columns".
    ignores: str = ""
    regresses: bool = False
    takes_missing_cells: bool = False
    passes_nan: bool = False  # from a query to its answer

    def __call__(self, X, y, n_threads=1):
        return self.build(X, y, n_threads)


def labels(y):
    values = np.asarray(y, float)
    return values > np.median(values)


def regressor(kind, *arguments, **options):
    return lambda X, y, n: kind(*arguments, n_threads=n, **options).fit(X, y).predict


def classifier(kind, *arguments, **options):
    return lambda X, y, n: kind(*arguments, n_threads=n, **options).fit(X, labels(y)).predict_proba


def interpolator(ignores, **options):
    def build(X, y, n):
        return rbfnet.RBFInterpolator(X, y, n_threads=n, **options)

    return Interface(build, ignores, regresses=True, passes_nan=True)


def with_spread(X, y, n):
    net = rbfnet.RBFNetwork(12, sigma="neighbors", refine=False, n_threads=n).fit(X, y)
    return lambda queries: np.column_stack(net.predict(queries, return_std=True))


def streamed(X, y, n):
    return rbfnet.RBFNetwork(refine=False, n_threads=n).partial_fit(X, y).partial_fit(X, y).predict


def streamed_classes(X, y, n):
    net = rbfnet.RBFClassifier(refine=False, n_threads=n).partial_fit(X, labels(y), [False, True])
    return net.partial_fit(X, labels(y)).predict_proba


def kernel(function):
    return lambda X, y, n: lambda queries: function(queries, X, n_threads=n).sum(axis=1)


def model(method, **options):
    return lambda X, y, n: lambda rows: getattr(rbfnet.Model(X, y, **options), method)(rows, n_threads=n)


def clusters(X, y, n):
    centers = rbfnet.kmeans(X, min(len(X), 3), n_threads=n).centers
    return lambda queries: rbfnet.distances(queries, centers)


def least_squares(X, y, n):
    slopes = rbfnet.lstsq(X, y, n_threads=n)
    return rbfnet.Model(np.zeros((1, len(slopes))), [0], linear=slopes).predict


def kohonen(X, y, n):
    som = rbfnet.KohonenMap((3, 3), n_threads=n).fit(X).partial_fit(X)
    return som.predict


def perceptron(X, y, n):
    options = dict(input_lags=1, output_lags=0, hidden=(2,), weight_decay=1.0, n_restarts=1, max_iter=5)
    net = rbfnet.RMLP(**options, n_threads=n).fit(np.asarray(X), np.asarray(y))
    return lambda queries: net.simulate(np.asarray(queries), np.zeros(0))


INTERFACES = {
    "Model": Interface(model("predict"), "shift rows columns"),
    "normalised Model": Interface(model("predict", normalize=True), "shift rows columns"),
    "gradient": Interface(model("gradient"), "shift rows"),
    "distances": Interface(kernel(rbfnet.distances), "shift rows columns"),
    "activations": Interface(kernel(rbfnet.activations), "shift rows columns"),
    "kmeans": Interface(clusters, "shift columns"),
    "lstsq": Interface(least_squares, "scale rows columns"),
    "RBFNetwork": Interface(
        regressor(rbfnet.RBFNetwork, max_iter=3), regresses=True, takes_missing_cells=True
    ),
    "return_std": Interface(with_spread, "shift scale columns", takes_missing_cells=True),
    "partial_fit": Interface(streamed, "shift scale columns", regresses=True, takes_missing_cells=True),
    "RBFClassifier": Interface(classifier(rbfnet.RBFClassifier, max_iter=3), takes_missing_cells=True),
    "streamed RBFClassifier": Interface(streamed_classes, takes_missing_cells=True),
    "GRNN": Interface(regressor(rbfnet.GRNN), "shift scale rows", regresses=True),
    "clustered GRNN": Interface(regressor(rbfnet.GRNN, n_centers=8), "shift scale rows", regresses=True),
    "PNN": Interface(classifier(rbfnet.PNN), "shift scale rows"),
    "Shepard": Interface(regressor(rbfnet.Shepard), "shift rows columns", regresses=True),
    "RBFInterpolator": interpolator("shift rows columns"),
    "iterative RBFInterpolator": interpolator("shift rows columns", solver="iterative"),
    "local RBFInterpolator": interpolator("shift rows columns", neighbors=15),
    "smoothed RBFInterpolator": interpolator("shift columns", smoothing="auto"),
    "guarded RBFInterpolator": interpolator("shift columns", neighbors=15, smoothing="auto"),
    "KohonenMap": Interface(kohonen, "shift"),
    "FTFNetwork": Interface(regressor(rbfnet.FTFNetwork), "shift scale rows columns", regresses=True),
    "RMLP": Interface(perceptron),
}
