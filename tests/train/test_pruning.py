"""A default fit keeps no more units or axes than its accuracy needs."""

import pickle

import numpy as np

from rbfnet import RBFClassifier
from tests.fitting import assert_rebuilds, fit, rmse


def trained_size(net):
    history = net.report_["history"]
    return history["trials"][history["chosen"]]["n_centers"]


def with_gaps(rng, n, d=12):
    """Missing cells make it a mixed table, whose network is the mean of five."""
    X = rng.normal(size=(n, d))
    signal = np.tanh(X[:, 0]) * X[:, 1] + X[:, 2]
    X[rng.random(n) < 0.05, -1] = np.nan
    return X, signal


def test_the_members_of_a_noisy_table_shrink_at_no_cost(rng):
    X, signal = with_gaps(rng, 9000)
    net = fit(X[:6000], signal[:6000] + rng.normal(size=6000))
    assert net.report_["model"] == "network"
    assert net.report_["n_centers"] < 4.5 * trained_size(net)
    assert rmse(net, X[6000:], signal[6000:]) < 0.17


def test_a_pruned_classifier_keeps_its_probabilities(rng):
    X, signal = with_gaps(rng, 9000)
    chances = 1 / (1 + np.exp(-2 * signal))
    net = RBFClassifier(n_threads=1).fit(X[:6000], rng.random(6000) < chances[:6000])
    assert net.report_["n_centers"] < 3 * trained_size(net)
    assert np.abs(net.predict_proba(X[6000:])[:, 1] - chances[6000:]).mean() < 0.05


def test_a_dear_network_loses_the_axes_that_it_hardly_uses(rng):
    X = with_gaps(rng, 7000, 22)[0]
    signal = np.sin(2 * X[:, 0]) * np.sin(2 * X[:, 1]) + X[:, 2]
    net = fit(X[:6000], signal[:6000] + 0.3 * rng.normal(size=6000), n_threads=2)
    d = net.model_.encoder.n_coordinates
    assert np.linalg.matrix_rank(net.model_.inv_cov.reshape(-1, d), tol=1e-9) <= 2 * d / 3
    assert rmse(net, X[6000:], signal[6000:]) < 0.12
    assert_rebuilds(net, X[:100])


def test_a_clean_output_keeps_its_units_beside_a_noisy_one(rng):
    X = rng.uniform(-2, 2, (4000, 3))
    clean = np.sin(2 * X[:, 0]) * np.cos(X[:, 1] * X[:, 2])
    net = fit(X[:3000], np.c_[clean, X[:, 0] + rng.normal(size=4000)][:3000])
    assert np.std(net.predict(X[3000:])[:, 0] - clean[3000:]) < 0.016


def test_a_process_on_a_sample_of_crowded_rows_pickles_no_others(rng):
    X = np.repeat(rng.normal(size=(80, 2)), 30, axis=0) + 1e-4 * rng.normal(size=(2400, 2))
    net = fit(X, np.sin(X).sum(axis=1), warp=False)
    assert net.report_["model"] == "process"
    data, centers = pickle.dumps(net), {row.tobytes() for row in net.centers_}
    others = [row.tobytes() for row in X if row.tobytes() not in centers]
    assert len(others) == 400 and not any(row in data for row in others[:20])
    assert (
        pickle.loads(data).partial_fit(X[:50], np.sin(X[:50]).sum(axis=1)).score(X, np.sin(X).sum(axis=1))
        > 0.99
    )


def test_an_exact_output_does_not_prune_the_others(rng):
    X = with_gaps(rng, 3500, 4)[0]
    Y = np.c_[np.sin(3 * X[:, 0]) * np.sin(2 * X[:, 1]), 2 * X[:, 2] + 1, np.ones(3500)]
    net = fit(X[:2500], Y[:2500], degree=1)
    assert np.median(np.abs(net.predict(X[2500:]) - Y[2500:]), axis=0).max() < 0.01
