"""The default fit on generated data that defeats a plain recipe."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification, make_moons
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rbfnet import RBFClassifier, RBFNetwork


def smooth(X):
    return np.sin(X[:, 0]) + np.tanh(X[:, 1]) * np.cos(X[:, 2])


def friedman(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def held_out_rmse(X, y, n_train, **options):
    net = RBFNetwork(**options).fit(X[:n_train], y[:n_train])
    return np.sqrt(np.mean((net.predict(X[n_train:]) - y[n_train:]) ** 2))


@pytest.mark.parametrize("law", ["standard_cauchy", "lognormal"])
def test_heavy_tailed_columns(rng, law):
    X = getattr(rng, law)(size=(4000, 4))
    y = np.tanh(X[:, 0]) + np.tanh(X[:, 1]) * np.tanh(X[:, 2]) + 0.1 * rng.normal(size=4000)
    assert held_out_rmse(X, y, 2000) < 0.4 * y.std()


def test_one_wild_cell_costs_nothing(rng):
    X = rng.normal(size=(3000, 4))
    y = smooth(X) + 0.1 * rng.normal(size=3000)
    X[5, 0] = 1e6
    assert held_out_rmse(X, y, 1000) < 0.125


def test_ten_rows_of_a_linear_target(rng):
    errors = []
    for _ in range(20):
        X = rng.normal(size=(510, 3))
        errors.append(held_out_rmse(X, X @ [1, -1, 0.5] + 0.1 * rng.normal(size=510), 10))
    assert np.mean(errors) < 0.15


def test_95_of_100_features_irrelevant(rng):
    X = rng.random((6000, 100))
    assert held_out_rmse(X, friedman(X) + rng.normal(size=6000), 3000) < 1.1


def test_fifty_one_hot_levels(rng):
    X, level = rng.normal(size=(4000, 3)), rng.integers(50, size=4000)
    y = smooth(X) + 0.5 * rng.normal(size=50)[level] + 0.1 * rng.normal(size=4000)
    assert held_out_rmse(np.column_stack([X, np.eye(50)[level]]), y, 2000) < 0.14


def test_an_exactly_linear_target_far_outside(rng):
    X = rng.normal(size=(1500, 5))
    X[500:] *= 10
    assert held_out_rmse(X, X @ rng.normal(size=5) + 3, 500) < 5e-8


@pytest.mark.parametrize("refine", [False, True])
def test_a_target_finer_than_small_networks(rng, refine):
    X = rng.random((4000, 1))
    assert held_out_rmse(X, np.sin(200 * X[:, 0]), 3000, refine=refine) < 4e-5


def test_a_smooth_target_without_noise_is_polished(rng):
    X = rng.random((3000, 6))
    y = friedman(X)
    assert held_out_rmse(X, y, 1000) < 1e-3 * y.std()


def test_the_size_follows_the_need(rng):
    X = rng.normal(size=(2000, 2))
    noise = 0.1 * rng.normal(size=2000)
    bump = RBFNetwork().fit(X, np.exp(-(X**2).sum(axis=1)) + noise)
    ripples = RBFNetwork().fit(X, np.sin(5 * X[:, 0]) * np.sin(5 * X[:, 1]) + noise)
    assert len(bump.centers_) <= 24
    assert len(ripples.centers_) >= 96


def test_the_learned_metric_finds_a_hidden_direction(rng):
    X, direction = rng.normal(size=(2000, 8)), rng.normal(size=8)
    direction /= np.linalg.norm(direction)
    net = RBFNetwork(covariance="full").fit(X, np.sin(3 * X @ direction) + 0.05 * rng.normal(size=2000))
    assert abs(np.linalg.eigh(net.inv_cov_)[1][:, -1] @ direction) > 0.99


def test_hundreds_of_features_near_a_subspace(rng):
    hidden = rng.normal(size=(2500, 4))
    X = hidden @ rng.normal(size=(4, 784)) + 0.5 * rng.normal(size=(2500, 784))
    y = smooth(hidden) + 0.1 * rng.normal(size=2500)
    net = RBFNetwork(48, covariance="full").fit(X[:1500], y[:1500])
    assert np.linalg.matrix_rank(net.inv_cov_, hermitian=True) <= 32
    assert np.sqrt(np.mean((net.predict(X[1500:]) - y[1500:]) ** 2)) < 0.25 * y.std()


def test_more_rows_than_the_search_looks_at(rng):
    X = rng.normal(size=(210_000, 3))
    y = smooth(X) + 0.1 * rng.normal(size=len(X))
    order = np.r_[np.argsort(y[:200_000]), 200_000:210_000]
    assert held_out_rmse(X[order], y[order], 200_000, n_centers=48) < 0.105


def test_classes_of_1_to_200(rng):
    y = rng.random(40_000) < 1 / 201
    X = rng.normal(size=(40_000, 5))
    X[y, :2] = 0.5 * X[y, :2] + 1.7
    scores = RBFClassifier().fit(X[:10_000], y[:10_000]).decision_function(X[10_000:])
    assert roc_auc_score(y[10_000:], scores) > 0.97


def test_rows_sorted_by_class():
    X, y = make_classification(6000, 10, n_informative=6, n_classes=4, random_state=0)
    order = np.argsort(y[:2000], kind="stable")
    shuffled = RBFClassifier().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    assert RBFClassifier().fit(X[order], y[order]).score(X[2000:], y[2000:]) > shuffled - 0.01


@pytest.mark.parametrize(
    "data",
    [
        lambda: make_moons(6000, noise=0.3, random_state=0),
        lambda: make_classification(6000, 12, n_informative=6, n_classes=3, flip_y=0.05, random_state=0),
    ],
)
def test_log_loss_is_no_worse_than_a_platt_scaled_svm(data):
    X, y = data()
    rival = CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC()), ensemble=False)
    ours, theirs = (
        model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]) for model in (RBFClassifier(), rival)
    )
    assert log_loss(y[1500:], ours) <= log_loss(y[1500:], theirs)


@pytest.mark.parametrize("noise", ["normal", "heavy", "uneven"])
@pytest.mark.parametrize("options", [{}, {"refine": False, "n_centers": 96}, {"sigma": 1.5, "ridge": 0.01}])
def test_intervals_cover_95_percent(rng, noise, options):
    X = rng.normal(size=(8000, 3))
    errors = rng.standard_t(3, 8000) if noise == "heavy" else rng.normal(size=8000)
    y = smooth(X) + 0.2 * errors * (0.3 + abs(X[:, 0]) if noise == "uneven" else 1)
    given = {"centers": X[:100]} if "ridge" in options else {}
    mean, spread = RBFNetwork(**options, **given).fit(X[:2000], y[:2000]).predict(X[2000:], return_std=True)
    assert 0.92 < np.mean(abs(y[2000:] - mean) < 1.96 * spread) < 0.98


def test_the_spread_grows_away_from_the_data(rng):
    X = np.r_[rng.uniform(-4, -2, 300), rng.uniform(2, 4, 300)][:, None]
    y = np.column_stack([np.sin(2 * X[:, 0]), 100 * np.cos(X[:, 0])]) + [0.05, 1] * rng.normal(size=(600, 2))
    net = RBFNetwork().fit(X, y)
    inside, gap = net.predict([[3.0], [0.0]], return_std=True)[1]
    np.testing.assert_allclose(inside, [0.05, 1], rtol=0.2)
    assert (gap > 1.2 * inside).all()
    assert (abs(net.predict([[0.0]])[0] - [0, 100]) < 3 * gap).all()
    outwards = net.predict(np.geomspace(4, 1e4, 50)[:, None], return_std=True)[1]
    assert (np.diff(outwards[:4], axis=0) > 0).all()
    assert (outwards[-1] > 0.8 * y.std(axis=0)).all()
