"""Hunts for a float32 result further than 1e-4 · Σ|w| and one ulp from the float64 one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbfnet
from tests import reference

pytestmark = pytest.mark.kernel


def share_of_allowance(model, X):
    """The worst error as a fraction of the guarantee, over the batch and over some rows taken alone."""
    X = X.astype(np.float32)
    exact = model.predict(X.astype(float))
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32)
    allowance = 1e-4 * np.abs(model.weights).sum(axis=0) + np.spacing(np.abs(np.nan_to_num(rounded) / 2)) * 2
    batch = model.predict(X)
    alone = batch.copy()
    for i in range(0, len(X), 17):
        alone[i] = model.predict(X[i : i + 1])[0]
    assert batch.dtype == np.float32
    return max(np.where(y == rounded, 0, np.abs(y - exact) / allowance).max() for y in (batch, alone))


def decades(low, high):
    return st.integers(4 * low, 4 * high).map(lambda quarter: 10 ** (quarter / 4))


def hostile_weights(rng, kind, m):
    return {
        "random": rng.normal(size=m),
        "equal": np.ones(m),
        "alternating": (-1.0) ** np.arange(m),
        "first": np.eye(1, m)[0],
        "uneven": rng.normal(size=m) * 10 ** rng.uniform(-6, 0, m),
    }[kind]


@st.composite
def hostile_cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    m, d = draw(st.sampled_from([1, 2, 3, 10, 100, 300])), draw(st.sampled_from([1, 2, 3, 8, 20, 60]))
    basis = draw(st.just("gaussian") | st.sampled_from(reference.BASES))
    centers = rng.normal(size=(m, d)) * draw(decades(-2, 3))
    centers[0] += rng.normal(size=d) * draw(st.just(0) | decades(0, 4))  # an outlier
    sigma = reference.random_sigma(rng, draw(st.sampled_from(reference.SIGMA_FORMS)), m, d)
    sigma = sigma * draw(st.just(1) | decades(0, 2)) ** rng.uniform(-1, 1, np.shape(sigma))
    inv_cov = reference.random_inv_cov(rng, draw(st.sampled_from(reference.INV_COV_FORMS)), m, min(d, 8))
    inv_cov = inv_cov if d <= 8 else None

    # Queries keep to the first centre, since a model is judged where its weight is.
    steps = rng.normal(size=(96, d)) * draw(decades(-1, 1) | decades(-3, 6))
    if inv_cov is not None:
        values, vectors = np.linalg.eigh(inv_cov.reshape(-1, d, d)[0])
        steps += rng.normal(size=(96, 1)) * vectors[:, values.argmin()] * draw(st.just(0) | decades(0, 4))
    X = centers[np.where(np.arange(96) < 48, 0, rng.integers(m, size=96))] + steps

    offset, scale = draw(st.just(0) | decades(0, 7)), draw(st.just(1) | decades(-25, 25))
    centers, X = (centers + offset) * scale, (X + offset) * scale
    weights = hostile_weights(
        rng, draw(st.sampled_from(["first", "random", "equal", "alternating", "uneven"])), m
    )
    size = draw(st.just(1) | decades(-20, 20))
    normalize = basis in reference.NORMALIZABLE and draw(st.booleans())
    model = rbfnet.Model(
        centers.astype(draw(st.sampled_from([np.float32, np.float64]))),
        weights * size,
        bias=size * draw(st.just(0) | decades(-2, 6)),
        linear=rng.normal(size=d) * size / scale * draw(decades(-4, 2)) if draw(st.booleans()) else None,
        basis=basis,
        sigma=sigma * scale,
        inv_cov=inv_cov,
        norm=draw(st.sampled_from(reference.NORMS)),
        normalize=normalize,
        counts=10 ** rng.uniform(0, draw(st.integers(0, 12)), m) if normalize else None,
    )
    return model, X


@settings(max_examples=200)
@given(hostile_cases())
def test_guarantee_holds_for_hostile_models(case):
    assert share_of_allowance(*case) <= 1


@pytest.mark.parametrize("centers", [[[20000]], [[20000], [-20000]]])
def test_one_step_from_a_large_center(centers):
    centers, x = np.array(centers, np.float32), np.array([[20001]], np.float32)
    assert rbfnet.Model(centers, np.ones(len(centers))).predict(x)[0] == pytest.approx(np.exp(-0.5), abs=1e-6)
    assert rbfnet.activations(x, centers)[0, 0] == pytest.approx(np.exp(-0.5), abs=1e-6)
    assert not rbfnet.distances(centers, centers).diagonal().any()


def is_computed_in_float32(model, X):
    X = X.astype(np.float32)
    return np.mean(model.predict(X) != model.predict(X.astype(float)).astype(np.float32)) > 0.2


@pytest.mark.parametrize("n", [1, 30, 96])
def test_features_that_cancel_in_the_metric_cost_no_digits(rng, n):
    axes = rng.normal(size=(3, 5))
    ignored = np.linalg.svd(axes)[2][3:]
    centers = 3 * rng.normal(size=(60, 5))
    model = rbfnet.Model(centers, rng.normal(size=60), inv_cov=axes.T @ axes)
    X = (
        centers[rng.integers(60, size=n)]
        + 0.3 * rng.normal(size=(n, 5))
        + 1e4 * rng.normal(size=(n, 2)) @ ignored
    )
    assert share_of_allowance(model, X) <= 0.05
    assert n == 1 or is_computed_in_float32(model, X)


@pytest.mark.parametrize("basis", ["linear", "cubic", "quintic"])
def test_plain_powers_stay_in_float32_among_their_centers(rng, basis):
    model = rbfnet.Model(rng.normal(size=(400, 8)), rng.normal(size=400), basis=basis, sigma=3)
    X = rng.normal(size=(480, 8))
    assert is_computed_in_float32(model, X) and share_of_allowance(model, X) <= 1


@pytest.mark.parametrize("basis", reference.BASES)
def test_interpolating_weights(rng, basis):
    centers = rng.random((50, 2))
    design = reference.activations(centers, centers, basis, sigma=0.7)
    weights = np.linalg.lstsq(design, np.sin(6 * centers).sum(axis=1), rcond=None)[0]
    assert (
        share_of_allowance(rbfnet.Model(centers, weights, basis=basis, sigma=0.7), rng.random((99, 2))) <= 1
    )


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("basis", ["gaussian", "cauchy", "exponential", "matern52"])
def test_a_lone_heavy_unit_at_every_distance_from_the_rest(rng, basis, normalize):
    """Sweeps across the point at which each faster form must be given up."""
    for distance in np.geomspace(1, 1e5, 50):
        centers = rng.normal(size=(9, 3))
        centers[:2] += distance
        model = rbfnet.Model(centers, np.eye(9)[0], basis=basis, sigma=0.9, normalize=normalize)
        assert share_of_allowance(model, centers[0] + rng.normal(size=(96, 3))) <= 1


@pytest.mark.parametrize("basis", ["multiquadric", "thin_plate", "linear", "cubic", "quintic"])
def test_growing_bases_that_cancel_far_away(rng, basis):
    model = rbfnet.Model([[0, 0], [0.1, 0.3]], [1, -1], basis=basis)
    for distance in np.geomspace(0.1, 1e6, 40):
        assert share_of_allowance(model, distance * rng.normal(size=(48, 2))) <= 1


@pytest.mark.parametrize("stack", [(), (5,)], ids=["shared", "local"])
def test_collinear_metrics(rng, stack):
    for spread in np.geomspace(1, 1e5, 30):
        points = rng.normal(size=(101, 2)) + spread * rng.normal(size=(101, 1))
        inv_cov = np.broadcast_to(np.linalg.inv(np.cov(points.T)), (*stack, 2, 2))
        assert share_of_allowance(rbfnet.Model(points[:5], np.eye(5)[0], inv_cov=inv_cov), points[5:]) <= 1


@pytest.mark.parametrize("m", [20_000, 60_000, 200_000])
def test_many_equal_terms_do_not_drift(rng, m):
    model = rbfnet.Model(np.zeros((m, 1)), np.full(m, 0.1))
    assert share_of_allowance(model, rng.normal(size=(300, 1))) <= 1


def test_one_far_row_does_not_harm_its_neighbours(rng):
    X = rng.normal(size=(99, 2))
    X[40] = 1e30
    assert share_of_allowance(rbfnet.Model(X[:9], rng.normal(size=9), linear=[1, 2]), X) <= 1


def test_each_output_is_held_to_its_own_weights(rng):
    centers = np.vstack([rng.normal(size=(20, 2)), [[300.3, 300.7]]])
    weights = np.column_stack([np.append(np.full(20, 1e6), 0), 1e-6 * np.eye(21)[20]])
    assert share_of_allowance(rbfnet.Model(centers, weights), centers[20] + rng.normal(size=(96, 2))) <= 1
