"""rbfnet.dask, on the threaded scheduler and on a cluster of two processes."""

import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss

import rbfnet.dask
from rbfnet import RBFClassifier, RBFNetwork
from tests.stream.test_streaming import blobs, given_layer, rmse, wave


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": 4}),  # it would be 1
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def frame(X, npartitions):
    return dd.from_pandas(pd.DataFrame(X, columns=[*"abc"]), npartitions=npartitions)


LAYOUTS = {
    "arrays": lambda X, y: (da.from_array(X, (700, 2)), da.from_array(y, 1100)),
    "one block": lambda X, y: (da.from_array(X, -1), y),
    "empty blocks": lambda X, y: (da.from_array(X, ((0, 1, 0, 4999), 3)), da.from_array(y, 1000)),
    "unknown lengths": lambda X, y: (
        da.from_array(X, 900)[da.ones(5000, chunks=900) > 0],
        da.from_array(y, 850),
    ),
    "frame and series": lambda X, y: (frame(X, 5), dd.from_pandas(pd.Series(y), npartitions=5)),
    "frames of uneven parts": lambda X, y: (frame(X, 2), dd.from_pandas(pd.Series(y), chunksize=3000)),
    "frame and array": lambda X, y: (frame(X, 5), da.from_array(y, 1100)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_fit_equals_one_in_memory(layout):
    X, y = wave(5000)
    lazy_X, lazy_y = LAYOUTS[layout](X, y)
    net = given_layer()
    assert rbfnet.dask.fit(net, lazy_X, lazy_y, sample_size=300) is net
    assert hasattr(net, "feature_names_in_") == layout.startswith("frame")
    lazy = rbfnet.dask.predict(net, lazy_X)
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), given_layer().fit(X, y).predict(X), atol=1e-9)


@pytest.mark.parametrize(
    "params", [{"degree": 1}, {"sigma": 8.0, "ridge": 0}, {"sigma": 8.0, "ridge": 1e-12}]
)
def test_weights_outputs_and_ill_conditioning_and_more_rows_later(params, rng):
    X, y = wave(5000)
    Y, weights = np.c_[y, X[:, 0]], rng.random(5000) * (np.arange(5000) > 1500)
    lazy = (da.from_array(array[:4000], 500) for array in (X, Y, weights))
    net = rbfnet.dask.fit(given_layer(**params), *lazy, sample_size=300)
    net = pickle.loads(pickle.dumps(net)).partial_fit(X[4000:], Y[4000:], weights[4000:])
    np.testing.assert_allclose(net.predict(X), given_layer(**params).fit(X, Y, weights).predict(X), atol=1e-6)


def test_data_that_fits_in_the_sample_gets_the_ordinary_fit():
    X, y = wave(400)
    net = rbfnet.dask.fit(RBFNetwork(), da.from_array(X, 90), da.from_array(y, 90))
    np.testing.assert_array_equal(net.predict(X), RBFNetwork().fit(X, y).predict(X))


def test_rows_sorted_by_target_do_as_well_as_shuffled_ones():
    (X, y), test = wave(30_000), wave(5000, seed=1)
    order = np.argsort(y)
    net = rbfnet.dask.fit(
        RBFNetwork(), da.from_array(X[order], 2000), da.from_array(y[order], 2000), sample_size=4000
    )
    assert rmse(net, *test) < 1.05 * rmse(RBFNetwork().fit(X[:4000], y[:4000]), *test)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_rows_sorted_by_class_do_as_well_and_a_rare_class_is_seen(class_weight):
    (X, y), (queries, truth) = blobs(30_000, 3), blobs(5000, 3, seed=1)
    X[:5], y[:5] = 9 + X[:5] / 10, 3
    order, names = np.argsort(y), np.array([*"abcd"])
    lazy_X, lazy_y = da.from_array(X[order], 2000), da.from_array(names[y[order]], 2000)
    net = rbfnet.dask.fit(RBFClassifier(12, class_weight=class_weight), lazy_X, lazy_y, sample_size=2000)
    whole = RBFClassifier(12, class_weight=class_weight).fit(X, y)
    losses = [log_loss(truth, each.predict_proba(queries), labels=range(4)) for each in (net, whole)]
    assert losses[0] < losses[1] + 0.02
    assert net.class_weight == class_weight
    assert list(rbfnet.dask.predict(net, da.from_array(X[:5], 2)).compute()) == ["d"] * 5
    assert rbfnet.dask.predict(net, lazy_X, "predict_proba").shape == (30_000, 4)


def test_bad_input_names_its_partition_and_leaves_the_old_fit():
    X, y = wave(1000)
    net = given_layer().fit(pd.DataFrame(X, columns=[*"cba"]), y)
    model, X[640, 1] = net.model_, np.nan
    with pytest.raises(ValueError, match=r"in partition 3: X must be finite, but has NaN in row 40"):
        rbfnet.dask.fit(net, da.from_array(X, 200), y)
    with pytest.raises(ValueError, match="a row for each of the 1000 rows"):
        rbfnet.dask.fit(net, da.from_array(X, 200), y[1:])
    with pytest.raises(ValueError, match="y must have no masked"):
        rbfnet.dask.fit(net, da.from_array(X, 200), np.ma.masked_greater(y, 0))
    with pytest.raises(TypeError, match="must be a Dask array or data frame"):
        rbfnet.dask.fit(net, X, y)
    with pytest.raises(ValueError, match="same order"):
        rbfnet.dask.predict(net, frame(X, 2))
    assert net.model_ is model


