import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbfnet import lstsq

pytestmark = pytest.mark.kernel


def gap(actual, expected):
    return np.abs(actual - expected).max() / np.abs(expected).max()


def by_svd(A, b, ridge):
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    kept = s > 1e-12 * s[0]
    return (Vt[kept].T * (s[kept] / (s[kept] ** 2 + ridge))) @ (U[:, kept].T @ b)


def by_mpmath(A, b):
    with mpmath.workdps(80):
        M = mpmath.matrix(A.tolist())
        return np.array(mpmath.lu_solve(M.T * M, M.T * mpmath.matrix(b.tolist())).tolist(), float).ravel()


def with_condition(rng, n, p, condition):
    U, V = (np.linalg.qr(rng.normal(size=(rows, p)))[0] for rows in (n, p))
    return U * np.geomspace(1, 1 / condition, p) @ V.T


def gaussians(x, centers, sigma):
    return np.exp(-0.5 * ((x[:, None] - centers) / sigma) ** 2)


SHAPES = [(1, 1, 1), (7, 3, 2), (1000, 13, 700), (5000, 200, 3), (1300, 450, 30), (60, 130, 2), (20, 900, 25)]


@pytest.mark.parametrize("ridge", [0.0, 1e-3, 1e9])
@pytest.mark.parametrize(("n", "p", "k"), SHAPES)
def test_matches_the_svd(rng, n, p, k, ridge):
    A, b = rng.normal(size=(n, p)), rng.normal(size=(n, k))
    assert gap(lstsq(A, b, ridge), by_svd(A, b, ridge)) < 1e-12


@given(st.integers(1, 80), st.integers(1, 80), st.integers(1, 80), st.sampled_from([0, 0.1]), st.integers(0))
def test_any_shape_and_rank_gives_the_shortest_solution(n, p, rank, ridge, seed):
    rng = np.random.default_rng(seed)
    A = rng.integers(1, 9, size=(n, rank)) @ rng.integers(-9, 9, size=(rank, p)) + 1.0
    b = rng.normal(size=n)
    assert gap(lstsq(A, b, ridge), by_svd(A, b, ridge)) < 1e-8


@pytest.mark.parametrize("condition", [1e1, 1e3, 1e5, 3e6, 1e7, 1e9, 1e11])
@pytest.mark.parametrize(("n", "p"), [(40, 12), (6000, 70), (700, 300)])
def test_error_grows_with_the_condition_and_not_its_square(rng, n, p, condition):
    A, x = with_condition(rng, n, p, condition), rng.normal(size=p)
    assert gap(lstsq(A, A @ x), x) < 2e-15 * condition


@pytest.mark.parametrize(("degree", "digits"), [(1, 12), (3, 10), (5, 9), (8, 7), (10, 6)])
def test_polynomials_in_raw_powers(rng, degree, digits):
    t = rng.uniform(-9, -3, 80)
    A, b = np.vander(t, degree + 1), np.sin(t) + 0.01 * rng.normal(size=80)
    assert gap(lstsq(A, b), by_mpmath(A, b)) < 10.0**-digits


def test_the_scale_of_a_column_only_scales_its_coefficient(rng):
    A, b, scales = rng.normal(size=(200, 9)), rng.normal(size=200), np.geomspace(1e-20, 1e20, 9)
    assert_allclose(lstsq(A * scales, b) * scales, by_svd(A, b, 0), rtol=1e-11)


@pytest.mark.parametrize("ridge", [0.0, "auto"])
@pytest.mark.parametrize("shape", [(50, 4), (4, 50)])
@pytest.mark.parametrize(("a_scale", "b_scale"), [(1e200, 1e180), (1e-200, 1), (1, 1e-250), (1e-170, 1e-170)])
def test_magnitudes_whose_squares_do_not_fit(rng, shape, a_scale, b_scale, ridge):
    A = rng.normal(size=shape)
    b = A[:, 0] + 0.3 * rng.normal(size=len(A))
    assert gap(lstsq(A * a_scale, b * b_scale, ridge) * (a_scale / b_scale), lstsq(A, b, ridge)) < 1e-6


