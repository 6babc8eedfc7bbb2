"""The exact Gaussian process, against NumPy and scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import rbfnet
from tests.fitting import assert_rebuilds, fit, rmse


def rational(X):
    return np.sqrt(0.2 + X[:, 0]) * (1 + X[:, 1]) / (0.3 + X[:, 2])


@pytest.mark.kernel
@pytest.mark.parametrize("basis", ["gaussian", "matern32", "cauchy"])
def test_its_weights_and_spread_are_those_of_the_posterior(rng, basis):
    X, queries = rng.random((45, 2)), rng.uniform(0, 1, (200, 2))
    y, weights = np.sin(5 * X[:, 0]) * X[:, 1] + 0.03 * rng.normal(size=45), rng.uniform(1, 2, 45)
    net = fit(X, y, weights, basis=basis, warp=False)
    assert net.report_["model"] == "process" and len(net.centers_) == 45 and net.model_.basis == basis
    K = net.transform(X) + 1 + np.diag(net.ridge_ / weights)
    cross, mean = net.transform(queries) + 1, np.average(y, weights=weights)
    predicted, spread = net.predict(queries, return_std=True)
    assert_allclose(predicted, mean + cross @ np.linalg.solve(K, y - mean), atol=1e-7)
    variance = 2 - np.sum(cross * np.linalg.solve(K, cross.T).T, axis=1)
    assert np.corrcoef(spread**2, variance)[0, 1] > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_beats_kriging_on_a_small_exact_design(rng):
    X, queries = qmc.LatinHypercube(3, seed=0).random(40), rng.random((1000, 3))
    kernel = ConstantKernel(1, (1e-2, 1e6)) * RBF([1.0] * 3, (3e-2, 1e3))
    kriging = GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True).fit(X, rational(X))
    net = fit(X, rational(X))
    assert rmse(net, queries, rational(queries)) < 0.8 * rmse(kriging, queries, rational(queries))
    assert_rebuilds(net, queries)


def test_a_trend_with_fine_detail_is_followed_at_both_scales(rng):
    X, queries = rng.random((300, 1)), rng.uniform(0.02, 0.98, (500, 1))
    y, truth = (100 * x[:, 0] ** 2 + 0.1 * np.sin(150 * x[:, 0]) for x in (X, queries))
    assert rmse(fit(X, y), queries, truth) < 0.005


def test_an_oblique_ridge_is_found(rng):
    X = rng.uniform(-1, 1, (1080, 5))
    y = np.tanh(3 * X @ [1, -1, 0.5, 0.7, -0.4])
    net = fit(X[:80], y[:80])
    assert rmse(net, X[80:], y[80:]) < 0.05
    assert_rebuilds(net, X)


def test_it_is_saved_pickled_and_streamed_on(rng, tmp_path):
    X = rng.random((1050, 3))
    net = fit(X[:50], rational(X[:50]))
    net.save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net))):
        assert_allclose(twin.predict(X, return_std=True), net.predict(X, return_std=True), rtol=1e-9)
    before = rmse(net, X[550:], rational(X[550:]))
    twin.partial_fit(X[50:550], rational(X[50:550]))
    assert rmse(twin, X[550:], rational(X[550:])) < before
