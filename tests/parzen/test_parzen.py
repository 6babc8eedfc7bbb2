"""GRNN and PNN, against sums written out in NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import rbfnet
from rbfnet import GRNN, PNN


def shares(queries, centers, sigma, counts=1.0, skip_own=False):
    squares = (((queries[:, None] - centers) / sigma) ** 2).sum(axis=2)
    if skip_own:
        np.fill_diagonal(squares, np.inf)
    kernel = counts * np.exp(-0.5 * (squares - squares.min(axis=1, keepdims=True)))
    return kernel / kernel.sum(axis=1, keepdims=True)


def left_out_error(X, y, sigma, weights=None):
    predicted = shares(X, X, sigma, 1.0 if weights is None else weights, skip_own=True) @ y
    return np.average(((predicted - y) ** 2).reshape(len(y), -1).sum(axis=1), weights=weights)


def rmse(net, X, truth):
    return np.sqrt(np.mean((net.predict(X) - truth) ** 2))


@pytest.fixture
def waves(rng):
    X = rng.uniform(-2, 2, (300, 2))
    return X, np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + 0.1 * rng.normal(size=300)


@pytest.mark.kernel
@given(st.integers(0, 2**32), st.integers(1, 130), st.integers(1, 6), st.sampled_from([(), (1,), (3,)]))
def test_a_grnn_is_the_weighted_mean_of_the_targets(seed, n, d, outputs):
    rng = np.random.default_rng(seed)
    X, y, queries = rng.normal(size=(n, d)), rng.normal(size=(n, *outputs)), rng.normal(size=(30, d))
    sigma, weights = rng.uniform(0.05, 2, (1, d)), rng.uniform(0.1, 3, n)
    net = GRNN(sigma).fit(X, y, weights)
    expected = shares(queries, X, sigma, weights) @ y
    assert_allclose(net.predict(queries), expected, atol=1e-10, strict=True)
    assert_allclose(
        net.predict(queries.astype(np.float32)), expected.astype(np.float32), atol=1e-3, strict=True
    )


@pytest.mark.kernel
@pytest.mark.parametrize("classes", [["only"], [False, True], ["a", "b", "c"], [-7, 0, 3, 10**12]])
def test_a_pnn_compares_the_sums_of_its_classes(rng, classes):
    X, queries, labels = rng.normal(size=(200, 3)), rng.normal(size=(50, 3)), rng.choice(classes, 200)
    net = PNN(0.4).fit(X, labels)
    expected = shares(queries, X, 0.4) @ (labels[:, None] == classes)
    assert net.classes_.tolist() == classes
    assert net.sigma_ == 0.4
    assert_allclose(net.predict_proba(queries), expected, atol=1e-12)
    assert_array_equal(net.predict(queries), np.take(classes, expected.argmax(axis=1)))


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_far_away_the_nearest_unit_answers(dtype):
    X, queries = np.arange(5.0)[:, None], np.array([[-100], [104]], dtype)
    assert_allclose(GRNN(0.1).fit(X, [3, 1, 4, 1, 5]).predict(queries), [3, 5], rtol=1e-6)
    assert_allclose(PNN(0.1).fit(X, [*"abbbc"]).predict_proba(queries), [[1, 0, 0], [0, 0, 1]], atol=1e-30)


def test_the_gradient_is_that_of_the_predictions(waves):
    net, queries = GRNN().fit(*waves), waves[0][:20] + 0.05
    slopes = [(net.predict(queries + step) - net.predict(queries - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    assert_allclose(net.gradient(queries), np.transpose(slopes), atol=1e-7)


def test_clusters_have_their_rows_mean_and_weight(rng):
    groups = np.repeat([0, 1, 2], [10, 30, 60])
    X = 10.0 * np.c_[groups, groups] + rng.normal(size=(100, 2))
    y, weights = rng.normal(size=100), rng.uniform(1, 2, 100)
    members = (groups == np.arange(3)[:, None]) * weights
    counts = members.sum(axis=1)
    centers, means = members @ X / counts[:, None], members @ y / counts
    net = GRNN(6.0, 3).fit(X, y, weights)
    assert_allclose(np.sort(net.counts_), counts)
    assert_allclose(net.predict(X), shares(X, centers, 6.0, counts) @ means, atol=1e-12)


def test_clusters_keep_classes_apart_and_their_priors(rng):
    labels = np.repeat([0, 1, 2], [300, 100, 1])
    net = PNN(n_centers=13).fit(rng.normal(size=(401, 2)), labels)
    assert_array_equal(net.weights_.sum(axis=0), [9, 3, 1])
    assert_array_equal(net.counts_ @ net.weights_, [300, 100, 1])


def test_more_clusters_than_rows_change_nothing(waves):
    X, y = waves
    assert_allclose(GRNN(0.3, 10**9).fit(X, y).predict(X), GRNN(0.3).fit(X, y).predict(X), atol=1e-12)


@pytest.mark.kernel
@pytest.mark.parametrize(("frequency", "noise"), [(1, 0.5), (3, 0.1), (30, 0.1), (3, 0)])
def test_the_automatic_width_has_the_least_left_out_error(rng, frequency, noise):
    X, weights = rng.uniform(-2, 2, (400, 1)), rng.uniform(0.5, 2, 400)
    y = np.sin(frequency * X[:, 0]) + noise * rng.normal(size=400)
    least = min(left_out_error(X, y, sigma, weights) for sigma in np.geomspace(1e-3, 3, 60))
    assert left_out_error(X, y, GRNN().fit(X, y, weights).sigma_, weights) < 1.01 * least


def test_a_pnn_chooses_by_the_left_out_brier_score(rng):
    X = rng.normal(size=(400, 1))
    labels = np.digitize(np.sin(3 * X[:, 0]) + 0.4 * rng.normal(size=400), [-0.4, 0.4])
    least = min(left_out_error(X, np.eye(3)[labels], sigma) for sigma in np.geomspace(0.01, 1, 40))
    assert left_out_error(X, np.eye(3)[labels], PNN().fit(X, labels).sigma_) < 1.005 * least


def test_a_row_is_taken_out_of_its_cluster_too(rng):
    groups = np.repeat(np.arange(40), 3)
    X = (groups + rng.uniform(-0.05, 0.05, 120))[:, None]
    y = np.sin(groups / 5) + 0.4 * rng.normal(size=120)

    def error(sigma):
        squares = []
        for i in range(120):
            members = (groups == np.arange(40)[:, None]) * (np.arange(120) != i)
            counts = members.sum(axis=1)
            units = shares(X[[i]], members @ X / counts[:, None], sigma, counts)
            squares.append((units @ (members @ y / counts) - y[i]) ** 2)
        return np.mean(squares)

    net = GRNN(n_centers=40).fit(X, y)
    assert_array_equal(net.counts_, 3)
    assert error(net.sigma_) < 1.005 * min(map(error, np.geomspace(0.1, 10, 25)))


@pytest.mark.kernel
def test_each_feature_gets_the_width_that_it_needs(rng):
    X = rng.uniform(-2, 2, (400, 4))
    y = np.sin(3 * X[:, 0]) + 0.3 * X[:, 1] + 0.1 * rng.normal(size=400)
    best = minimize(lambda logs: left_out_error(X, y, np.exp(logs)), np.full(4, -0.5), tol=1e-4)
    assert left_out_error(X, y, GRNN().fit(X, y).sigma_) < 1.1 * best.fun


@pytest.mark.parametrize("n_centers", [None, 60])
def test_copies_of_rows_leave_the_widths_alone(waves, n_centers):
    X, y = waves
    once, thrice = GRNN(n_centers=n_centers).fit(X, y), GRNN(n_centers=n_centers)
    assert_allclose(thrice.fit(np.tile(X, (3, 1)), np.tile(y, 3)).sigma_, once.sigma_, rtol=1e-6)


def test_rows_that_repeat_by_nature_are_told_apart(rng):
    X = rng.integers(0, 2, (200, 3))
    assert PNN().fit(X, X.sum(axis=1) % 2).predict_proba(X).max(axis=1).min() > 0.999
    assert rmse(GRNN().fit(X, X.sum(axis=1) % 2), X, X.sum(axis=1) % 2) < 1e-3


@pytest.mark.parametrize("n_centers", [None, 60])
@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_units_offsets_and_constant_features_do_not_matter(waves, n_centers, weight):
    X, y = waves
    moved = np.c_[X * [1e-8, 1e4] + [0, 1e9], np.full(300, 7.0)]
    expected = GRNN(n_centers=n_centers).fit(X, y).predict(X)
    net = GRNN(n_centers=n_centers).fit(moved, 1e6 + 1e3 * y, np.full(300, weight))
    assert_allclose((net.predict(moved + np.array([0, 0, 50])) - 1e6) / 1e3, expected, atol=1e-3)


@pytest.mark.parametrize("n_centers", [None, 100])
def test_one_wild_cell_costs_little(waves, n_centers):
    X, y = waves
    wild = X.copy()
    wild[0, 0] = 1e30
    assert rmse(GRNN(n_centers=n_centers).fit(wild, y), X[1:], y[1:]) < 0.16


@pytest.mark.parametrize("n_centers", [None, 1, 2])
@pytest.mark.parametrize("X", [[[1.0, 2.0]], [[1.0, 2.0]] * 5, [[1.0, 2.0], [3.0, 4.0]]])
def test_the_smallest_problems(X, n_centers):
    assert_allclose(GRNN(n_centers=n_centers).fit(X, np.full(len(X), 3.0)).predict([[0, 0], [9, 9]]), 3)
    assert PNN(n_centers=n_centers).fit(X, ["a"] * len(X)).predict([[0, 0]]) == ["a"]


def test_many_rows_are_judged_by_a_sample(rng):
    X, queries = rng.uniform(-2, 2, (20_000, 1)), rng.uniform(-2, 2, (300, 1))
    net = GRNN().fit(X, np.sin(5 * X[:, 0]) + 0.3 * rng.normal(size=20_000))
    assert rmse(net, queries, np.sin(5 * queries[:, 0])) < 0.03


@pytest.mark.parametrize("n_centers", [None, 50])
def test_threads_do_not_change_the_bits(waves, n_centers):
    one, three = (GRNN(n_centers=n_centers, n_threads=count).fit(*waves) for count in (1, 3))
    assert_array_equal(one.sigma_, three.sigma_)
    assert_array_equal(one.predict(waves[0]), three.predict(waves[0]))


@pytest.mark.parametrize("net", [GRNN(), GRNN(np.array([[0.3, 0.5]]), 20), PNN(n_centers=20)], ids=repr)
def test_files_and_pickles_give_the_same_bits(waves, net, tmp_path):
    X = pd.DataFrame(waves[0], columns=["a", "b"])
    net.fit(X, np.where(waves[1] > 0, "up", "down") if isinstance(net, PNN) else waves[1])
    net.save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net))):
        assert repr(twin) == repr(net)
        assert vars(twin).keys() == vars(net).keys()
        assert_array_equal(twin.predict(X), net.predict(X), strict=True)
        assert_array_equal(twin.gradient(X), net.gradient(X))


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (GRNN("scott"), r"sigma must be 'auto', a number or have shape \(1, 2\), but is 'scott'"),
        (GRNN([1, 2]), r"but has shape \(2,\)"),
        (GRNN(0), "sigma must be positive and finite, but has the value 0"),
        (PNN([[1, np.nan]], 5), "sigma must be positive and finite"),
        (GRNN(n_centers=0), "n_centers must be at least 1"),
        (PNN(n_centers=1), "n_centers must be at least the number of classes, 2, but is 1"),
    ],
)
def test_bad_parameters_are_named(waves, net, message):
    with pytest.raises(ValueError, match=message):
        net.fit(waves[0], waves[1] > 0)


@pytest.mark.parametrize("n_centers", [None, 6])
def test_a_class_of_no_weight_keeps_its_column(rng, n_centers):
    X, codes = rng.normal(size=(60, 2)), np.arange(60) % 3
    net, expected = PNN(1.0, n_centers).fit(X, codes, codes != 1), PNN(1.0, n_centers)
    probabilities = expected.fit(X[codes != 1], codes[codes != 1]).predict_proba(X)
    assert net.classes_.tolist() == [0, 1, 2]
    assert_allclose(net.predict_proba(X), np.insert(probabilities, 1, 0, axis=1))
