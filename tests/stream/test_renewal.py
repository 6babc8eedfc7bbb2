"""Streams whose first rows say little about the rest, against one fit of a fair sample."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import rbfnet
from rbfnet import RBFClassifier, RBFNetwork
from rbfnet._stream import renewal
from rbfnet._stream.block import Block
from rbfnet._stream.reservoir import Reservoir
from tests.stream.test_streaming import blobs, rmse, stream, wave

QUICK = {"n_centers": 32}


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that a stream of some thousand rows outgrows it."""
    monkeypatch.setattr(renewal, "_SAMPLE_ROWS", 2000)


@settings(max_examples=20)
@given(cuts=st.lists(st.integers(1, 2999), max_size=90, unique=True).map(sorted))
def test_the_sample_is_fair_however_the_rows_are_cut(cuts):
    rows, samples = Block(np.arange(3000.0)[:, None], np.arange(3000) // 2990, None), []
    for each in cuts, []:
        reservoir = Reservoir(300, by_class=True)
        for part in np.split(np.arange(3000), each):
            reservoir = reservoir.with_block(rows.select(part))
        samples.append(reservoir.flushed().merged)
    np.testing.assert_array_equal(samples[0].rows, samples[1].rows)
    block = samples[0].as_block()
    assert np.ptp(np.histogram(block.rows[block.targets == 0], 10)[0]) <= 4
    assert np.bincount(block.targets, block.weights) * samples[0].thinning() == pytest.approx([2990, 10])


@pytest.mark.filterwarnings("ignore:.*distinct rows")
@pytest.mark.parametrize("through", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_single_rows_are_as_good_as_one_block(through):
    (X, y), test = wave(1200), wave(3000, seed=1)
    net = through(stream(RBFNetwork(**QUICK), X[:3], y[:3], [1, 2]))
    stream(net, X[3:], y[3:], range(1, 1197))
    assert rmse(net, *test) < 1.25 * rmse(RBFNetwork(**QUICK).fit(X, y), *test)


@pytest.mark.parametrize("column", [0, 1])
def test_rows_sorted_by_a_feature(column):
    (X, y), test = wave(12_000), wave(3000, seed=1)
    order = np.argsort(X[:, column])
    net = stream(RBFNetwork(**QUICK), X[order], np.c_[y, -y][order], range(500, 12_000, 500))
    error = np.sqrt(np.mean((net.predict(test[0])[:, 0] - test[1]) ** 2))
    assert error < 1.3 * rmse(RBFNetwork(**QUICK).fit(X[:2000], y[:2000]), *test)


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_a_column_that_is_constant_at_first(rng, start):
    X, y = wave(9000)
    X[:, 2] = (rng.random(9000) < 0.03) & (np.arange(9000) >= 3000)
    y, flagged = y + 5 * X[:, 2], X[:, 2] == 1
    net = stream(getattr(RBFNetwork(**QUICK), start)(X[:3000], y[:3000]), X[3000:], y[3000:], [3000])
    assert rmse(net, X[flagged], y[flagged]) < 1  # 5 if it is ignored


@pytest.mark.parametrize("n_fair", [0, 600])
@pytest.mark.parametrize("is_layer_given", [False, True])
def test_rows_sorted_by_class(n_fair, is_layer_given):
    (X, y), (queries, truth) = blobs(12_000, 4), blobs(4000, 4, seed=1)
    params = {"centers": X[:20], "sigma": 1.5} if is_layer_given else QUICK
    order = np.r_[:n_fair, n_fair + np.argsort(y[n_fair:])]
    net = stream(RBFClassifier(**params), X[order], y[order], range(600, 12_000, 600), classes=range(4))
    whole = RBFClassifier(**params).fit(X, y)
    assert log_loss(truth, net.predict_proba(queries)) < 1.1 * log_loss(truth, whole.predict_proba(queries))
    if is_layer_given:
        np.testing.assert_array_equal(net.centers_, X[:20])


def test_the_sample_is_bounded_and_is_never_written(tmp_path):
    X, y = wave(6000)
    net = stream(RBFNetwork(**QUICK), X, y, range(100, 6000, 100))
    reservoir = net._renewal_.reservoir
    assert len(reservoir.merged.rows) == 2000 and len(reservoir.waiting) < 64
    net.save(tmp_path / "net.rbf")
    for written in pickle.dumps(net), (tmp_path / "net.rbf").read_bytes():
        assert sum(row.tobytes() in written for row in X) <= len(net.centers_)
    np.testing.assert_array_equal(rbfnet.load(tmp_path / "net.rbf").predict(X), net.predict(X))


def test_named_targets_keep_their_order():

    X, y = wave(100)
    targets = pd.DataFrame({"u": y, "v": -y})
    with pytest.raises(ValueError, match="in that order"):
        RBFNetwork(5, refine=False).partial_fit(X, targets).partial_fit(X, targets[["v", "u"]])
