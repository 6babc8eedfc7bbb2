"""RBFNetwork on data as users hold it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbfnet import RBFNetwork
from tests import reference
from tests.fitting import CENTER_RULES, COVARIANCES, SQUARE, assert_rebuilds, fit, rmse, sample, wave


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("covariance", [form for form in COVARIANCES if form != "spherical"])
def test_offsets_and_scales_cost_nothing(rng, data, covariance, refine):
    (X, y), (queries, truth) = data, sample(rng, 500, noise=0)
    options = dict(n_centers=20, covariance=covariance, refine=refine, max_iter=30)
    scale, offset = np.array([1e6, 100, 1e-6]), np.array([0, 1.7e9, 0])
    net = fit(X * scale + offset, 1e3 * y + 1e9, **options)
    error = rmse(net, queries * scale + offset, 1e3 * truth + 1e9) / 1e3
    assert error == pytest.approx(rmse(fit(X, y, **options), queries, truth), rel=0.1)
    assert_rebuilds(net, queries * scale + offset)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_redundant_columns_cost_nothing(rng, covariance, refine):
    X, level = rng.uniform(-2, 2, (900, 2)), rng.integers(3, size=900)
    y = wave(X) + 0.5 * level + 0.2 * rng.normal(size=900)
    X = np.column_stack([X, level == 0, level == 1])

    def error(X):
        net = fit(X[:400], y[:400], n_centers=40, covariance=covariance, refine=refine, max_iter=30)
        assert_rebuilds(net, X)
        return rmse(net, X[400:], y[400:])

    plain = error(X)
    for column in (np.full(900, 1e9), X[:, 0] + X[:, 1], level == 2):
        assert error(np.column_stack([X, column])) < 1.15 * plain


@pytest.mark.parametrize("basis", ["gaussian", "thin_plate"])
def test_a_given_matrix_is_refined_beside_a_constant_column(rng, data, basis):
    X, y = np.column_stack([data[0], np.full(200, 7)]), data[1]
    matrix = reference.random_inv_cov(rng, "full", 14, 4)
    assert fit(X, y, n_centers=14, basis=basis, inv_cov=matrix, refine="all", max_iter=60).score(X, y) > 0.95


@pytest.mark.parametrize("sigma", ["auto", "neighbors", "max_distance"])
@pytest.mark.parametrize("centers", CENTER_RULES)
def test_three_distinct_rows_give_three_centers(centers, sigma):
    X, y = np.tile(SQUARE[:3], (20, 1)), np.tile([1.0, 5, 2], 20)
    with pytest.warns(UserWarning, match="8 centres .* only 3 distinct rows"):
        net = fit(X, y, n_centers=8, centers=centers, sigma=sigma, max_iter=10)
    assert len(net.centers_) == 3 and net.report_["repairs"]
    assert_allclose(net.predict(X), y, atol=1e-3)


def test_interpolated_duplicates_are_averaged():
    with pytest.warns(UserWarning, match="duplicate.*averaged"):
        net = fit([[0], [1], [1], [2]], [0, 1, 3, 2], centers="all", sigma=1, ridge=0)
    assert_allclose(net.predict([[0], [1], [2]]), [0, 2, 2], atol=1e-9)


def test_a_cluster_of_one_row_has_a_finite_metric(data):
    X, y = np.vstack([data[0], [30, 30, 30]]), np.append(data[1], 0)
    net = fit(X, y, centers=X[-6:], sigma=1, covariance="local_full", refine=False)
    spectra = np.linalg.eigvalsh(net.inv_cov_)
    assert 0.1 * spectra[:-1].min() < spectra[-1].min() <= spectra[-1].max() < 10 * spectra[:-1].max()


@pytest.mark.kernel
def test_flat_units_without_a_ridge():
    X = np.linspace(0, 1, 50)[:, None]
    net = fit(X, np.sin(3 * X[:, 0]), centers="all", sigma=5, ridge=0)
    assert rmse(net, X, np.sin(3 * X[:, 0])) < 0.01
    assert "ill-conditioned" in net.report_["repairs"][0]


@pytest.mark.parametrize("scale", [1e-300, 1e3, 1e306])
def test_the_scale_of_the_sample_weights_only_scales_the_ridge(rng, scale):
    X = rng.normal(size=(20, 3))
    y, weights = np.sin(2 * X[:, 0]) + X[:, 1], rng.choice([1.0, 2.0, 4.0], 20)
    plain, scaled = RBFNetwork().fit(X, y, weights), RBFNetwork().fit(X, y, scale * weights)
    np.testing.assert_array_equal(scaled.predict(X), plain.predict(X))
    assert scaled.ridge_ == pytest.approx(scale * plain.ridge_, abs=1e-307)


@pytest.mark.parametrize("basis", ["cubic", "quintic", "multiquadric"])
@pytest.mark.parametrize("cell", [1e4, 1e9])
def test_a_wild_cell_does_not_spoil_a_growing_basis(rng, basis, cell):
    X, queries = rng.uniform(-2, 2, (120, 2)), rng.uniform(-1.5, 1.5, (200, 2))
    y = np.sin(X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.normal(size=120)
    X[0, 0] = cell
    predicted = RBFNetwork(16, basis=basis, max_iter=20).fit(X, y).predict(queries)
    assert np.sqrt(np.mean((predicted - np.sin(queries[:, 0]) - queries[:, 1] ** 2) ** 2)) < 0.15


def test_an_output_in_small_units_is_fitted_as_well_as_a_large_one(rng):
    X = rng.uniform(-4, 4, (300, 1))
    truth = np.c_[np.sin(3 * X), np.cos(X)]
    y = truth + 0.05 * rng.normal(size=(300, 2))
    even, uneven = (RBFNetwork(refine=False).fit(X, y * units).predict(X) / units for units in (1, [1, 1e6]))
    np.testing.assert_allclose(uneven, even, atol=1e-4)
    assert np.std(uneven - truth, axis=0).max() < 0.025


@pytest.mark.parametrize("options", [{"max_iter": 20}, {"refine": False}], ids=str)
def test_copies_of_rows_are_not_mistaken_for_a_lack_of_noise(rng, options):
    (X, y), repeats = sample(rng, 80, noise=0.3), rng.integers(1, 6, 80)
    once, copied = fit(X, y, **options), fit(np.tile(X, (5, 1)), np.tile(y, 5), **options)
    assert_allclose(copied.predict(2 * X, True), once.predict(2 * X, True), atol=1e-6)
    resampled = fit(X.repeat(repeats, axis=0), y.repeat(repeats), **options)
    assert_allclose(resampled.predict(2 * X), fit(X, y, repeats, **options).predict(2 * X), atol=1e-6)


def test_rows_that_repeat_by_nature_stay_apart(rng):
    X = rng.integers(30, size=(1500, 1))
    chances = 0.5 + 0.4 * np.sin(X[:, 0])
    assert rmse(fit(X, 1.0 * (rng.random(1500) < chances), refine=False), X, chances) < 0.08
