"""Points and values that once gave wrong results in silence."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as SciPy

from rbfnet import RBFInterpolator
from tests.interpolate.scenes import grid, on_sphere, rmse, surface

SOLVERS = {"dense": {"solver": "dense"}, "iterative": {"solver": "iterative"}, "local": {"neighbors": 25}}
each_solver = pytest.mark.parametrize("options", SOLVERS.values(), ids=SOLVERS)


def test_points_that_differ_by_rounding_are_one():
    x = np.array([0, 0.1, 0.2, 0.3, 0.1 + 0.2, 0.4, 0.5])[:, None]
    with pytest.warns(UserWarning, match="1 duplicate"):
        f = RBFInterpolator(x, [0, 1, 2, 2.9, 3.1, 4, 5])
    for twin in (f, pickle.loads(pickle.dumps(f))):
        assert_allclose(twin(x), [0, 1, 2, 3, 3, 4, 5], atol=1e-12)


@each_solver
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_globe_repeats_its_poles_and_its_date_line(rng, options, dtype):
    P = on_sphere(grid(np.arange(-180, 181, 10), np.arange(-90, 91, 15)).astype(dtype))
    Q = on_sphere(rng.uniform([-180, -70], [180, 70], (300, 2)))
    with pytest.warns(UserWarning, match=f"{2 * 36 + 11} duplicate"):
        f = RBFInterpolator(P, surface(P), **options)
    assert rmse(f(Q), surface(Q)) < 0.02


@each_solver
def test_stations_that_were_surveyed_again(rng, options):
    X, Q = rng.random((300, 2)), rng.uniform(0.1, 0.9, (300, 2))
    again = np.tile(X[:20], (2, 1)) + 1e-7 * rng.normal(size=(40, 2))
    values = np.r_[surface(X), surface(again) + 0.01 * rng.normal(size=40)]
    with pytest.warns(UserWarning, match="40 duplicate"):
        f = RBFInterpolator(np.r_[X, again], values, **options)
    assert rmse(f(Q), surface(Q)) < 0.01


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["converging", "ball", "unlike axes", "random line"])
def test_points_that_are_truly_close_stay_apart(rng, kind):
    radii = np.geomspace(1e-8, 0.1, 60)[:, None] if kind == "converging" else 1e-7
    if kind == "random line":
        X = rng.random((20_000, 1))
    elif kind == "unlike axes":
        X = grid(np.arange(10) * 1e5, np.arange(5) * 0.01)
    else:
        X = np.r_[rng.random((40, 2)), 0.4 + radii * rng.normal(size=(60, 2))]
    values = rng.normal(size=len(X))
    assert_allclose(RBFInterpolator(X, values, 8, kernel="linear")(X), values, atol=1e-6)


@each_solver
@pytest.mark.parametrize("direction", [(0.3, 0.5), (0, 1)])
@pytest.mark.parametrize("rounding", ["float64", "float32", "millimetres"])
def test_points_on_a_line_up_to_rounding_raise(rng, options, direction, rounding):
    t = 1000 * rng.random((60, 1))
    X = {
        "float64": (t * direction + 3 * t + np.array([5e5, 7e6])) - 3 * t,
        "float32": np.float32(t * direction + 100),
        "millimetres": (t * direction + np.array([5e5, 7e6])).round(3),
    }[rounding]
    with pytest.raises(np.linalg.LinAlgError, match="line"):
        RBFInterpolator(X, np.sin(t / 200), **options)(X[:5] + np.array([50, 0]))


@each_solver
def test_a_coarse_grid_in_float32_is_no_line(rng, options):
    offsets, Q = grid(np.arange(12), np.arange(12)), rng.uniform(1, 10, (50, 2))
    f = RBFInterpolator(np.float32(offsets + np.array([5e5, 5e6])), surface(offsets / 12), **options)
    assert_allclose(f(Q + np.array([5e5, 5e6])), surface(Q / 12), atol=0.01)


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(5))
def test_a_flat_gaussian_is_as_good_as_scipys(seed):
    X, Q = np.split(np.random.default_rng(seed).random((600, 2)), [100])
    assert_allclose(RBFInterpolator(X, surface(X), kernel="gaussian", epsilon=1)(Q), surface(Q), atol=0.01)


@pytest.mark.kernel
@each_solver
def test_an_interpolant_that_misses_its_values_raises(rng, options):
    X = rng.random((100, 2))
    with pytest.raises(np.linalg.LinAlgError, match="larger epsilon"):
        RBFInterpolator(X, rng.normal(size=100), kernel="gaussian", epsilon=0.1, **options)(X)


def test_one_bad_output_among_many_raises(rng):
    X = rng.random((100, 2))
    values = X @ rng.normal(size=(2, 40))
    assert_allclose(RBFInterpolator(X, values, kernel="gaussian", epsilon=0.5)(X), values, atol=1e-4)
    values[:, 17] = 1e-9 * rng.normal(size=100)
    with pytest.raises(np.linalg.LinAlgError, match="misses the values"):
        RBFInterpolator(X, values, kernel="gaussian", epsilon=0.5)


@each_solver
@pytest.mark.parametrize("unit", [1, 1e-2, 1e-4])
def test_points_without_smoothing_are_met_beside_points_with_much(rng, options, unit):
    X, smoothing = unit * rng.random((60, 2)), np.where(np.arange(60) % 3, 1.0, 0)
    values = surface(X / unit) + 0.1 * rng.normal(size=60)
    f = RBFInterpolator(X, values, smoothing=smoothing, kernel="cubic", **options)
    assert_allclose(f(X)[::3], values[::3], rtol=0, atol=1e-9)


@pytest.mark.parametrize("n", [40, 1500])
def test_automatic_smoothing_keeps_a_signed_distance(n):
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    f = RBFInterpolator(
        np.r_[ring, 1.01 * ring, 0.99 * ring], np.repeat([0, 0.01, -0.01], n), smoothing="auto"
    )
    assert_allclose(f(1.05 * ring), 0.05, atol=0.015)


@pytest.mark.parametrize(("n", "neighbors"), [(400, None), (400, 30), (4200, None)])
def test_a_noisy_output_does_not_blur_a_clean_one(rng, n, neighbors):
    X, Q = rng.random((n, 2)), rng.random((500, 2))
    clean, truth = (np.sin(14 * p[:, 0]) * np.cos(11 * p[:, 1]) for p in (X, Q))
    values = np.c_[X[:, 0] ** 2 + 0.3 * rng.normal(size=n), clean]
    f = RBFInterpolator(X, values, neighbors, "auto")
    assert rmse(f(Q)[:, 0], Q[:, 0] ** 2) < 0.1
    assert rmse(f(Q)[:, 1], truth) < 1.2 * rmse(RBFInterpolator(X, clean, neighbors)(Q), truth)
    assert_array_equal(pickle.loads(pickle.dumps(f))(Q), f(Q))
    if neighbors is None:
        assert_allclose(RBFInterpolator(X, values, smoothing=f.smoothing)(Q), f(Q), atol=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "multiquadric"])
@pytest.mark.parametrize("n_close", [10, 300])
def test_a_cluster_does_not_spoil_the_automatic_width(rng, kernel, n_close):
    X, Q = rng.random((100, 2)), rng.uniform(0.1, 0.9, (300, 2))
    X = np.r_[X, 0.4 + 1e-3 * rng.normal(size=(n_close, 2))]
    assert rmse(RBFInterpolator(X, surface(X), kernel=kernel, epsilon="auto")(Q), surface(Q)) < 1e-3


def test_unlike_units_do_not_spoil_the_automatic_width(rng):
    X, Q, units = rng.random((150, 2)), rng.uniform(0.1, 0.9, (300, 2)), np.array([1e4, 0.1])
    f = RBFInterpolator(X * units, surface(X), kernel="gaussian", epsilon="auto")
    assert rmse(f(Q * units), surface(Q)) < 1e-3
    assert RBFInterpolator(X, surface(X), kernel="gaussian", epsilon="auto").inv_cov is None


@pytest.mark.parametrize("neighbors", [None, 12])
def test_nan_stays_in_its_query_or_output_as_in_scipy(rng, neighbors):
    X, Q = rng.random((60, 2)), rng.random((50, 2))
    values = surface(X)[:, None] * np.arange(1, 4)
    values[3, 1] = Q[2, 0] = np.nan
    f = RBFInterpolator(X, values, neighbors)
    assert_allclose(f(Q[3:]), SciPy(X, values, neighbors)(Q[3:]), atol=1e-9)
    for result in (f(Q), f.gradient(Q)[..., 1], f(Q, return_std=True)[1]):
        assert np.isnan(result[2]).all() and np.isfinite(np.delete(result, 2, axis=0)[:, [0, 2]]).all()
    assert rmse(RBFInterpolator(X, values, neighbors, "auto")(Q[3:])[:, 0], surface(Q[3:])) < 0.1


def test_dates_count_in_their_own_unit_whatever_the_querys():
    days = np.datetime64("2024-02-20") + np.array([0, 3, 4, 9, 15])[:, None]
    f = pickle.loads(pickle.dumps(RBFInterpolator(days, [0, 3, 4, 9, 15], kernel="cubic")))
    hours = np.array([["2024-03-01T12"], ["NaT"]], "datetime64[h]")
    assert_allclose(f(hours), [10.5, np.nan])
    assert_allclose(f.gradient(days), 1)
    with pytest.raises(ValueError, match="x must be datetime64"):
        f(days - days[0])


def test_it_can_be_subscripted():
    assert RBFInterpolator[float].__origin__ is RBFInterpolator
