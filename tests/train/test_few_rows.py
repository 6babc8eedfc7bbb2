"""RBFNetwork where there is little to learn from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV

from rbfnet import RBFClassifier, RBFNetwork
from tests.fitting import assert_rebuilds, fit, rmse, sample


@pytest.mark.parametrize(("n", "d"), [(1, 3), (2, 3), (5, 3), (10, 3), (10, 40), (45, 100)])
def test_few_rows_do_about_as_well_as_the_mean_or_ridge_regression(rng, n, d):
    errors = []
    for _ in range(60 if n <= 10 else 2):
        X = rng.normal(size=(n + 200, d))
        y = X[:, :3].sum(axis=1) + 0.5 * rng.normal(size=n + 200)
        fits = fit(X[:n], y[:n]), Ridge().fit(X[:n], y[:n])
        assert_rebuilds(fits[0], X)
        errors.append(
            [*(rmse(each, X[n:], y[n:]) for each in fits), np.sqrt(np.mean((y[n:] - y[:n].mean()) ** 2))]
        )
    ours, *rivals = np.mean(errors, axis=0)
    assert ours < 1.2 * min(rivals)


@pytest.mark.parametrize(
    "options",
    [{}, {"normalize": True}, {"solver": "gradient"}, {"normalize": True, "solver": "gradient"}],
    ids=str,
)
@pytest.mark.parametrize("n", [1, 5, 100])
def test_a_constant_target_or_constant_rows_give_the_mean(rng, n, options):
    X, y = sample(rng, n)
    assert_allclose(fit(X, np.full(n, 1e9 + 0.1), **options).predict(2 * X), 1e9 + 0.1, rtol=1e-14)
    assert_allclose(
        fit(np.ones((n, 3)), y + 1e3, **options).predict(X), y.mean() + 1e3, atol=0.2 * y.std() + 1e-9
    )


def test_few_rows_of_a_curve_are_still_followed():
    X, queries = np.linspace(0, 6, 8)[:, None], np.linspace(0, 6, 50)[:, None]
    assert rmse(fit(X, np.sin(X[:, 0])), queries, np.sin(queries[:, 0])) < 0.05


def test_few_noisy_rows_do_not_swing_wildly_beyond_them():
    errors = []
    for rng in map(np.random.default_rng, range(100, 130)):
        X = rng.normal(size=(520, 1))
        y = np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=520)
        errors.append(
            np.sqrt(np.mean((RBFNetwork().fit(X[:20], y[:20]).predict(X[20:]) - y[20:]) ** 2)) / y.std()
        )
    assert np.mean(errors) < 0.75


def test_a_plane_in_more_features_than_rows_is_fitted_as_well_as_by_ridge_regression():
    ratios = []
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(560, 100))
        y = X @ rng.normal(size=100) + 3 * rng.normal(size=560)
        fits = (each.fit(X[:60], y[:60]) for each in (RBFNetwork(), RidgeCV(np.geomspace(0.01, 1e3, 11))))
        ratios.append(np.divide(*(np.linalg.norm(fit.predict(X[60:]) - y[60:]) for fit in fits)))
    assert np.mean(ratios) < 1.07


@pytest.mark.parametrize("n", [5, 10])
def test_few_rows_of_a_curved_target_do_about_as_well_as_the_mean(rng, n):
    errors = []
    for _ in range(60):
        X = rng.normal(size=(n + 200, 3))
        y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=n + 200)
        errors.append([rmse(fit(X[:n], y[:n]), X[n:], y[n:]), np.sqrt(np.mean((y[n:] - y[:n].mean()) ** 2))])
    assert np.divide(*np.mean(errors, axis=0)) < 1.12


def test_thousands_of_features_on_few_rows_follow_a_plane(rng):
    factors = rng.normal(size=(220, 4))
    X, y = factors @ rng.normal(size=(4, 3000)) + 3 * rng.normal(size=(220, 3000)), factors.sum(axis=1)
    assert rmse(fit(X[:8], y[:8]), X[8:], y[8:]) < 1.2 * rmse(Ridge().fit(X[:8], y[:8]), X[8:], y[8:])


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("basis", ["gaussian", "cauchy", "quintic"])
def test_a_target_with_no_low_degrees_is_not_given_up_on(basis, seed):
    X = np.random.default_rng(seed).uniform(-2, 2, (600, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    trained, plain = (
        rmse(fit(X[:100], y[:100], basis=basis, refine=r), X[100:], y[100:]) for r in (True, False)
    )
    assert trained < max(1.5 * plain, 0.05 * y.std())


def test_nor_are_such_classes(rng):
    X = rng.uniform(-2, 2, (600, 2))
    labels = np.sin(2 * X[:, 0]) * X[:, 1] > 0
    assert RBFClassifier(basis="quintic").fit(X[:200], labels[:200]).score(X[200:], labels[200:]) > 0.9
