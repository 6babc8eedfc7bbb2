"""Rows that come in blocks or through Dask, against the same fit in memory."""

import time

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import rbfnet.dask

N_FEATURES, N_CENTERS, N_ROWS = 6, 256, 2_000_000
N_THREADS = rbfnet.info()["n_threads"]


def block(n_rows, seed):
    X = np.random.default_rng(seed).uniform(-2, 2, (n_rows, N_FEATURES))
    return X, X[:, 0] * X[:, 1]


def network():
    return rbfnet.RBFNetwork(centers=block(N_CENTERS, 0)[0], sigma=1.5, ridge=1e-2)


def resident_megabytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * 4096 / 1e6


def seconds_of(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


@pytest.fixture(scope="module")
def rows():
    return block(N_ROWS, 1)


@pytest.fixture(scope="module")
def in_memory(rows):
    """The fit, and its seconds a row."""
    net = network()
    return net, min(seconds_of(lambda: net.fit(*rows)) for _ in range(2)) / N_ROWS


@pytest.fixture
def report(in_memory, capsys, request):
    def say(seconds, n_rows, remark=""):
        with capsys.disabled():
            share = in_memory[1] * n_rows / seconds
            print(f"\n{request.node.name}: {n_rows / seconds:.3g} rows/s, {share:.0%} of memory's {remark}")

    return say


@pytest.mark.parametrize("size", [100, 1000, 10_000, 250_000])
def test_blocks(size, rows, in_memory, report):
    (X, y), net = rows, network()
    starts = range(0, N_ROWS, size)
    report(
        seconds_of(lambda: [net.partial_fit(X[i : i + size], y[i : i + size]) for i in starts][-1].model_),
        N_ROWS,
    )
    np.testing.assert_allclose(net.predict(X[:999]), in_memory[0].predict(X[:999]), atol=1e-8)


def test_a_hundred_million_rows(in_memory, report):
    net, seconds, resident = network(), 0.0, []
    for seed in range(1000):
        X, y = block(100_000, seed)
        seconds += seconds_of(lambda X=X, y=y: net.partial_fit(X, y))
        resident.append(resident_megabytes())
    seconds += seconds_of(lambda: net.model_)
    report(seconds, 10**8, f"; {resident[9]:.0f} MB resident after 10⁶ rows, {max(resident):.0f} MB at most")
    assert net.score(X, y) == pytest.approx(in_memory[0].score(X, y), abs=1e-3)


def test_dask_threads(rows, in_memory, report):
    lazy, net = [da.from_array(array, 250_000, name=False) for array in rows], network()
    report(seconds_of(lambda: rbfnet.dask.fit(net, *lazy)), N_ROWS)
    np.testing.assert_allclose(net.predict(rows[0][:999]), in_memory[0].predict(rows[0][:999]), atol=1e-8)


def test_dask_processes(in_memory, report):
    n_rows, net = 4 * N_ROWS, network()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=N_THREADS, **options) as cluster, Client(cluster):
        X = da.random.default_rng(0).uniform(-2, 2, (n_rows, N_FEATURES), chunks=(500_000, -1))
        rbfnet.dask.fit(net, X[:1_000_000], X[:1_000_000, 0])  # the workers import
        report(seconds_of(lambda: rbfnet.dask.fit(net, X, X[:, 0] * X[:, 1])), n_rows)
    assert net.score(*block(9999, 2)) == pytest.approx(in_memory[0].score(*block(9999, 2)), abs=1e-3)