def test_a_class_of_no_weight_keeps_its_column():
    X, y = blobs(2000, 3)
    lazy_X, lazy_y = (da.from_array(each[np.argsort(y)], 500) for each in (X, y))
    for net, weights in [(RBFClassifier(4), lazy_y > 0), (RBFClassifier(4, class_weight={0: 0}), None)]:
        assert rbfnet.dask.fit(net, lazy_X, lazy_y, weights, sample_size=200).classes_.tolist() == [0, 1, 2]
        assert net.predict_proba(X)[:, 0].mean() < 0.01 and net.score(X[y > 0], y[y > 0]) > 0.9


def keyed_table():
    X, y = wave(2000)
    return pd.DataFrame(X, columns=[*"abc"]).assign(y=y, w=1 + y**2, key=np.arange(2000) * 7 % 40, idle=0.0)


REORDERINGS = {
    "shuffle": lambda frame, _: frame.shuffle("key"),
    "set_index": lambda frame, _: frame.set_index("key"),
    "sort_values": lambda frame, _: frame.sort_values("key"),
    "merge": lambda frame, _: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(40)}), 4), on="key", broadcast=False
    ),
    "parquet": lambda frame, folder: frame.to_parquet(folder) or dd.read_parquet(folder),
}


@pytest.mark.parametrize("scheduler", ["sync", "processes"])
@pytest.mark.parametrize("step", REORDERINGS)
def test_columns_of_one_frame_stay_paired(step, scheduler, cluster, tmp_path):
    table = keyed_table()
    expected = given_layer().fit(table[[*"abc"]], table.y, table.w).predict(table[[*"abc"]])
    with dask.config.set(scheduler=cluster if scheduler == "processes" else scheduler):
        lazy = REORDERINGS[step](dd.from_pandas(table, 6), tmp_path)
        net = rbfnet.dask.fit(given_layer(), lazy[[*"abc"]] * 1, lazy.y, lazy.w, sample_size=300)
    np.testing.assert_allclose(net.predict(table[[*"abc"]]), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["disk", "p2p"])
def test_parts_that_are_shuffled_apart_are_refused(method):
    lazy = dd.from_pandas(keyed_table(), 6).shuffle("key", shuffle_method=method)
    for X, y in (lazy[[*"abc"]].values, lazy.y.values), (lazy[[*"abc"]], np.zeros(2000)):
        with pytest.raises(ValueError, match="must come from one shuffle"):
            rbfnet.dask.fit(given_layer(), X, y)


def test_workers_tell_two_fits_apart(cluster):
    X, y = wave(200)
    first, second = (given_layer().fit(X, y + shift) for shift in (0, 100))
    lazy = [
        da.from_array(X, 100).map_blocks(net.predict, drop_axis=1, dtype=float) for net in (first, second)
    ]
    assert (lazy[1] - lazy[0]).mean().compute(scheduler=cluster) == pytest.approx(100)


def test_predict_computes_nothing_until_asked_and_keeps_float32():
    def explode(block):
        raise RuntimeError("computed")

    X = da.zeros((10, 3), chunks=4, dtype="f4").map_blocks(explode, meta=np.empty((0, 0), "f4"))
    lazy = rbfnet.dask.predict(given_layer().fit(*wave(50)).model_, X)
    assert (lazy.chunks, lazy.dtype) == (((4, 4, 2),), np.float32)
    with pytest.raises(RuntimeError, match="computed"):
        lazy.compute()


def test_workers_start_no_threads_of_their_own(cluster):
    def count_threads():
        import threading

        return len(os.listdir("/proc/self/task")) - threading.active_count()

    X = da.random.default_rng(0).normal(size=(200_000, 3), chunks=(50_000, 3))
    limits = cluster.run(lambda: rbfnet.info()["n_threads"])
    assert set(limits.values()) == {min(rbfnet.info()["n_threads"], 4)}
    before = cluster.run(count_threads)
    with cluster.as_current():
        net = rbfnet.dask.fit(given_layer(), X, X[:, 0], sample_size=500)
        assert rbfnet.dask.predict(net, X).std().compute() > 0.5
    assert cluster.run(count_threads) == before


def test_a_worker_lost_midway_changes_no_bit(cluster, tmp_path):
    def read(block, block_id):
        # The second reading of a block is the pass that sums.
        if block_id[0] == 5:
            with open(tmp_path / "readings", "a") as readings:
                readings.write("x")
            if (tmp_path / "readings").read_text() == "xx":
                os._exit(1)
        return block

    X, y = wave(8000)
    lazy_X, lazy_y = da.from_array(X, 800), da.from_array(y, 800)
    expected = rbfnet.dask.fit(RBFNetwork(10), lazy_X, lazy_y, sample_size=500)
    with cluster.as_current():
        net = rbfnet.dask.fit(RBFNetwork(10), lazy_X.map_blocks(read, meta=X[:0]), lazy_y, sample_size=500)
    assert (tmp_path / "readings").read_text().startswith("xxx")
    np.testing.assert_array_equal(net.predict(X), expected.predict(X))
