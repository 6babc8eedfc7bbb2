"""`distances` and `activations` against the reference, across the edges of vectors, panels and tiles."""

import mpmath
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rbfnet
from tests import reference
from tests.reference import assert_close

pytestmark = pytest.mark.kernel

SIZES = [*range(1, 51), 71, 72, 73, 95, 96, 97, 191, 192, 193]


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize("axis", range(3), ids=["rows", "centers", "features"])
def test_every_small_size(rng, dtype, norm, axis):
    for size in SIZES:
        n, m, d = np.roll([size, 17, 19], axis)
        X, centers = rng.normal(size=(n, d)).astype(dtype), rng.normal(size=(m, d))
        assert_close(
            rbfnet.distances(X, centers, norm=norm), reference.distances(X, centers, norm=norm), dtype
        )
        units = dict(centers=centers, sigma=float(d), norm=norm)
        assert_close(rbfnet.activations(X, **units), reference.activations(X, **units), dtype)


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize("form", reference.INV_COV_FORMS)
def test_every_form_of_inv_cov(rng, dtype, norm, form):
    for n, m, d in [(1, 1, 1), (3, 5, 2), (50, 97, 7), (13, 4, 49)]:
        X, centers = rng.normal(size=(n, d)).astype(dtype), rng.normal(size=(m, d))
        metric = dict(inv_cov=reference.random_inv_cov(rng, form, m, d), norm=norm)
        expected = reference.distances(X, centers, **metric)
        assert_close(rbfnet.distances(X, centers, **metric), expected, dtype)
        assert_close(rbfnet.distances(X, centers, squared=True, **metric), expected**2, dtype)


@pytest.mark.parametrize("basis", reference.BASES)
def test_activations_under_every_form_of_sigma(rng, dtype, basis):
    X, centers = rng.normal(size=(53, 3)).astype(dtype), rng.normal(size=(99, 3))
    for form in reference.SIGMA_FORMS:
        units = dict(centers=centers, basis=basis, sigma=reference.random_sigma(rng, form, 99, 3))
        assert_close(rbfnet.activations(X, **units), reference.activations(X, **units), dtype)


def test_agrees_with_scipy(rng):
    X, centers = rng.normal(size=(40, 5)), rng.normal(size=(30, 5))
    inv_cov = np.linalg.inv(np.cov(X.T))
    assert_close(rbfnet.distances(X, centers), cdist(X, centers), float)
    assert_close(rbfnet.distances(X, centers, norm="manhattan"), cdist(X, centers, "cityblock"), float)
    assert_close(rbfnet.distances(X, centers, inv_cov), cdist(X, centers, "mahalanobis", VI=inv_cov), float)


def test_mahalanobis_check_values():
    squares = rbfnet.distances([[1, 1], [1, -1]], [[0, 0]], np.linalg.inv([[2, 1], [1, 2]]), squared=True)
    np.testing.assert_allclose(squares[:, 0], [2 / 3, 2], rtol=1e-14)


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize("form", reference.INV_COV_FORMS)
@pytest.mark.parametrize("offset", [0, 20_000])
def test_distance_to_itself_is_exactly_zero(rng, dtype, norm, form, offset):
    X = (rng.normal(size=(60, 5)) + offset).astype(dtype)
    assert not rbfnet.distances(X, X, reference.random_inv_cov(rng, form, 60, 5), norm).diagonal().any()


@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e-5, 1e5, 1e12, 1e30])
def test_distances_scale_with_the_data(rng, dtype, scale):
    X, centers = (scale * rng.normal(size=(30, 3))).astype(dtype), scale * rng.normal(size=(20, 3))
    expected = reference.distances(X, centers)
    assert_close(rbfnet.distances(X, centers), expected, dtype, scale=expected.max())


def test_close_points_far_from_the_rest_keep_their_digits(rng):
    centers = 1.7e9 + 1e6 * rng.normal(size=(20, 2))
    X = centers + 1e-3 * rng.normal(size=(20, 2))
    np.testing.assert_allclose(rbfnet.distances(X, centers), cdist(X, centers), rtol=1e-14)


