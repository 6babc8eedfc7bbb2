"""Error bars, and the rows that the caller holds out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rbfnet
from rbfnet import RBFClassifier, RBFNetwork
from tests.fitting import fit, rmse, sample


def coverage(net, X, y):
    mean, spread = net.predict(X, return_std=True)
    return np.mean(np.abs(mean - y) <= 1.96 * spread)


def test_it_is_near_zero_at_exact_samples(rng):
    X = rng.random((330, 2))
    net = fit(X[:30], np.sin(6 * X[:30, 0]) * np.cos(4 * X[:30, 1]))
    spread = net.predict(X, return_std=True)[1]
    assert 10 * np.median(spread[:30]) < np.median(spread[30:])


@pytest.mark.parametrize("options", [{}, {"n_centers": 12}, {"refine": False}], ids=str)
def test_it_follows_noise_that_varies_with_the_place(rng, options):
    X = rng.random((800, 2))
    net = fit(X, np.sin(5 * X[:, 0]) + (0.03 + 0.4 * X[:, 1] ** 2) * rng.normal(size=800), **options)
    quiet, noisy = net.predict([[0.5, 0.1], [0.5, 0.9]], return_std=True)[1]
    assert quiet < 0.12 and 0.25 < noisy < 0.55


def test_each_fifth_of_a_skewed_target_is_covered(rng):
    X = rng.normal(size=(9000, 4))
    y = np.exp(0.7 * X[:, 0] + 0.3 * X[:, 1] + 0.15 * rng.normal(size=9000))
    net = fit(X[:4000], y[:4000], n_centers=24)
    for fifth in np.array_split(4000 + np.argsort(net.predict(X[4000:])), 5):
        assert 0.9 < coverage(net, X[fifth], y[fifth]) < 0.995


@pytest.mark.parametrize("options", [{}, {"n_centers": 40}], ids=str)
def test_it_covers_the_gaps_of_a_sweep(rng, options):
    def response(X):
        return np.cos(2 * X[:, 0]) + X[:, 0] * X[:, 1] ** 2

    X = np.stack(np.meshgrid(np.linspace(0, 2, 5), np.linspace(0, 2, 60)), axis=-1).reshape(-1, 2)
    queries = rng.uniform(0, 2, (1000, 2))
    assert coverage(fit(X, response(X), **options), queries, response(queries)) > 0.65


@pytest.mark.parametrize("options", [{}, {"basis": "cubic"}, {"degree": 1}], ids=str)
def test_it_is_never_small_where_the_prediction_runs_away(rng, options):
    X = rng.normal(size=(150, 2))
    y = X @ [1, 2] + 0.01 * np.sin(X[:, 0])
    mean, spread = fit(X, y, warp=False, **options).predict([[30, 30], [-1e4, 0]], return_std=True)
    assert (spread > 0.3 * (np.abs(mean) - np.abs(y).max())).all() and (spread > 0.1).all()


@pytest.mark.kernel
def test_float32_rows_get_the_same_spread(rng):
    X, y = sample(rng, 500)
    net, queries = fit(X, y, n_centers=20), (3 * X).astype(np.float32)
    narrow, wide = (net.predict(rows, return_std=True)[1] for rows in (queries, queries.astype(float)))
    assert narrow.dtype == np.float32
    assert_allclose(narrow, wide, rtol=5e-3)


def test_a_saved_network_has_its_spread_and_none_of_its_rows(rng, tmp_path):
    X, y = sample(rng, 300)
    X[0] = 50
    net = fit(X, y, centers=rng.uniform(-2, 2, (30, 3)), sigma=1.0)
    net.save(tmp_path / "net.rbf")
    assert (rbfnet.load(tmp_path / "net.rbf").predict(X, True)[1] == net.predict(X, True)[1]).all()
    data = (tmp_path / "net.rbf").read_bytes()
    assert not any(row.tobytes() in data for row in X)


def subjects(rng, count, n_each=12):
    traits, luck, who = rng.normal(size=(count, 4)), rng.normal(size=count), np.arange(count).repeat(n_each)
    x = 3 * rng.normal(size=len(who))
    return (
        np.c_[traits[who], x],
        traits[who, 0] + np.sin(x) + luck[who] + 0.1 * rng.normal(size=len(who)),
        who,
    )


@pytest.mark.parametrize("options", [{}, {"n_centers": 48}, {"refine": False}], ids=str)
def test_with_groups_the_error_is_that_of_new_groups(rng, options):
    (X, y, who), (queries, truth, _) = subjects(rng, 70), subjects(rng, 300)
    net = RBFNetwork(**options).fit(X, y, groups=[f"subject {each}" for each in who])
    error = rmse(net, queries, truth)
    assert error < 1.45 and 0.75 * error < net.report_["validation_error"] < 1.3 * error
    assert coverage(net, queries, truth) > 0.87


def test_a_classifier_with_groups_is_not_sure_of_new_groups(rng):
    (X, y, who), (queries, truth, _) = subjects(rng, 70), subjects(rng, 300)
    chances = RBFClassifier().fit(X, y > 0, groups=who).predict_proba(queries)
    assert -np.log(chances[np.arange(len(truth)), 1 * (truth > 0)]).mean() < np.log(2)


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"centers": np.eye(2), "sigma": 9.0}], ids=str)
def test_an_eval_set_gives_the_error_of_the_later_period_and_is_not_trained_on(rng, options):
    X = np.c_[np.linspace(0, 1, 400), rng.normal(size=400)]
    y = 0.5 * X[:, 1] + 0.05 * rng.normal(size=400) + 2 * (X[:, 0] > 0.75)
    net = RBFNetwork(**options).fit(X[:300], y[:300], eval_set=(X[300:], y[300:]))
    assert_allclose(net.report_["validation_error"], rmse(net, X[300:], y[300:]), rtol=0.1)
    assert rmse(net, X[300:], y[300:]) > 1.5


@pytest.mark.parametrize("kind", [RBFNetwork, RBFClassifier])
def test_bad_groups_and_eval_sets_are_named(rng, kind):
    X, y = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"]), np.arange(30) % 2
    for arguments, message in [
        ({"groups": range(29)}, "groups must have a value for each of the 30 rows of X, but has 29"),
        ({"groups": [7] * 30}, "at least two groups"),
        ({"groups": [1, None] * 15}, "groups must have no missing labels"),
        ({"eval_set": (X[["b", "a"]], y)}, "(?s)eval_set.*same order"),
        ({"eval_set": (X.to_numpy()[:, :1], y)}, "eval_set.*1 features"),
        ({"eval_set": (X, y[:5])}, "eval_set.*5"),
        ({"eval_set": X}, r"eval_set must be one pair \(X, y\)"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            kind().fit(X, y, **arguments)
