"""Ten times the rows may cost eleven times the time, and no long call may keep Ctrl-C waiting."""

import signal
import time
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
import pytest

import rbfnet

ONE = {"n_threads": 1}


@lru_cache(2)
def table(n, d=4):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (n, d))
    return X, np.sin(X[:, 0] * X[:, 1]) + 0.1 * rng.normal(size=n)


def fitted(kind, *arguments, classify=False, **options):
    return lambda X, y: kind(*arguments, **options, **ONE).fit(X, y > 0 if classify else y)


def streamed(kind, classify=False):
    def run(X, y):
        net, targets = kind(centers=X[:100], sigma=1, **ONE), y > 0 if classify else y
        net.fit(X[:500], targets[:500])
        for first in range(0, len(X), 500):
            net.partial_fit(X[first : first + 500], targets[first : first + 500])
        return net.model_

    return run


# The usual rows, and the fit.
FITS = {
    "RBFNetwork": (2000, fitted(rbfnet.RBFNetwork)),
    "RBFNetwork, unrefined": (10_000, fitted(rbfnet.RBFNetwork, 100, refine=False)),
    "RBFClassifier": (2000, fitted(rbfnet.RBFClassifier, classify=True)),
    "partial_fit": (50_000, streamed(rbfnet.RBFNetwork)),
    "partial_fit, classes": (20_000, streamed(rbfnet.RBFClassifier, classify=True)),
    "GRNN": (5000, fitted(rbfnet.GRNN)),
    "PNN, clustered": (5000, fitted(rbfnet.PNN, n_centers=100, classify=True)),
    "Shepard": (20_000, fitted(rbfnet.Shepard)),
    "RBFInterpolator": (20_000, lambda X, y: rbfnet.RBFInterpolator(X[:, :2], np.sin(X[:, 0]), **ONE)),
    "RBFInterpolator, local": (20_000, lambda X, y: rbfnet.RBFInterpolator(X, y, 20, **ONE)),
    "RBFInterpolator, local and smoothed": (
        20_000,
        lambda X, y: rbfnet.RBFInterpolator(X, y, 20, "auto", **ONE),
    ),
    "kmeans": (20_000, lambda X, y: rbfnet.kmeans(X, 100, max_iter=20, **ONE)),
    "lstsq": (500_000, lambda X, y: rbfnet.lstsq(X, y, **ONE)),
    "KohonenMap": (10_000, lambda X, y: rbfnet.KohonenMap(**ONE).fit(X)),
    "FTFNetwork": (20_000, fitted(rbfnet.FTFNetwork)),
    "RMLP": (1000, lambda X, y: rbfnet.RMLP(**ONE).fit(X[:, :2], y)),
    "Hopfield": (50, lambda X, y: rbfnet.Hopfield(**ONE).fit(np.tile(X > 0, 1000))),
}
KNOWN_MISSES = {
    "fit Shepard": "a k-d tree costs n log n, and outgrows the caches",
    "fit RBFInterpolator, local": "a k-d tree costs n log n, and outgrows the caches",
    "fit FTFNetwork": "its copy of the table outgrows the caches",
    "fit Hopfield": "its copies of the patterns outgrow the caches",
}
# The fit, and how to query it.
QUERIES = {
    "RBFNetwork": ("RBFNetwork, unrefined", lambda net, X: net.predict(X, return_std=True)),
    "gradient": ("RBFNetwork, unrefined", lambda net, X: net.gradient(X)),
    "RBFClassifier": ("RBFClassifier", lambda net, X: net.predict_proba(X)),
    "GRNN": ("GRNN", lambda net, X: net.predict(X)),
    "PNN": ("PNN, clustered", lambda net, X: net.predict(X)),
    "Shepard": ("Shepard", lambda net, X: net.predict(X)),
    "RBFInterpolator": ("RBFInterpolator, local", lambda f, X: f(X)),
    "KohonenMap": ("KohonenMap", lambda net, X: net.predict(X)),
    "FTFNetwork": ("FTFNetwork", lambda net, X: net.predict(X)),
    "RMLP": ("RMLP", lambda net, X: net.simulate(X[:, :2], np.zeros(3))),
    "Hopfield": ("Hopfield", lambda net, X: net.recall(np.tile(X[::100] > 0, 1000))),
}


def seconds(job):
    """The least of as many runs as fit in a third of a second."""
    times = []
    while sum(times) < 0.3:
        start = time.thread_time()
        job()
        times.append(time.thread_time() - start)
    return min(times)


def assert_scales(name, job, n):
    usual, tenfold = (seconds(partial(job, *table(rows))) for rows in (n, 10 * n))
    print(f"\n{name}: {n:,} rows {1e3 * usual:.2f} ms, ten times as many {tenfold / usual:.1f}x", end=" ")
    if name in KNOWN_MISSES and 11 * usual <= tenfold < 35 * usual:
        pytest.xfail(KNOWN_MISSES[name])
    assert tenfold < 11 * usual


@pytest.mark.parametrize("name", FITS)
def test_fit(name):
    n, fit = FITS[name]
    assert_scales(f"fit {name}", fit, n)


@pytest.mark.parametrize("name", QUERIES)
def test_predict(name):
    source, query = QUERIES[name]
    net = FITS[source][1](*table(1000))
    assert_scales(f"predict {name}", lambda X, _: query(net, X), 10_000)


# The shape of the table, and the call.
LONG_CALLS = {name: ((2_000_000, 4), fit) for name, (_, fit) in FITS.items() if name != "Hopfield"} | {
    "covariance": ((1500, 1000), fitted(rbfnet.RBFNetwork, 3, covariance="local_full", refine=False)),
    "symmetric root": ((1500, 1000), lambda X, y: rbfnet.distances(X[:1], X[:1], X.T @ X, "manhattan")),
    "many features": ((300, 20_000), fitted(rbfnet.RBFNetwork)),
    "dense interpolant": ((8000, 4), lambda X, y: rbfnet.RBFInterpolator(X, y, solver="dense", **ONE)),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_signals_are_handled_within_half_a_second(name):
    shape, call = LONG_CALLS[name]
    data, handled = table(*shape), [time.thread_time()]

    def handle(*_):
        handled.append(time.thread_time())
        if handled[-1] - handled[0] > 2:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise TimeoutError

    before = signal.signal(signal.SIGALRM, handle)
    with suppress(TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        call(*data)
        signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)
    longest = np.diff([*handled, time.thread_time()]).max()
    print(f"\n{name}: at most {longest:.2f} s", end=" ")
    assert longest < 0.5
