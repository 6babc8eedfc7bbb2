"""What RBFNetwork keeps and what it trains."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rbfnet import RBFClassifier, RBFNetwork
from tests import reference
from tests.fitting import CENTER_RULES, COVARIANCES, assert_rebuilds, fit, rmse, sample
from tests.reference import BASES, NORMS, SIGMA_FORMS


def given_numbers(rng, m=10, d=3):
    yield {"centers": rng.uniform(-2, 2, (m, d))}
    yield from ({"sigma": reference.random_sigma(rng, form, m, d)} for form in SIGMA_FORMS)
    yield from ({"inv_cov": reference.random_inv_cov(rng, form, m, d)} for form in ("full", "local_full"))
    yield {
        "sigma": reference.random_sigma(rng, "each", m, d),
        "inv_cov": reference.random_inv_cov(rng, "full", m, d),
    }


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("refine", [False, True])
def test_given_numbers_are_kept_bit_for_bit(rng, data, refine, norm):
    for numbers in given_numbers(rng):
        net = fit(*data, n_centers=10, refine=refine, norm=norm, max_iter=10, **numbers)
        for name, value in (
            numbers if "centers" in numbers else {"sigma": 1, "inv_cov": None} | numbers
        ).items():
            assert_array_equal(getattr(net, f"{name}_"), value)
            assert np.shape(getattr(net, f"{name}_")) == np.shape(value)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("covariance", COVARIANCES[1:])
def test_a_given_sigma_is_kept_beside_an_estimated_covariance(rng, data, covariance, norm):
    for form in SIGMA_FORMS:
        sigma = reference.random_sigma(rng, form, 10, 3)
        net = fit(*data, n_centers=10, sigma=sigma, covariance=covariance, norm=norm, max_iter=10)
        assert_array_equal(net.sigma_, sigma)


@pytest.mark.parametrize("norm", NORMS)
def test_given_numbers_are_only_a_start_under_refine_all(rng, data, norm):
    for numbers in given_numbers(rng):
        options = dict(n_centers=10, norm=norm, max_iter=60, **numbers)
        kept, moved = fit(*data, refine=False, **options), fit(*data, refine="all", **options)
        assert rmse(moved, *data) < 0.8 * rmse(kept, *data)
        assert not np.array_equal(moved.centers_, kept.centers_)
        assert not np.array_equal(moved.sigma_, kept.sigma_)


def test_all_rows_stay_the_centers_while_widths_train(rng):
    X, y = sample(rng, 60)
    assert_array_equal(fit(X, y, centers="all", max_iter=10).centers_, X)


@pytest.mark.parametrize("refine", [False, True])
def test_target_error_adds_centers_until_it_is_met(rng, refine):
    data = sample(rng, d=2, noise=0)
    loose, tight = (fit(*data, target_error=goal, refine=refine, max_iter=20) for goal in (0.5, 0.01))
    assert rmse(loose, *data) <= 0.5 and rmse(tight, *data) <= 0.01
    assert len(loose.centers_) < len(tight.centers_)


def test_target_error_stops_at_the_cap(data):
    with pytest.warns(UserWarning, match="target_error=0.001 was not reached with up to 9 centres"):
        assert len(fit(*data, target_error=0.001, n_centers=9, refine=False).centers_) <= 9


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    estimator=st.sampled_from([RBFNetwork, RBFClassifier]),
    centers=st.sampled_from([*CENTER_RULES, "all", "given"]),
    sigma=st.sampled_from(["auto", "auto", "max_distance", "neighbors", *SIGMA_FORMS]),
    metric=st.sampled_from(
        [("covariance", form) for form in COVARIANCES]
        + [("inv_cov", form) for form in ("full", "local_full")]
    ),
    basis=st.sampled_from(BASES),
    norm=st.sampled_from(NORMS),
    ridge=st.sampled_from(["auto", "auto", 0, 0.01]),
    degree=st.sampled_from(["auto", -1, 0, 1]),
    normalize=st.sampled_from([False, False, True, "counts"]),
    refine=st.sampled_from([True, False, "all"]),
    solver=st.sampled_from(["cholesky", "gradient"]),
)
def test_any_options_fit_or_are_refused(seed, estimator, centers, sigma, metric, **options):
    rng = np.random.default_rng(seed)
    X, m = rng.uniform(-2, 2, (70, 2)), 70 if centers == "all" else 14
    y = np.sin(X[:, 0]) + 0.3 * X[:, 1]
    y = y > 0 if estimator is RBFClassifier else y
    name, form = metric
    options[name] = form if name == "covariance" else reference.random_inv_cov(rng, form, m, 2)
    options["sigma"] = reference.random_sigma(rng, sigma, m, 2) if sigma in SIGMA_FORMS else sigma
    net = estimator(
        m, centers=X[:m] + 0.1 if centers == "given" else centers, max_iter=30, n_threads=1, **options
    )
    if (net.basis == "thin_plate" and net.normalize) or (net.basis == "hypersphere" and net.refine == "all"):
        with pytest.raises(ValueError, match=net.basis):
            net.fit(X, y)
        return
    assert net.fit(X, y).score(X, y) > (0.6 if estimator is RBFClassifier else 0)
    assert np.isfinite(net.model_.predict(3 * X)).all()
    assert_rebuilds(net, X + 0.01)
