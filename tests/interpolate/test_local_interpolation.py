"""Interpolation from the nearest points: against SciPy, and guarded on points along lines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as Theirs
from scipy.spatial import KDTree

from rbfnet import RBFInterpolator
from tests.interpolate.scenes import SCIPY_KERNELS as KERNELS


def field(points):
    return np.sin(5 * points).sum(1)


def tracks(rng, wiggle, n_features=2):
    """Six lines across the unit cube, some slanted, with 150 points each."""
    t = np.linspace(0, 1, 150)[:, None]
    starts = np.c_[np.linspace(0, 0.9, 6), rng.random((6, n_features - 2))]
    lines = [
        np.c_[t, start + 0.1 * (i % 3) * t + wiggle * (np.sin(40 * t + i) + 0.1 * rng.normal(size=t.shape))]
        for i, start in enumerate(starts)
    ]
    return np.concatenate(lines)


def central_differences(f, queries, step=1e-7):
    steps = step * np.eye(queries.shape[1])
    return np.stack([(f(queries + h) - f(queries - h)) / (2 * step) for h in steps], axis=-1)


def assert_matches_scipy(points, values, queries, tolerance=1e-9, **options):
    ours, theirs = (kind(points, values, **options)(queries) for kind in (RBFInterpolator, Theirs))
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore:.*degree")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("degree", [None, -1, 0, 3])
def test_every_kernel_and_degree(rng, kernel, degree):
    points, queries = rng.random((300, 2)), rng.random((53, 2))
    assert_matches_scipy(
        points, field(points), queries, 1e-8, neighbors=25, kernel=kernel, epsilon=15, degree=degree
    )


@pytest.mark.kernel
@given(
    seed=st.integers(0, 2**32),
    n_features=st.integers(1, 4),
    neighbors=st.integers(16, 70),
    n_columns=st.sampled_from([1, 2, 19]),
    n_queries=st.integers(1, 30),
    kernel=st.sampled_from(KERNELS),
)
def test_any_shape_with_smoothing_for_each_point(seed, n_features, n_columns, n_queries, **options):
    rng = np.random.default_rng(seed)
    points, values = rng.random((90, n_features)), rng.normal(size=(90, n_columns))
    queries, smoothing = rng.random((n_queries, n_features)), rng.uniform(0.01, 1, 90)
    assert_matches_scipy(points, values, queries, smoothing=smoothing, epsilon=2, **options)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("neighbors", "kernel"), [(1, "linear"), (3, "cubic"), (256, "linear"), (257, "cubic")]
)
def test_the_fewest_neighbors_and_many(rng, neighbors, kernel):
    points, queries = rng.random((300, 2)), rng.random((4, 2)).repeat(2, axis=0)
    queries[::2] += 1e-6  # which mostly shares a neighbourhood with the next
    assert_matches_scipy(points, field(points), queries, neighbors=neighbors, kernel=kernel)


@pytest.mark.kernel
def test_a_nearly_flat_gaussian(rng):
    points, queries = rng.random((300, 2)), rng.uniform(0.1, 0.9, (60, 2))
    f = RBFInterpolator(points, field(points), 40, kernel="gaussian", epsilon=1)
    assert np.median(np.abs(f(queries) - field(queries))) < 1e-5


@pytest.mark.kernel
@pytest.mark.parametrize("slope", [0, 1, 0.3])
def test_a_line_does_not_determine_a_plane(slope):
    t = np.linspace(0, 1, 40)
    points = np.r_[np.c_[t, slope * t], [[0, 50]]]
    with pytest.raises(np.linalg.LinAlgError, match=r'degree 1.*smoothing="auto"'):
        RBFInterpolator(points, field(points), 10)([[0.5, 0.2]])


@pytest.mark.kernel
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("neighbors", "n_queries"), [(20, 30), (270, 2)])
def test_gradients(rng, kernel, neighbors, n_queries):
    points, queries = rng.random((300, 3)), rng.random((n_queries, 3))
    f = RBFInterpolator(points, np.c_[field(points), points[:, 0] ** 2], neighbors, 1e-3, kernel, epsilon=4)
    assert_allclose(f.gradient(queries), central_differences(f, queries, 1e-6), atol=1e-5)


def test_leaving_each_point_out(rng):
    points = rng.random((60, 2))
    values, smoothing = field(points), rng.uniform(0, 0.01, 60)

    def residual(i):
        others = (np.delete(array, i, axis=0) for array in (points, values, smoothing))
        return values[i] - Theirs(next(others), next(others), 12, next(others))(points[[i]])[0]

    residuals = RBFInterpolator(points, values, 12, smoothing).loo_residuals()
    assert_allclose(residuals, [residual(i) for i in range(60)], atol=1e-10)


@pytest.mark.parametrize("smoothing", [0, "auto"])
def test_same_bits_on_any_number_of_threads(rng, smoothing):
    points, queries = rng.random((500, 2)), rng.uniform(-1, 2, (3000, 2))
    one, three = (RBFInterpolator(points, field(points), 15, smoothing, n_threads=n)(queries) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "quintic"])
@pytest.mark.parametrize("wiggle", [0, 1e-6, 1e-2])
@pytest.mark.parametrize(("n_features", "offset"), [(2, 0), (2, 5e6), (3, 0)])
def test_points_along_lines_stay_in_range(rng, kernel, wiggle, n_features, offset):
    points, queries = tracks(rng, wiggle, n_features), rng.random((1000, n_features))
    values = field(points) + 0.02 * rng.normal(size=len(points))
    f = RBFInterpolator(points + offset, values, 30, "auto", kernel)
    predicted, slack = f(queries + offset), 0.1 * np.ptp(values)
    assert values.min() - slack < predicted.min() and predicted.max() < values.max() + slack
    nearest = values[KDTree(points).query(queries)[1]]
    assert np.std(predicted - field(queries)) < 1.1 * np.std(nearest - field(queries))
    assert np.std(f(points + offset) - field(points)) < 0.015


@pytest.mark.parametrize("slope", [0.05, 0.5])
def test_lines_that_cross_and_disagree(rng, slope):
    t = np.linspace(-1, 1, 200)
    points = np.r_[np.c_[t, slope * t], np.c_[t + 0.003, -slope * t]]
    predicted = RBFInterpolator(points, np.repeat([0, 1], 200), 30, "auto")(rng.uniform(-0.3, 0.3, (4000, 2)))
    assert predicted.min() > -0.1 and predicted.max() < 1.1


def test_gradients_follow_the_guard(rng):
    points, queries = tracks(rng, 1e-2), rng.random((400, 2))
    f = RBFInterpolator(
        points, np.c_[field(points), np.arange(900) // 150 % 2] + 0.1 * rng.normal(size=(900, 2)), 30, "auto"
    )
    assert_allclose(f.gradient(queries), central_differences(f, queries), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("n_features", "kernel", "noise"),
    [(1, "cubic", 0), (2, "thin_plate_spline", 0.1), (2, "quintic", 0), (2, "gaussian", 0), (4, "cubic", 0)],
)
def test_the_guard_costs_well_spread_points_nothing(rng, n_features, kernel, noise):
    points, queries = rng.random((600, n_features)), rng.random((1000, n_features))
    values = field(points) + noise * rng.normal(size=600)
    guarded = RBFInterpolator(points, values, 25, "auto", kernel, epsilon=3)
    plain = RBFInterpolator(points, values, 25, guarded.smoothing, kernel, epsilon=3)
    assert np.std(guarded(queries) - field(queries)) < 1.02 * np.std(plain(queries) - field(queries))


def test_automatic_choices_remove_noise_and_find_a_width(rng):
    points, queries = rng.random((800, 2)), rng.random((500, 2))
    noisy = RBFInterpolator(points, field(points) + 0.1 * rng.normal(size=800), 40, "auto")
    assert np.std(noisy(queries) - field(queries)) < 0.05
    exact = RBFInterpolator(1000 * points, field(points), 20, kernel="gaussian", epsilon="auto")
    assert np.std(exact(1000 * queries) - field(queries)) < 1e-3
