"""Spreads, automatic kernels and scales, curved coordinates, weights and new values."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as SciPy
from scipy.spatial.distance import cdist

from rbfnet import RBFInterpolator
from tests.interpolate.scenes import KERNELS, grid, monomials, on_sphere, rmse, surface


def krige(f, Q):
    """The weights, the values and the deviations, by the textbook's equations."""
    P, n = monomials(f.y, f.degree), len(f.y)
    K = KERNELS[f.kernel](f.epsilon * cdist(np.r_[f.y, Q], f.y))
    system = np.block([[K[:n] + np.diag(f.smoothing), P], [P.T, np.zeros(P.shape[1:] * 2)]])
    sides = np.c_[K[n:], monomials(Q, f.degree)]
    solution = np.linalg.solve(system, np.r_[f.d[:, 0], np.zeros(P.shape[1])])
    variances = K[0, 0] + f.smoothing[0] - (sides.T * np.linalg.solve(system, sides.T)).sum(axis=0)
    return solution[:n], sides @ solution, np.sqrt(variances * (solution[:n] @ f.d[:, 0]) / (n - P.shape[1]))


def rough_field(rng, roughness):
    """Random waves whose amplitudes fall by this power of their frequency."""
    frequencies = np.geomspace(1, 300, 400)
    waves = frequencies * np.exp(2j * np.pi * rng.random(400))
    phases = rng.uniform(0, 7, 400)
    return lambda X: np.cos(X @ [waves.real, waves.imag] + phases) @ frequencies**-roughness


@pytest.mark.kernel
@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("kernel", KERNELS)
def test_weights_values_and_spread_are_the_textbooks(rng, kernel, smoothing):
    X, Q = rng.random((70, 2)), rng.uniform(-0.2, 1.2, (30, 2))
    degree = -1 if kernel.startswith("matern") else None
    f = RBFInterpolator(X, surface(X), None, smoothing, kernel, 5, degree)
    for ours, theirs in zip((f.weights, *f(Q, return_std=True)), krige(f, Q), strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-6 * np.abs(theirs).max())


def test_the_spread_of_many_points_is_near_the_exact_one(rng):
    X = rng.random((2900, 2))
    X, Q = X[np.hypot(*(X - 0.5).T) > 0.25], rng.random((200, 2))
    f = RBFInterpolator(X, surface(X), kernel="linear")
    ratios = f(Q, return_std=True)[1] / krige(f, Q)[2]
    assert len(X) > 2000 and ratios.min() > 0.9999 and ratios.max() < 1.1
    assert f(X[:20], return_std=True)[1].max() < 1e-5


@pytest.mark.parametrize(("n", "neighbors"), [(500, None), (500, 30), (5000, None)])
def test_the_bands_cover_new_observations(rng, n, neighbors):
    field, X, Q = rough_field(rng, 0.5), rng.random((n, 2)), rng.random((1500, 2))
    values, truth = (field(p) + 0.3 * rng.normal(size=len(p)) for p in (X, Q))
    mean, spread = RBFInterpolator(X, values, neighbors, "auto", "linear")(Q, return_std=True)
    assert 0.91 < np.mean(abs(mean - truth) < 1.96 * spread) < 0.98


def test_the_spread_has_the_shape_of_the_values(rng):
    X = rng.random((30, 2))
    real = RBFInterpolator(X, surface(X))(X / 2, return_std=True)[1]
    spread = RBFInterpolator(X, surface(X)[:, None] * [1, 3 + 4j])(X / 2, return_std=True)[1]
    assert_allclose(spread, real[:, None] * [1, 5], rtol=1e-6, strict=True)
    with pytest.raises(ValueError, match="more points than"):
        RBFInterpolator(X[:3], X[:3])(X, return_std=True)


def test_the_automatic_kernel_follows_the_data_across_gaps(rng):
    X, Q = rng.random((900, 2)), rng.random((1500, 2))
    X = X[cdist(X, rng.random((8, 2))).min(axis=1) > 0.12]
    for field, slack in ((rough_field(rng, 0.3), 1.05), (surface, 0.1)):
        errors = [rmse(SciPy(X, field(X), kernel=k)(Q), field(Q)) for k in ("linear", "thin_plate_spline")]
        f = RBFInterpolator(X, field(X), kernel="auto")
        assert f.kernel in KERNELS and rmse(f(Q), field(Q)) < slack * min(errors)