@pytest.mark.parametrize("n", [30, 50_000])
def test_redundant_columns_share_their_coefficient(rng, n):
    x, levels = rng.normal(size=(n, 2)), np.eye(3)[np.arange(n) % 3]
    A = np.column_stack([x, x.sum(1), x[:, 0], levels, np.full(n, 0.1), np.ones(n), np.zeros(n)])
    b = x[:, 0] + levels[:, 1] + rng.normal(size=n)
    assert gap(lstsq(A, b), by_svd(A, b, 0)) < 1e-11


def test_zeros_give_zeros():
    for ridge in (0.0, 1.0, "auto"):
        assert_array_equal(lstsq(np.zeros((5, 3)), np.ones(5), ridge), np.zeros(3))
        assert_array_equal(lstsq(np.zeros((2, 30)), np.ones(2), ridge), np.zeros(30))
        assert_array_equal(lstsq(np.eye(5, 3), np.zeros(5), ridge), np.zeros(3))
        assert_array_equal(lstsq(np.ones((0, 3)), np.ones(0), ridge), np.zeros(3))
        assert lstsq(np.ones((5, 0)), np.ones((5, 2)), ridge).shape == (0, 2)


@pytest.mark.parametrize(("n", "p", "sigma"), [(50, 50, 5.0), (3000, 200, 0.1), (40, 300, 0.3)])
def test_nearly_flat_gaussians_fit_as_well_as_the_svd(rng, n, p, sigma):
    t = rng.random(n)
    A, b = gaussians(t, np.linspace(0, 1, p), sigma), np.sin(3 * t)
    x, reference = lstsq(A, b), by_svd(A, b, 0)
    assert np.linalg.norm(A @ x - b) < 2 * np.linalg.norm(A @ reference - b) + 1e-10


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ridge", [0.0, 1.0, "auto"])
@pytest.mark.unsanitized("measures memory")
def test_a_very_wide_matrix_needs_little_memory(ridge):
    script = f"""
import numpy as np, rbfnet
A = np.random.default_rng(0).normal(size=(10, 100_000))
assert np.allclose(A @ rbfnet.lstsq(A + 1, np.ones(10), {ridge!r}), 0, atol=0.2)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 200_000  # kB


@pytest.mark.parametrize("ridge", [0.0, "auto"])
@pytest.mark.parametrize(
    ("n", "p", "condition"), [(9000, 40, 1e4), (9000, 40, 1e9), (1500, 330, 1e3), (500, 330, 1e18)]
)
def test_same_bits_on_any_thread_count(rng, n, p, condition, ridge):
    A, b = with_condition(rng, n, p, condition), rng.normal(size=(n, 2))
    for n_threads in (2, 5):
        assert_array_equal(lstsq(A, b, ridge, n_threads), lstsq(A, b, ridge, 1))


def test_any_layout_and_precision(rng):
    A, b = rng.normal(size=(300, 30)).astype(np.float32), rng.normal(size=(300, 2)).astype(np.float32)
    expected = lstsq(A.astype(float), b.astype(float))
    for dtype in (np.float32, np.float64):
        for layout in (np.asfortranarray, lambda M: M[::-1, ::-1].copy()[::-1, ::-1]):
            x = lstsq(layout(A.astype(dtype)), layout(b))
            assert_array_equal(x, expected.astype(dtype), strict=True)


def brute_force_loo(A, b, ridge):
    rest = ~np.eye(len(A), dtype=bool)
    return sum(np.sum((A[i] @ by_svd(A[rest[i]], b[rest[i]], ridge) - b[i]) ** 2) for i in range(len(A)))


def chosen_ridge(A, b):
    """At the solution, Aᵀ(b − Ax) = ridge · x."""
    x = lstsq(A, b, "auto")
    return np.vdot(x, A.T @ (b - A @ x)) / np.vdot(x, x)


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "lognormal"])
@pytest.mark.parametrize(("n", "p", "k"), [(60, 8, 1), (40, 30, 3), (35, 50, 1), (33, 140, 2)])
def test_auto_ridge_minimises_the_leave_one_out_error(rng, n, p, k, draw):
    A = getattr(rng, draw)(size=(n, p))
    b = np.tanh(A) @ rng.normal(size=(p, k)) + rng.normal(size=(n, k))
    best = min(brute_force_loo(A, b, ridge) for ridge in np.geomspace(1e-4, 1e8, 25))
    assert brute_force_loo(A, b, chosen_ridge(A, b)) < 1.01 * best


@pytest.mark.parametrize(("n", "p"), [(8, 3), (12, 20), (25, 120)])
def test_auto_ridge_on_few_rows_also_heeds_the_marginal_likelihood(rng, n, p):
    A = rng.normal(size=(n, p)) / np.arange(1, p + 1)
    b = A[:, 0] + 0.5 * rng.normal(size=n)

    def criterion(ridge):
        covariance = np.eye(n) + A @ A.T / ridge
        marginal = b @ np.linalg.solve(covariance, b) * np.linalg.det(covariance) ** (1 / n)
        return np.sqrt(brute_force_loo(A, b, ridge) * marginal)

    assert criterion(chosen_ridge(A, b)) < 1.005 * min(map(criterion, np.geomspace(1e-4, 1e4, 33)))


def test_auto_ridge_from_a_sample_of_sorted_rows(rng):
    t = np.sort(rng.random(12_000))
    A, b = gaussians(t, np.linspace(0, 1, 150), 0.01), np.sin(9 * t) + rng.normal(size=len(t))
    U, s, _ = np.linalg.svd(A, full_matrices=False)

    def loo(ridge):
        kept = s**2 / (s**2 + ridge)
        return np.sum(((b - U @ (kept * (b @ U))) / (1 - U**2 @ kept)) ** 2)

    assert loo(chosen_ridge(A, b)) < 1.0005 * min(map(loo, np.geomspace(1e-3, 1e4, 29)))


@pytest.mark.parametrize("n", [300, 10_000])
def test_auto_ridge_spans_exact_data_to_pure_noise(rng, n):
    t = rng.random(n)
    A = gaussians(t, np.linspace(0, 1, 60), 0.1)
    b = A @ np.sin(np.arange(60) / 6) / 10
    assert np.std(A @ lstsq(A, b, "auto") - b) < 1e-7
    noise = rng.normal(size=n)
    noise -= 0.9 * A @ by_svd(A, noise, 1e-6)
    assert np.std(A @ lstsq(A, noise, "auto")) < 1e-4


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("p", [1, 3, 40])
def test_auto_ridge_on_very_few_rows(rng, n, p):
    A, b = rng.normal(size=(n, p)), rng.normal(size=n)
    assert np.linalg.norm(A @ lstsq(A, b, "auto") - b) < np.linalg.norm(b)


@pytest.mark.parametrize("shape", [(400, 5), (20, 300)])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named_by_its_row(shape, value, word):
    A, b = np.ones(shape), np.ones(shape[0])
    b[11] = value
    with pytest.raises(ValueError, match=f"b must be finite, but has {word} in row 11"):
        lstsq(A, b)
    A[17, 3] = value
    with pytest.raises(ValueError, match=f"A must be finite, but has {word} in row 17, column 3"):
        lstsq(A, b)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((4, 2)), np.ones(3)), "b must have one row for each of the 4 rows of A, but has 3"),
        ((np.ones(4), np.ones(4)), "A must be 2-D"),
        ((np.eye(2), np.ones(2), -1), "ridge must be finite and not negative, but is -1"),
        ((np.eye(2), np.ones(2), "gcv"), "ridge must be 'auto' or a number, but is 'gcv'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        lstsq(*arguments)
