"""Large batches leave out the units that cannot matter. Small ones never do, and nor does the reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax

from rbfnet import GRNN, Model, RBFNetwork

pytestmark = pytest.mark.kernel


def few_at_a_time(method, X):
    return np.concatenate([method(X[i : i + 40]) for i in range(0, len(X), 40)])


def lattice_problem(rng, d, m=1500, n=1200):
    return rng.random((n, d)), rng.random((m, d)), rng.normal(size=m), 0.5 * m ** (-1 / d)


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_narrow_units_match_the_sum_over_all(d, dtype, rng):
    X, centers, weights, sigma = lattice_problem(rng, d)
    X, centers = X.astype(dtype), centers.astype(dtype)
    expected = np.exp(-0.5 * cdist(X, centers, "sqeuclidean") / sigma**2) @ weights
    tolerance = 1e-3 if dtype == np.float32 else 1e-11
    np.testing.assert_allclose(Model(centers, weights, sigma=sigma).predict(X), expected, atol=tolerance)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    d=st.integers(1, 4),
    sigma_shape=st.sampled_from([(), (700,), "features", "both"]),
    options=st.sampled_from([{}, {"norm": "manhattan"}, {"normalize": True}, {"normalize": "counts"}]),
    has_matrix=st.booleans(),
    offset=st.sampled_from([0, 1e7]),
)
def test_any_narrow_model_gives_what_it_gives_few_rows(seed, d, sigma_shape, options, has_matrix, offset):
    rng = np.random.default_rng(seed)
    X, centers, _, sigma = lattice_problem(rng, d, 700, 1000)
    X[:50] = X[0]  # more than a block of equal rows
    X[-5:] *= 30  # and some far from all centres
    sigma = sigma * rng.uniform(0.3, 1, {"features": (1, d), "both": (700, d)}.get(sigma_shape, sigma_shape))
    model = Model(
        centers + offset,
        rng.normal(size=(700, 2)),
        bias=[1, 2],
        linear=None if offset else rng.normal(size=(d, 2)),
        sigma=sigma,
        inv_cov=np.eye(d) + 0.5 if has_matrix else None,
        counts=10 ** rng.uniform(0, 6, 700) if options.get("normalize") == "counts" else None,
        **options,
    )
    X = np.asfortranarray(X + offset)
    values, gradients = model.value_and_gradient(X)
    np.testing.assert_allclose(model.predict(X), few_at_a_time(model.predict, X), atol=1e-9)
    np.testing.assert_allclose(values, model.predict(X), atol=1e-9)
    np.testing.assert_allclose(gradients, few_at_a_time(model.gradient, X), atol=1e-8 / np.min(sigma))


def test_a_heavy_unit_reaches_further(rng):
    X, centers, weights, sigma = lattice_problem(rng, 2)
    weights[0] = 1e60
    terms = np.exp(-0.5 * cdist(X, centers, "sqeuclidean") / sigma**2) * weights
    error = Model(centers, weights, sigma=sigma).predict(X) - terms.sum(axis=1)
    assert (np.abs(error) < 1e-9 * np.abs(terms).sum(axis=1)).all()


def test_small_outputs_beside_the_centres_keep_their_digits(rng):
    X, centers, weights, sigma = lattice_problem(rng, 2)
    X[:, 0] = 1 + 20 * sigma * X[:, 0]
    expected = np.exp(-0.5 * cdist(X, centers, "sqeuclidean") / sigma**2) @ np.abs(weights)
    np.testing.assert_allclose(Model(centers, np.abs(weights), sigma=sigma).predict(X), expected, rtol=1e-9)


def test_a_narrow_grnn_is_the_weighted_mean_near_and_far(rng):
    X, samples, y, sigma = lattice_problem(rng, 2)
    X = 5 * X - 2
    expected = softmax(-0.5 * cdist(X, samples, "sqeuclidean") / sigma**2, axis=1) @ y
    np.testing.assert_allclose(GRNN(sigma).fit(samples, y).predict(X), expected, atol=1e-9)


def test_many_rows_keep_their_bits_on_any_threads_and_their_numbers_in_errors(rng):
    X, centers, weights, sigma = lattice_problem(rng, 2, n=140_000)
    model = Model(centers, weights, sigma=sigma)
    np.testing.assert_array_equal(model.predict(X, n_threads=1), model.predict(X, n_threads=3))
    X[7] = 1e200
    assert model.predict(X[:5000])[7] == 0
    X[7], X[139_000, 1] = 0, np.nan
    with pytest.raises(ValueError, match="NaN in row 139000, column 1"):
        model.predict(X)


@pytest.mark.parametrize(("width", "ridge"), [(3, 0), (2, 0), (2, 1e-12)])
def test_weights_that_dwarf_the_targets_keep_the_float32_promise(width, ridge, rng):
    X = rng.random((3000, 1), np.float32)
    y = np.sin(9 * X[:, 0]) + rng.normal(size=3000)
    net = RBFNetwork(centers=np.linspace(0, 1, 600)[:, None], sigma=width / 600, ridge=ridge).fit(X, y)
    np.testing.assert_allclose(
        net.predict(X), few_at_a_time(net.predict, X.astype(float)), atol=1e-4 * np.ptp(y)
    )


def test_many_small_terms_are_not_lost_together():
    samples = np.r_[np.zeros(4), np.full(20_000, 5.85), np.linspace(50, 5e4, 60_000)][:, None]
    net = GRNN(1.0).fit(samples, samples[:, 0] == 5.85)
    weight = 20_000 * np.exp(-(5.85**2) / 2)
    np.testing.assert_allclose(net.predict(np.zeros((200, 1), np.float32)), weight / (4 + weight), atol=1e-5)


@pytest.mark.parametrize("weight", [0, 1e-12])
def test_a_needle_of_no_weight_spoils_nothing(weight):
    for rng in map(np.random.default_rng, range(100)):
        centers, weights = rng.normal(size=(40, 3)).astype(np.float32), rng.normal(size=40)
        sigma = np.where(np.arange(40) < 10, 1.5e-5, 1)
        weights[:10] = weight
        expected = np.exp(-0.5 * cdist(centers, centers, "sqeuclidean") / sigma**2) @ weights
        np.testing.assert_allclose(Model(centers, weights, sigma=sigma).predict(centers), expected, atol=1e-4)