@pytest.mark.parametrize("units", [[1, 1e6, 1], [1e-9, 1, 1e9]])
def test_mahalanobis_ignores_the_units_of_features(rng, units):
    X, centers = rng.normal(size=(20, 3)), rng.normal(size=(9, 3))
    inv_cov = reference.random_inv_cov(rng, "full", 9, 3)
    actual = rbfnet.distances(X * units, centers * units, inv_cov / np.outer(units, units))
    assert_close(actual, reference.distances(X, centers, inv_cov=inv_cov), float)


@pytest.mark.parametrize("units", [[1, 1e6, 1, 1], [1e-9, 1, 1e9, 1e4], [1e9, 1e-3, 1, 1]])
def test_manhattan_root_is_accurate_in_uneven_units(rng, units):
    X = rng.normal(size=(20, 4)) * units
    inv_cov = reference.random_inv_cov(rng, "full", 1, 4) / np.outer(units, units)
    with mpmath.workdps(120):
        values, vectors = mpmath.eigsy(mpmath.matrix(inv_cov))
        root = np.array((vectors * mpmath.diag(values.apply(mpmath.sqrt)) * vectors.T).tolist(), float)
    actual = rbfnet.distances(X, np.zeros((1, 4)), inv_cov, "manhattan")[:, 0]
    assert_close(actual, np.abs(X @ root).sum(axis=1), float)


def test_manhattan_ignores_the_order_of_columns(rng):
    X, centers, order = rng.normal(size=(20, 4)), rng.normal(size=(9, 4)), [2, 0, 3, 1]
    inv_cov = reference.random_inv_cov(rng, "full", 9, 4)
    shuffled = rbfnet.distances(X[:, order], centers[:, order], inv_cov[np.ix_(order, order)], "manhattan")
    assert_close(shuffled, rbfnet.distances(X, centers, inv_cov, "manhattan"), float)


@pytest.mark.parametrize("noise", [1e-1, 1e-3, 1e-5])
def test_accepts_what_numpy_inv_returns_for_collinear_data(rng, noise):
    X = rng.normal(size=(200, 3))
    X[:, 2] = X[:, 0] + X[:, 1] + noise * X[:, 2]
    inv_cov = np.linalg.inv(np.cov(X.T))
    expected = cdist(X, X[:5], "mahalanobis", VI=inv_cov)
    np.testing.assert_allclose(rbfnet.distances(X, X[:5], inv_cov), expected, rtol=1e-13 / noise**2)


@pytest.mark.parametrize("n_rows", [1, 300])
def test_a_centre_too_far_to_square_is_refused(n_rows):
    with pytest.raises(ValueError, match="must lie within"):
        rbfnet.distances(np.zeros((n_rows, 1)), [[0], [1], [1e300]])


@pytest.mark.parametrize(("basis", "query"), [("quintic", 1e70), ("cubic", 1e120), ("linear", 1e160)])
def test_a_query_whose_activations_overflow_is_refused(basis, query):
    with pytest.raises(ValueError, match="must lie within"):
        rbfnet.Model([[0], [1]], [1, -1], basis=basis).predict([[query]])


@pytest.mark.parametrize("metric", [{}, {"sigma": [[0.7, 3]]}, {"inv_cov": [[2, 0.5], [0.5, 1]]}])
def test_a_far_row_costs_its_few_companions_nothing(metric, rng):
    X, centers = np.array([[0.1, 0.2], [1e20, 1e20]]), rng.normal(size=(50, 2))
    assert_close(
        rbfnet.activations(X, centers, **metric)[:1],
        reference.activations(X[:1], centers, **metric),
        np.float64,
    )


def test_a_bad_row_among_few_is_named_as_one(rng):
    with pytest.raises(ValueError, match="X must be finite, but has NaN in row 1"):
        rbfnet.distances([[0.0], [np.nan]], rng.normal(size=(50, 1)))