@pytest.mark.parametrize("neighbors", [None, 30])
def test_automatic_scales_even_out_a_table(rng, neighbors):
    def table(P):
        return 30 - 5 * np.log10(P[:, 0]) + 1.3 * P[:, 1] + 0.2 * P[:, 1] ** 2

    P, Q = grid(np.linspace(2e3, 2e4, 24), np.linspace(-1, 1, 6)), rng.uniform([3e3, -1], [2e4, 1], (500, 2))
    f = RBFInterpolator(P, table(P), neighbors, inv_cov="auto")
    assert rmse(f(Q), table(Q)) < 0.02
    assert_allclose(RBFInterpolator(P, table(P), neighbors, inv_cov=f.inv_cov)(Q), f(Q))


def test_automatic_scales_find_an_idle_axis(rng):
    X, Q = rng.random((200, 3)), rng.random((500, 3))
    plain, scaled = (RBFInterpolator(X, surface(X[:, :2]), inv_cov=metric)(Q) for metric in (None, "auto"))
    assert rmse(scaled, surface(Q[:, :2])) < 0.4 * rmse(plain, surface(Q[:, :2]))


@pytest.mark.parametrize("options", [{}, {"solver": "iterative"}, {"neighbors": 20}])
def test_longitude_and_latitude_are_points_on_a_sphere(rng, options):
    P, Q = np.split(rng.uniform([-180, -90], [180, 90], (300, 2)), [250])
    f = RBFInterpolator(P, surface(on_sphere(P)), coordinates="lonlat", **options)
    expected = SciPy(on_sphere(P), surface(on_sphere(P)), options.get("neighbors"))(on_sphere(Q))
    assert_allclose(pickle.loads(pickle.dumps(f))(Q + np.array([720, 0])), expected, atol=1e-8)
    assert_array_equal(f([[0, 90], [-180, 10]]), f([[77, 90], [180, 10]]))


@pytest.mark.parametrize("kernel", ["cubic", "quintic"])
@pytest.mark.parametrize(
    "options", [{"coordinates": "lonlat"}, {"period": [360, None]}, {"period": [360, 100]}]
)
def test_curved_axes_have_no_seam_and_true_gradients(rng, options, kernel):
    def field(P):
        return np.sin(np.radians(P[:, 0])) * np.cos(np.radians(3.6 * P[:, 1]))

    P, Q = rng.uniform([0, -50], [360, 50], (400, 2)), rng.uniform([-20, -40], [20, 40], (40, 2))
    f = RBFInterpolator(P, field(P), kernel=kernel, inv_cov=4 * np.eye(2), **options)
    assert_allclose(f(Q), field(Q), atol=0.02)
    differences = np.stack([(f(Q + step) - f(Q - step)) / 2e-2 for step in 1e-2 * np.eye(2)], axis=-1)
    assert_allclose(f.gradient(Q), differences, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coordinates": "polar"}, "coordinates must be"),
        ({"coordinates": "lonlat"}, "longitude comes first"),
        ({"coordinates": "lonlat", "period": [360, None]}, "without a period"),
        ({"period": 360}, "for each of 2"),
        ({"period": [0, None]}, "must be positive"),
        ({"period": [360, None], "inv_cov": [[2, 1], [1, 2]]}, "must not mix"),
    ],
)
def test_bad_coordinates(rng, options, message):
    with pytest.raises(ValueError, match=message):
        RBFInterpolator(rng.uniform(0, 180, (20, 2)), np.zeros(20), **options)


@pytest.mark.parametrize("options", [{}, {"solver": "iterative"}, {"neighbors": 15}])
def test_new_values_on_the_same_points(rng, options):
    X, Q = rng.random((300, 2)), rng.random((40, 2))
    f = g = RBFInterpolator(X, surface(X), smoothing=1e-4, **options)
    before = f(Q)
    for values in (X**2, 1j * surface(X), np.c_[X[:, 0] ** 3, np.full(300, np.nan)]):
        g = g.with_values(values)
        assert_allclose(g(Q), SciPy(X, values, options.get("neighbors"), 1e-4)(Q), atol=1e-8)
    assert_array_equal(f(Q), before)
    with pytest.raises(ValueError, match="each of the 300 points"):
        f.with_values(X[1:])


def test_merged_points_share_their_weight_and_neighbors_have_none(rng):
    X = rng.random((20, 2))
    with pytest.warns(UserWarning, match="duplicate"):
        f = RBFInterpolator(
            np.r_[X[5:6], X], surface(np.r_[X[5:6], X]), kernel="gaussian", epsilon=3, degree=-1
        )
    assert_allclose(KERNELS["gaussian"](3 * cdist(X, f.y)) @ f.weights, surface(X), atol=1e-9)
    assert f.weights[0] == f.weights[6] and not hasattr(RBFInterpolator(X, surface(X), 10), "weights")
