"""What the encoder learns from categories and missing cells."""

import numpy as np
import pytest

from rbfnet import RBFClassifier
from tests.fitting import assert_rebuilds, fit, rmse


def test_thousands_of_levels_get_shrunken_effects_in_few_coordinates(rng):
    effects, level, x = rng.normal(size=2000), rng.integers(0, 2000, 12_000), rng.normal(size=12_000)
    X, y = np.c_[level, x], effects[level] + np.sin(x) + 0.5 * rng.normal(size=12_000)
    net = fit(X[:10_000], y[:10_000], categorical=[0], max_iter=10)
    error = rmse(net, X[10_000:], y[10_000:])
    assert error < 0.63 and abs(net.report_["validation_error"] - error) < 0.05
    assert net.model_.encoder.n_coordinates <= 6
    assert abs(net.predict([[5000, 0]])[0]) < 0.4  # an unseen level


def test_levels_that_act_only_together_are_found(rng):
    levels = rng.integers(0, 6, (1500, 2))
    y = 1.0 * (levels.sum(axis=1) % 2)
    assert rmse(fit(levels[:1000], y[:1000], categorical=[0, 1]), levels[1000:], y[1000:]) < 0.05


def test_a_level_can_turn_a_slope(rng):
    level, x = rng.integers(0, 12, 1500), rng.normal(size=1500)
    X, y = np.c_[level, x], np.cos(level) * x + 0.1 * rng.normal(size=1500)
    net = fit(X[:1000], y[:1000], categorical=[0])
    assert rmse(net, X[1000:], y[1000:]) < 0.15
    assert not net.gradient(X)[:, 0].any()
    assert_rebuilds(net, X)


@pytest.mark.parametrize("n_levels", [400, 100_000])
def test_a_column_of_meaningless_codes_does_no_harm(rng, n_levels):
    X = np.c_[rng.normal(size=1800), rng.integers(0, n_levels, 1800)]
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=1800)
    assert rmse(fit(X[:800], y[:800], categorical=[1]), X[800:], y[800:]) < 0.33


def test_that_a_cell_is_missing_is_information(rng):
    X, is_missing = rng.normal(size=(1500, 2)), rng.random(1500) < 0.2
    y = np.where(is_missing, 2 - X[:, 1], np.sin(X[:, 0]) + X[:, 1]) + 0.05 * rng.normal(size=1500)
    X[is_missing, 0] = np.nan
    assert rmse(fit(X[:700], y[:700]), X[700:], y[700:]) < 0.1


def test_single_values_of_a_number_can_decide_among_classes(rng):
    amount, kind = 1.0 * rng.integers(0, 60, 5000), rng.integers(0, 5, 5000)
    labels = np.where(rng.random(5000) < 0.9, rng.integers(0, 3, 60)[amount.astype(int)], kind % 3)
    X = np.c_[amount, kind]
    assert (
        RBFClassifier(categorical=[1], max_iter=10)
        .fit(X[:4000], labels[:4000])
        .score(X[4000:], labels[4000:])
        > 0.9
    )
