"""Second derivatives, against central differences of the gradient and against formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbfnet
from tests import reference
from tests.io.test_storage import FILES
from tests.models import mixed_model, mixed_rows, random_model

pytestmark = pytest.mark.kernel


def differenced(model, X, step=1e-6):
    steps = step * np.eye(X.shape[1])
    return np.stack([(model.gradient(X + h) - model.gradient(X - h)) / (2 * step) for h in steps], axis=-1)


def assert_matches_differences(model, X):
    hessians, expected = model.hessian(X), differenced(model, X)
    np.testing.assert_array_equal(hessians, hessians.swapaxes(-1, -2))
    np.testing.assert_allclose(hessians, expected, rtol=0, atol=1e-7 * max(1, abs(expected).max()))


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize(
    ("basis", "normalize"),
    [(basis, False) for basis in reference.BASES] + [(basis, True) for basis in reference.NORMALIZABLE],
)
def test_every_basis(rng, basis, normalize, norm):
    model = random_model(rng, 37, 3, 2, "each", basis=basis, normalize=normalize, norm=norm)
    assert_matches_differences(model, rng.normal(size=(29, 3)))


@given(
    sigma=st.sampled_from(reference.SIGMA_FORMS),
    inv_cov=st.sampled_from(reference.INV_COV_FORMS),
    norm=st.sampled_from(reference.NORMS),
    shape=st.tuples(st.integers(1, 70), st.integers(1, 9), st.sampled_from([None, 1, 3])),
    normalize=st.booleans(),
    link=st.sampled_from(["identity", "log"]),
)
def test_every_metric(sigma, inv_cov, norm, shape, normalize, link):
    rng = np.random.default_rng(0)
    model = random_model(rng, *shape, sigma, inv_cov, norm=norm, normalize=normalize, link=link)
    assert_matches_differences(model, rng.normal(size=(5, shape[1])))


def test_a_trained_projection_and_the_estimators(rng):
    X = rng.normal(size=(10, 3))
    assert_matches_differences(rbfnet.load(FILES / "v1-network-full.rbf"), X)
    net = rbfnet.load(FILES / "v1-network-projection.rbf")
    assert_matches_differences(net, rng.normal(size=(10, net.n_features_in_)))
    for net in rbfnet.RBFClassifier(4, refine=False), rbfnet.PNN(1.0), rbfnet.GRNN(1.0):
        assert_matches_differences(net.fit(X, np.arange(10) % 3), X + 0.1)


def test_through_an_encoder(rng):
    model, X = mixed_model(rng), mixed_rows(rng, 40)
    hessians, is_numeric = model.hessian(X), np.array([True, True, False, True])
    for column in np.flatnonzero(is_numeric):
        step = 1e-6 * np.eye(4)[column]
        expected = (model.gradient(X + step) - model.gradient(X - step)) / 2e-6
        np.testing.assert_allclose(hessians[..., column], expected, atol=1e-6)
    assert not hessians[..., 2].any() and not hessians.swapaxes(1, 2)[np.isnan(X)].any()


@pytest.mark.parametrize(
    ("basis", "curvature"),
    [
        *{"gaussian": -1, "multiquadric": 1, "inverse_multiquadric": -1, "cauchy": -2}.items(),
        *{"matern32": -3, "matern52": -5 / 3, "wendland_c2": -20, "cubic": 0, "quintic": 0}.items(),
        *dict.fromkeys(["linear", "exponential", "thin_plate", "hypersphere"], 0).items(),  # they have none
    ],
)
def test_on_a_centre_that_is_far_from_0(basis, curvature, dtype):
    center, inv_cov = np.array([[5e5, -3.0]]), np.array([[2, 0.5], [0.5, 1]])
    hessian = rbfnet.Model(center, [1], basis=basis, inv_cov=inv_cov).hessian(center.astype(dtype))
    reference.assert_close(hessian, curvature * inv_cov[None], dtype)


def test_far_queries_bad_rows_and_threads(rng):
    model, X = random_model(rng, 300, 4, None), rng.normal(size=(2000, 4))
    np.testing.assert_array_equal(model.hessian(X, n_threads=1), model.hessian(X, n_threads=3))
    assert model.hessian(X[:0]).shape == (0, 4, 4) and not model.hessian(1e200 * X[:3]).any()
    assert abs(random_model(rng, 30, 4, None, normalize=True).hessian(1e4 * X[:3])).max() < 1e-6
    with pytest.raises(ValueError, match="near enough"):
        random_model(rng, 30, 4, None, basis="quintic").hessian(1e200 * X[:3])
    X[1500, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 1500, column 2"):
        model.hessian(X)
    with pytest.raises(MemoryError):
        rbfnet.Model(np.zeros((1, 30_000)), [1]).hessian(np.zeros((1, 30_000)))
