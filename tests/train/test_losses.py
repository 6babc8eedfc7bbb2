"""Huber's loss and the Poisson deviance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import PoissonRegressor

import rbfnet
from rbfnet import RBFNetwork
from tests.fitting import fit, rmse, sample, wave


@pytest.mark.parametrize("options", [{}, {"refine": False, "n_centers": 40}], ids=str)
def test_huber_ignores_outliers(rng, options):
    (X, y), (queries, _) = sample(rng, 800, 2, noise=0.1), sample(rng, 500, 2)
    y[::12] += rng.choice([30, 100, -20], len(y[::12]))
    assert rmse(fit(X, y, loss="huber", **options), queries, wave(queries)) < 0.15
    assert rmse(fit(X, y, **options), queries, wave(queries)) > 1


def test_huber_loses_little_on_normal_noise(rng):
    (X, y), (queries, truth) = sample(rng, 800, 2, noise=0.2), sample(rng, 2000, 2, noise=0.2)
    assert rmse(fit(X, y, loss="huber"), queries, truth) < 0.215


def test_poisson_weights_are_those_of_scikit_learn(rng):
    X = rng.normal(size=(600, 2))
    y = rng.poisson(np.exp(1 + np.sin(X[:, 0])))
    net = fit(X, y, loss="poisson", centers=X[:8], sigma=1.0, ridge=0)
    reference = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(net.transform(X), y)
    assert_allclose(net.predict(X), reference.predict(net.transform(X)), rtol=5e-3)


@pytest.mark.parametrize("level", [0.3, 3000])
def test_poisson_finds_a_rate_and_its_spread(rng, level, tmp_path):
    X = np.c_[rng.uniform(-2, 2, 3000), rng.integers(0, 5, 3000)]
    rate = level * np.exp(np.sin(2 * X[:, 0]) + 0.3 * X[:, 1])
    net = fit(X, rng.poisson(rate), loss="poisson", categorical=[1], max_iter=30)
    mean, spread = net.predict(X, return_std=True)
    assert net.model_.link == "log" and np.median(np.abs(np.log(mean / rate))) < 0.1
    assert 0.75 < np.median(spread / np.sqrt(rate)) < 1.4
    net.save(tmp_path / "net.rbf")
    assert (rbfnet.load(tmp_path / "net.rbf").predict(X) == mean).all()


def test_what_a_loss_cannot_do_is_named(rng):
    X, y = sample(rng, 50)
    with pytest.raises(ValueError, match="not negative"):
        fit(X, y, loss="poisson")
    with pytest.raises(ValueError, match=r"loss.*'absolute'"):
        fit(X, y, loss="absolute")
    with pytest.raises(ValueError, match=r"partial_fit.*needs loss='squared'"):
        RBFNetwork(loss="huber").partial_fit(X, y)
