"""The dense RBFInterpolator, against SciPy's and against brute force."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RBFInterpolator as SciPy

import rbfnet
from rbfnet import RBFInterpolator
from tests.interpolate.scenes import SCALE_FREE, surface
from tests.interpolate.scenes import SCIPY_KERNELS as KERNELS


def assert_close(actual, expected, tolerance=1e-7):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore:`degree` should not be below")
@pytest.mark.parametrize("degree", [None, -1, 0, 1, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_matches_scipy(rng, kernel, degree):
    X, Q = rng.random((170, 3)), rng.random((50, 3))
    for smoothing in (0.0, 0.01, rng.random(170) * (rng.random(170) < 0.5)):
        options = {"kernel": kernel, "epsilon": 5.0, "degree": degree, "smoothing": smoothing}
        assert_close(RBFInterpolator(X, surface(X), **options)(Q), SciPy(X, surface(X), **options)(Q))


@pytest.mark.kernel
@given(st.integers(0, 60), st.integers(1, 4), st.sampled_from(KERNELS), st.integers(0, 2**32))
def test_every_small_size_matches_scipy(extra, d, kernel, seed):
    rng = np.random.default_rng(seed)
    n = extra + {"thin_plate_spline": d + 1, "cubic": d + 1, "quintic": (d + 1) * (d + 2) // 2}.get(kernel, 1)
    X, Q = rng.random((n, d)), rng.random((7, d))
    X[:, 0] = (rng.permutation(n) + X[:, 0] / 2) / n
    options = {"kernel": kernel, "epsilon": 2 * n ** (1 / d)}
    assert_close(RBFInterpolator(X, surface(X), **options)(Q), SciPy(X, surface(X), **options)(Q), 1e-6)


@pytest.mark.kernel
def test_a_nearly_flat_gaussian_is_still_solved(rng):
    X, Q = rng.random((200, 2)), rng.uniform(0.1, 0.9, (50, 2))
    assert_close(RBFInterpolator(X, surface(X), kernel="gaussian", epsilon=1.5)(Q), surface(Q), 1e-3)


def test_three_points_by_hand():
    f = RBFInterpolator([[0], [1], [2]], [0, 1, 0], kernel="gaussian", epsilon=0.5**0.5, degree=-1)
    assert f([[0.5]])[0] == pytest.approx(0.6751069, abs=1e-7)


@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.complex64, ">c16"])
def test_shapes_dtypes_and_attributes_are_scipys(rng, shape, dtype):
    X = rng.random((20, 2)).astype(np.float32)
    d = 9 * rng.normal(size=(20, *shape))
    d = (d + 1j * d[::-1] if np.dtype(dtype).kind == "c" else d).astype(dtype)
    ours, theirs = RBFInterpolator(X, d, kernel="Quintic"), SciPy(X, d, kernel="Quintic")
    assert_close(ours(X[:5] / 2), theirs(X[:5] / 2))
    assert ours(X[:0]).shape == (0, *shape)
    assert ours.gradient(X[:5]).shape == (5, *shape, 2)
    assert ours.loo_residuals().shape == d.shape
    for name in ("y", "d", "d_shape", "d_dtype", "neighbors", "smoothing", "kernel", "epsilon", "powers"):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(9)}, "y must be 2-D"),
        ({"d": np.zeros(8)}, "each of the 9 points"),
        ({"smoothing": np.zeros(8)}, "smoothing must have shape"),
        ({"kernel": "spline"}, "kernel must be one of"),
        ({"kernel": "gaussian"}, "`epsilon` must be specified"),
        ({"degree": -2}, "degree must be at least -1"),
        ({"degree": 3}, "At least 10 data points"),
        ({"neighbors": 2}, "At least 3 data points"),
    ],
)
def test_raises_where_scipy_does(rng, change, message):
    arguments = {"y": rng.random((9, 2)), "d": rng.random(9)} | change
    with pytest.raises(ValueError):
        SciPy(**arguments)
    with pytest.raises(ValueError, match=message):
        RBFInterpolator(**arguments)


def test_refuses_what_scipy_would_answer_with_nan(rng):
    X, d = rng.random((9, 2)), rng.random(9)
    with pytest.raises(ValueError, match=r"d must be finite.*row 4"):
        RBFInterpolator(X, np.where(np.arange(9) == 4, np.nan, d))
    with pytest.raises(ValueError, match=r"x must be finite.*row 1"):
        RBFInterpolator(X, d)([[0, 0], [0, np.inf]])
    with pytest.raises(ValueError, match="x has 3 coordinates"):
        RBFInterpolator(X, d)([[0, 0, 0]])
    for bad in ({"smoothing": -1}, {"epsilon": 0}, {"smoothing": "best"}, {"inv_cov": [[1, 2], [2, 1]]}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            RBFInterpolator(X, d, **bad)


@pytest.mark.kernel
@pytest.mark.parametrize("offset", [0, 5e6])
def test_points_on_one_line(rng, offset):
    t = rng.random(30)
    X = np.column_stack([t, 0.3 * t + 0.1]) + offset
    with pytest.raises(np.linalg.LinAlgError, match=r"full column rank \(2/3\)"):
        RBFInterpolator(X, np.sin(3 * t))
    assert_close(RBFInterpolator(X, np.sin(3 * t), smoothing="auto")(X), np.sin(3 * t), 1e-3)


def test_duplicates_are_averaged():
    with pytest.warns(UserWarning, match="1 duplicate.*averaged"):
        f = RBFInterpolator([[0], [1], [1], [2]], [0, 1, 3, 2])
    np.testing.assert_allclose(f([[0], [1], [2]]), [0, 2, 2], atol=1e-12)
    np.testing.assert_allclose(f.loo_residuals()[1:3], [0, 2], atol=1e-12)


def test_smoothed_duplicates_are_kept_as_in_scipy(rng):
    X, d = np.tile(rng.random((20, 2)), (2, 1)), rng.normal(size=40)
    assert_close(RBFInterpolator(X, d, smoothing=0.1)(X / 2), SciPy(X, d, smoothing=0.1)(X / 2))


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore:`degree` should not be below")
@pytest.mark.parametrize(("kernel", "degree"), [("thin_plate_spline", 1), ("gaussian", -1), ("quintic", 1)])
def test_loo_residuals_are_those_of_refitting(rng, kernel, degree):
    X, smoothing = rng.random((30, 2)), 1e-3 * rng.random(30)
    d, options = (
        np.column_stack([surface(X), X[:, 0] ** 2]),
        {"kernel": kernel, "epsilon": 3, "degree": degree},
    )
    others = ~np.eye(30, dtype=bool)
    refits = [SciPy(X[rest], d[rest], smoothing=smoothing[rest], **options)(X[~rest])[0] for rest in others]
    assert_close(RBFInterpolator(X, d, smoothing=smoothing, **options).loo_residuals(), d - refits)


@pytest.mark.parametrize("neighbors", [None, 15])
def test_inv_cov_is_a_change_of_coordinates(rng, neighbors):
    X, Q, root = rng.random((60, 3)), rng.random((9, 3)), np.eye(3) + rng.random((3, 3))
    ours = RBFInterpolator(X, surface(X), neighbors, inv_cov=root @ root.T)
    assert_close(ours(Q), SciPy(X @ root, surface(X), neighbors)(Q @ root))


@pytest.mark.kernel
@pytest.mark.parametrize("inv_cov", [None, [[2, 1], [1, 3]]])
@pytest.mark.parametrize("kernel", KERNELS)
def test_gradient_matches_central_differences(rng, kernel, inv_cov):
    X, Q = rng.random((40, 2)), rng.random((9, 2))
    d = np.column_stack([surface(X), 1j * X[:, 0] ** 3])
    f = RBFInterpolator(X, d, kernel=kernel, epsilon=4, degree=3, inv_cov=inv_cov)
    differences = np.stack([(f(Q + step) - f(Q - step)) / 2e-5 for step in 1e-5 * np.eye(2)], axis=-1)
    assert_close(f.gradient(Q), differences, 1e-5)


@pytest.mark.parametrize("neighbors", [None, 10])
def test_max_distance_masks_far_queries(rng, neighbors):
    X, Q = rng.random((50, 2)), rng.uniform(-1, 2, (300, 2))
    f, far = RBFInterpolator(X, surface(X), neighbors), rbfnet.distances(Q, X).min(axis=1) > 0.3
    np.testing.assert_allclose(f(Q, max_distance=0.3), np.where(far, np.nan, f(Q)), rtol=1e-9)
    np.testing.assert_array_equal(np.isnan(f.gradient(Q, max_distance=0.3)).all(axis=1), far)
    assert np.isnan(f(Q + 10, max_distance=0.3)).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_auto_is_about_the_best_setting(rng, kernel):
    X, Q = 1000 * rng.random((250, 2)), 1000 * rng.random((2000, 2))
    d = surface(X / 1000) + 0.1 * rng.normal(size=250)

    def error(**options):
        return np.std(RBFInterpolator(X, d, kernel=kernel, **options)(Q) - surface(Q / 1000))

    epsilons = [1e-3] if kernel in SCALE_FREE else [1e-3, 2e-3, 4e-3]
    best = min(error(epsilon=e, smoothing=s) for e in epsilons for s in np.logspace(-5, 0, 11))
    assert error(epsilon="auto", smoothing="auto") < 1.15 * best


def test_auto_leaves_exact_data_nearly_exact(rng):
    X, Q = rng.random((1000, 2)), rng.uniform(0.1, 0.9, (500, 2))
    assert_close(RBFInterpolator(X, surface(X), kernel="gaussian", epsilon="auto")(Q), surface(Q), 1e-3)
    assert_close(RBFInterpolator(X, surface(X), smoothing="auto")(Q), SciPy(X, surface(X))(Q), 1e-3)


def test_auto_ignores_an_offset_and_the_thread_count(rng):
    X, Q = 100 * rng.random((400, 2)), 100 * rng.random((50, 2))
    d = surface(X / 100) + 0.1 * rng.normal(size=400)
    one, three = (RBFInterpolator(X, d, smoothing="auto", n_threads=n)(Q) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert_close(RBFInterpolator(X + 5e6, d, smoothing="auto")(Q + 5e6), one, 1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_auto_stays_tame_between_lines(rng, kernel):
    """Each track has its own offset, so that crossings contradict each other."""
    t, ends = np.linspace(0, 1, 100)[:, None], rng.random((6, 2, 2))
    X = np.concatenate([a + t * (b - a) for a, b in ends])
    d = surface(X) + np.repeat(0.1 * rng.normal(size=6), 100)
    pairs, share = X[rng.integers(600, size=(2, 3000))], rng.random((3000, 1))
    between = RBFInterpolator(X, d, smoothing="auto", kernel=kernel, epsilon="auto")(
        share * pairs[0] + (1 - share) * pairs[1]
    )
    assert d.min() - 0.25 * np.ptp(d) < between.min() < between.max() < d.max() + 0.25 * np.ptp(d)


@pytest.mark.parametrize("options", [{}, {"smoothing": "auto"}])
def test_a_system_too_large_is_refused(rng, options):
    with pytest.raises(MemoryError, match=r"300000 points.*720\.0 GB.*solver='auto'"):
        RBFInterpolator(rng.random((300_000, 2)), np.zeros(300_000), solver="dense", **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"neighbors": 12},
        {"neighbors": 12, "smoothing": "auto"},
        {
            "smoothing": "auto",
            "kernel": "gaussian",
            "epsilon": "auto",
            "degree": -1,
            "inv_cov": np.eye(2) + 1,
        },
    ],
)
def test_copies_give_the_same_bits(rng, tmp_path, options):
    X = np.tile(rng.random((40, 2)), (2, 1))[:45]
    with warnings.catch_warnings(action="ignore"):
        f = RBFInterpolator(X, (1 + 2j) * surface(X), **options)
    X *= 0.9  # the interpolator has its own copy
    f.save(tmp_path / "f.rbf")
    for twin in (rbfnet.load(tmp_path / "f.rbf"), pickle.loads(pickle.dumps(f)), copy.deepcopy(f)):
        np.testing.assert_array_equal(twin(X), f(X), strict=True)
        np.testing.assert_array_equal(twin.loo_residuals(), f.loo_residuals())


@pytest.mark.kernel
@pytest.mark.parametrize("kernel", ["linear", "thin_plate_spline", "cubic", "quintic", "multiquadric"])
@pytest.mark.parametrize("smoothing", [0, 1e-4, "auto"])
def test_a_far_point_spoils_nothing_or_is_refused(rng, kernel, smoothing):
    points, queries = rng.uniform(-2, 2, (200, 2)), rng.uniform(-1.5, 1.5, (50, 2))
    values, truth = (np.sin(each[:, 0]) + each[:, 1] ** 2 for each in (points, queries))

    def error():
        f = RBFInterpolator(points, values, smoothing=smoothing, kernel=kernel, epsilon=2)
        return np.std(f(queries) - truth)

    clean = error()
    for points[7, 0] in (1e3, 1e4, 1e7, 1e14, 3e38):
        try:
            assert error() < 2 * clean + 1e-3
        except np.linalg.LinAlgError:
            assert points[7, 0] >= 1e7


@pytest.mark.kernel
@pytest.mark.parametrize("kernel", ["linear", "cubic"])
def test_hundreds_of_outputs(rng, kernel):
    X, Q, d = rng.random((70, 3)), rng.random((61, 3)), rng.normal(size=(70, 203))
    f = RBFInterpolator(X, d, kernel=kernel)
    assert_close(f(Q), SciPy(X, d, kernel=kernel)(Q), 1e-10)
    assert_close(f.gradient(Q)[:, -1], RBFInterpolator(X, d[:, -1], kernel=kernel).gradient(Q), 1e-10)
