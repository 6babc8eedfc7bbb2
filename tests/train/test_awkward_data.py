"""Default fits on rows that are skewed, tracked, repeated or few."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbfnet import GRNN, PNN, RBFClassifier, RBFNetwork
from tests.fitting import assert_rebuilds, fit, rmse


def log_loss(classifier, X, labels):
    return -np.log(classifier.predict_proba(X)[np.arange(len(X)), labels].clip(1e-15)).mean()


def noisy_labels(rng, X):
    return (rng.random(len(X)) < 1 / (1 + np.exp(-2 * np.sin(2 * X[:, 0]) - X[:, 1]))).astype(int)


@pytest.mark.parametrize("options", [{}, {"n_centers": 16}], ids=str)
@settings(max_examples=4, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_a_skewed_feature_is_followed_into_its_tail(options, seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 1.5, (2200, 1))
    y = np.log1p(X[:, 0]) + 0.3 * rng.normal(size=2200)
    net = fit(X[:200], y[:200], **options)
    assert rmse(net, X[200:], y[200:]) < 0.45
    assert_rebuilds(net, X)


def test_a_far_code_does_not_erase_its_feature(rng):
    X = rng.normal(size=(3400, 2))
    y = np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] + 0.1 * rng.normal(size=3400)
    X[:2400:10, 0] = -999
    net = fit(X[:2400], y[:2400])
    assert rmse(net, X[2400:], y[2400:]) < 0.15
    assert net.centers_[:, 0].min() < -100  # in raw units
    with pytest.raises(AttributeError, match=r"model_\.encoder.*warp=False"):
        _ = net.sigma_


@pytest.mark.parametrize(
    "options",
    [{"warp": False}, {"refine": False}, {"covariance": "diagonal"}, {"centers": "random"}],
    ids=str,
)
def test_options_that_rule_out_warps(rng, options):
    X = rng.lognormal(0, 2, (80, 2))
    net = fit(X, np.log(X).sum(axis=1), **options)
    assert net.model_.encoder.is_identity and net.model_.basis == "gaussian" and net.sigma_ is not None
    assert_rebuilds(net, X)


@pytest.mark.parametrize("n", [300, 2400])
def test_a_step_stays_bounded(rng, n):
    X = rng.uniform(-1, 1, (n + 3000, 2))
    assert np.abs(fit(X[:n], 1.0 * (X[:n, 0] > 0)).predict(X[n:]) - 0.5).max() < 1.2


@pytest.mark.parametrize("n_each", [40, 250])
def test_the_fit_and_its_band_hold_between_tracks(rng, n_each):
    def cone(X):
        return np.linalg.norm(X - [0.3, 0.6, 0.4], axis=1) + 0.1 * np.abs(np.sin(9 * X[:, 0]))

    ends = rng.random((2, 10, 1, 3))
    ends[..., 2] = [[[0]], [[1]]]
    X = (ends[0] + np.linspace(0, 1, n_each)[:, None] * (ends[1] - ends[0])).reshape(-1, 3)
    queries = rng.uniform(0.2, 0.8, (1000, 3))
    mean, spread = fit(X, cone(X)).predict(queries, return_std=True)
    assert np.sqrt(np.mean((mean - cone(queries)) ** 2)) < 0.6 * cone(queries).std()
    assert np.mean(np.abs(mean - cone(queries)) < 1.96 * spread) > 0.75


@pytest.mark.parametrize("n_each", [40, 250])
def test_the_band_beside_tracks_is_not_that_along_them(n_each):
    covered = []
    for rng in map(np.random.default_rng, range(4)):
        ends, slopes = rng.random((2, 12, 1, 3)), 5 * rng.normal(size=(3, 4))
        ends[..., 2] = [[[0]], [[1]]]
        X = (ends[0] + np.linspace(0, 1, n_each)[:, None] * (ends[1] - ends[0])).reshape(-1, 3)
        queries = rng.uniform(0.2, 0.8, (500, 3))
        y, truth = (np.tanh((rows - 0.5) @ slopes).sum(axis=1) for rows in (X, queries))
        mean, spread = fit(X, y).predict(queries, return_std=True)
        covered.append(np.mean(np.abs(mean - truth) < 1.96 * spread))
    assert np.mean(covered) > 0.75


@pytest.mark.parametrize(("n", "jitter"), [(60, 0), (60, 1e-3), (600, 1e-3)])
def test_readings_of_one_specimen_do_not_validate_each_other(rng, n, jitter):
    Z = rng.normal(size=(n + 1000, 3))
    y = np.sin(Z[:, 0]) + 0.5 * rng.normal(size=len(Z))
    X = Z[:n].repeat(4, axis=0) + jitter * rng.normal(size=(4 * n, 3))
    net = fit(X, y[:n].repeat(4) + 0.02 * rng.normal(size=4 * n))
    error = rmse(net, Z[n:], y[n:])
    assert error < 0.68 and net.report_["validation_error"] > 0.7 * error


@pytest.mark.parametrize("kind", [RBFClassifier, PNN])
def test_nor_do_they_make_a_classifier_sure(rng, kind):
    Z = rng.normal(size=(2200, 4))
    labels, X = noisy_labels(rng, Z), Z[:200].repeat(4, axis=0) + 0.005 * rng.normal(size=(800, 4))
    assert log_loss(kind().fit(X, labels[:200].repeat(4)), Z[200:], labels[200:]) < np.log(2)


def test_places_on_a_lattice_are_learned_one_by_one(rng):
    X, table = 1.0 * rng.integers(0, 9, (400, 2)), rng.normal(size=(9, 9))
    truth = table[*X.T.astype(int)]
    assert rmse(fit(X, truth + 0.01 * rng.normal(size=400)), X, truth) < 0.02


def test_pnn_warps_skewed_features(rng):
    Z = rng.normal(size=(3000, 3))
    X, labels = np.exp(2 * Z), noisy_labels(rng, Z)
    warped, plain = (PNN(warp=warp).fit(X[:1000], labels[:1000]) for warp in ("auto", False))
    assert log_loss(warped, X[1000:], labels[1000:]) < min(0.62, log_loss(plain, X[1000:], labels[1000:]))


def test_grnn_finds_an_evenly_sampled_cycle():
    X = np.arange(30.0)[:, None]
    assert GRNN().fit(X, np.cos(0.9 * X[:, 0])).score(X, np.cos(0.9 * X[:, 0])) > 0.9


@pytest.mark.parametrize("options", [{}, {"n_centers": 40}, {"refine": False}], ids=str)
def test_no_ridge_on_exact_data(rng, options):
    X = rng.random((1070, 6))
    y = (1 + X[:, 0]) ** 2 / (2 + X[:, 3] - X[:, 5])
    assert fit(X[:70], y[:70], ridge=0, **options).score(X[70:], y[70:]) > 0.95


@pytest.mark.parametrize(("n", "limit"), [(250, 1e-3), (2400, 5e-3)])
def test_a_noisy_output_does_not_spoil_a_clean_one(rng, n, limit):
    X = rng.random((n + 500, 2))
    clean = np.sin(7 * X[:, 0]) * np.cos(6 * X[:, 1])
    net = fit(X[:n], np.c_[X[:n, 0] + 0.3 * rng.normal(size=n), clean[:n]])
    mean, spread = net.predict(X[n:], return_std=True)
    assert np.median(np.abs(mean[:, 1] - clean[n:])) < limit and np.std(mean[:, 0] - X[n:, 0]) < 0.15
    assert np.median(spread[:, 1]) < 5 * limit < 0.25 < np.median(spread[:, 0])


def test_one_row_for_each_class():
    X = np.arange(5.0)[:, None]
    assert RBFClassifier().fit(X, list("abcde")).predict(X).tolist() == list("abcde")


def test_the_cheapest_adequate_model_is_chosen(rng):
    X = rng.normal(size=(80, 2))
    targets = np.full(80, 3.0), X @ [1, 2], np.sin(X[:, 0]) * X[:, 1]
    assert [RBFNetwork().fit(X, y).report_["model"] for y in targets] == ["mean", "linear", "process"]
