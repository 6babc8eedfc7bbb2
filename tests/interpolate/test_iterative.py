"""The iterative solver and the fast sum, against the equations that define a spline and against SciPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as SciPy

import rbfnet
from rbfnet import RBFInterpolator
from tests.interpolate.scenes import (
    KERNELS,
    LAYOUTS,
    SCALE_FREE,
    kernel_sum,
    monomials,
    rmse,
    scatter,
    surface,
    without_polynomials,
)

N = 4200  # more than are solved to all digits
pytestmark = pytest.mark.filterwarnings("ignore:.*duplicate")


def assert_solves(f, tolerance=1e-6):
    """What the kernel and the smoothing leave of the values is a polynomial, and the weights sum none."""
    rows = slice(None, None, 23)
    pull = (f.smoothing * f.weights.T).T
    left = without_polynomials(
        f.y[rows], (f.d.reshape(pull.shape) - pull)[rows] - kernel_sum(f, f.y[rows]), f.degree
    )
    assert (np.abs(left) <= tolerance * np.ptp(f.d, axis=0)).all()
    assert (np.abs(f(f.y) + pull - f.d.reshape(pull.shape)) <= tolerance * np.ptp(f.d, axis=0)).all()
    P = monomials(f.y - f.y.mean(axis=0), f.degree)
    assert (np.abs(P.T @ f.weights) <= 1e-11 * np.abs(P).T @ np.abs(f.weights)).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_on_every_layout(rng, kernel, layout):
    X = scatter(rng, layout, N, 2)
    is_flat = kernel not in SCALE_FREE and layout in ("clusters", "tracks")  # across a cluster
    options = {"kernel": kernel, "epsilon": 1 if kernel in SCALE_FREE else 40, "smoothing": 1e-3 * is_flat}
    assert_solves(RBFInterpolator(X + np.array([5e5, 7e6]), surface(X), solver="iterative", **options))


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("d", "layout", "options"),
    [
        (1, "uniform", {"kernel": "cubic"}),
        (1, "grid", {"kernel": "quintic"}),
        (2, "clusters", {"degree": 3}),
        (2, "uniform", {"kernel": "matern3_2", "epsilon": 5, "degree": -1}),
        (3, "tracks", {"kernel": "linear", "tolerance": 1e-9}),
        (4, "uniform", {}),
    ],
)
def test_other_dimensions_degrees_and_tolerances(rng, d, layout, options):
    X = scatter(rng, layout, N, d)
    assert_solves(
        RBFInterpolator(X, surface(X), solver="iterative", **options), options.get("tolerance", 1e-6)
    )


def test_many_outputs_of_any_size_with_smoothing_for_each_point(rng):
    X = rng.random((N, 2))
    d = np.sin(X @ rng.normal(size=(2, 10)) * 4) * np.geomspace(1e-30, 1e30, 10)
    smoothing = 1e-3 * rng.random(N) * (rng.random(N) < 0.5)
    assert_solves(RBFInterpolator(X, d, smoothing=smoothing, solver="iterative"))


def test_polynomial_values_need_no_weights(rng):
    X = rng.random((N, 2))
    f = RBFInterpolator(X, np.c_[0 * X[:, 0], 0 * X[:, 0] + 7, X @ [1, 2]], solver="iterative")
    assert_allclose(f(3 * X), np.c_[0 * X[:, 0], 0 * X[:, 0] + 7, X @ [3, 6]], atol=1e-10)


def test_points_on_one_line_raise_unless_smoothing_is_automatic(rng):
    t = rng.random(N)
    X = np.c_[t, 0.3 * t] + 5e6
    with pytest.raises(np.linalg.LinAlgError, match="full column rank"):
        RBFInterpolator(X, np.sin(3 * t), solver="iterative")
    f = RBFInterpolator(X, np.sin(3 * t), smoothing="auto", solver="iterative")
    assert_allclose(f(X), np.sin(3 * t), atol=1e-4)


@pytest.mark.parametrize("solver", ["auto", "iterative"])
def test_few_points_keep_scipys_digits(rng, solver):
    X, Q, root = rng.random((1500, 2)), rng.random((4000, 2)), np.array([[2, 1], [0, 1]])
    d = surface(X) + 0.01 * rng.normal(size=1500)
    f = RBFInterpolator(X, d, kernel="linear", inv_cov=root @ root.T, solver=solver)
    assert_allclose(f(Q), SciPy(X @ root, d, kernel="linear")(Q @ root), rtol=0, atol=1e-9)


def test_it_agrees_with_the_dense_solver_between_the_points(rng):
    X, Q = scatter(rng, "tracks", N, 2), rng.random((3000, 2))
    d = surface(X) + 0.1 * rng.normal(size=len(X))
    fast, dense = (RBFInterpolator(X, d, smoothing=1e-3, solver=solver) for solver in ("iterative", "dense"))
    assert_allclose(fast(Q), dense(Q), rtol=0, atol=2e-5 * np.ptp(d))
    exact = dense.loo_residuals()
    assert rmse(fast.loo_residuals(), exact) < 0.02 * exact.std()


@pytest.mark.kernel
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32),
    d=st.integers(1, 3),
    layout=st.sampled_from(LAYOUTS),
    kernel=st.sampled_from(list(KERNELS)),
    reach=st.sampled_from([0.1, 1, 5]),
    tolerance=st.sampled_from([1e-3, 1e-6]),
)
def test_the_fast_sum_is_within_the_tolerance(seed, d, layout, kernel, reach, tolerance):
    rng = np.random.default_rng(seed)
    X, Q = scatter(rng, layout, N, d), 0.5 + reach * rng.uniform(-1, 1, (40_000, d))
    values = surface(X) + 0.1 * rng.normal(size=len(X))
    epsilon = 1 if kernel in SCALE_FREE else rng.uniform(5, 50)
    f = RBFInterpolator(X, values, None, 0.01, kernel, epsilon, solver="iterative", tolerance=tolerance)
    left = without_polynomials(Q[:200], f(Q)[:200] - kernel_sum(f, Q[:200]), f.degree)
    assert np.abs(left).max() <= tolerance * np.ptp(values)


@pytest.mark.kernel
@pytest.mark.parametrize(("d", "kernel"), [(1, "cubic"), (2, "thin_plate_spline"), (3, "linear")])
def test_fast_gradients_of_two_outputs(rng, d, kernel):
    X, Q = rng.random((N, d)), rng.uniform(-0.5, 1.5, (30_000, d))
    f = RBFInterpolator(X, np.c_[surface(X), X[:, 0] ** 3], smoothing=1e-6, kernel=kernel)
    few = Q[:30]  # which are summed directly
    differences = np.stack([(f(few + step) - f(few - step)) / 2e-5 for step in 1e-5 * np.eye(d)], axis=-1)
    assert_allclose(f.gradient(Q)[:30], differences, rtol=0, atol=1e-4)


def test_queries_far_outside_and_all_in_one_place(rng):
    X = rng.random((N, 2))
    f = RBFInterpolator(X, surface(X), kernel="linear")
    Q = np.r_[rng.normal(size=(6000, 2)) * np.geomspace(1, 1e8, 6000)[:, None], np.full((6000, 2), 0.3)]
    assert_allclose(f(Q)[::300], f(Q[::300]), rtol=0, atol=1e-5)


def test_same_bits_on_any_number_of_threads_and_after_loading(rng, tmp_path, capsys):
    X, Q = scatter(rng, "clusters", 9000, 3), rng.random((20_000, 3))
    one, three = (RBFInterpolator(X, surface(X), kernel="linear", n_threads=n, verbose=True) for n in (1, 3))
    assert "iteration 2 reached" in capsys.readouterr().out
    assert_array_equal(one.weights, three.weights)
    one.save(tmp_path / "f.rbf")
    for twin in (three, rbfnet.load(tmp_path / "f.rbf"), pickle.loads(pickle.dumps(one))):
        assert_array_equal(twin(Q), one(Q))
    assert capsys.readouterr().out == ""


def test_a_system_that_will_not_converge_raises_or_turns_dense(rng):
    X = rng.random((N, 2))
    options = {"kernel": "gaussian", "epsilon": 3}
    with pytest.raises(np.linalg.LinAlgError, match=r"reached \d.*tolerance is 1e-06.*Smoothing helps"):
        RBFInterpolator(X, rng.normal(size=N), solver="iterative", **options)
    assert_allclose(RBFInterpolator(X[:2500], surface(X[:2500]), **options)(X), surface(X), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "fast"}, "solver must be one of"),
        ({"tolerance": 0}, "tolerance must be between"),
        ({"tolerance": np.nan}, "tolerance must be finite"),
        ({"solver": "iterative", "degree": -1}, "needs a degree of at least 1"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ValueError, match=message):
        RBFInterpolator(rng.random((20, 2)), np.zeros(20), **options)


def test_automatic_settings_on_many_points(rng):
    X, Q = rng.random((6000, 2)), rng.random((2000, 2))
    noisy = RBFInterpolator(X, surface(X) + 0.1 * rng.normal(size=6000), smoothing="auto")
    assert rmse(noisy(Q), surface(Q)) < 0.017
    exact = RBFInterpolator(X, surface(X), kernel="matern5_2", epsilon="auto", solver="iterative")
    assert rmse(exact(Q), surface(Q)) < 1e-4
