"""RBFNetwork's output weights under a given hidden layer, against NumPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from tests import reference
from tests.fitting import SQUARE, fit, rmse, sample
from tests.reference import BASES, NORMS, SIGMA_FORMS


def test_xor():
    net = fit(SQUARE, [0, 0, 1, 1], centers=SQUARE[:2], sigma=np.sqrt(0.5), ridge=0)
    assert_allclose([*net.weights_, net.bias_], [-2.5026503, -2.5026503, 2.8413472], atol=1e-7)


def test_two_discs(rng):
    X, centers = rng.uniform(-3, 3, (200, 2)), [[-1.5, 0], [1.5, 0]]
    inside = reference.distances(X, centers) < 1
    net = fit(X, inside, centers=centers, sigma=1, basis="hypersphere", ridge=0)
    assert_array_equal(net.transform([[-1.4, 0.2], [2, 0.5], [0, 0]]), [[1, 0], [0, 1], [0, 0]])
    assert_allclose(net.predict(X), inside, atol=1e-12)


def test_three_point_interpolant():
    net = fit([[0], [1], [2]], [0, 1, 0], centers="all", sigma=1, ridge=0, degree=-1)
    assert_allclose(net.weights_, [-1.5179341, 2.8413472, -1.5179341], atol=1e-7)
    assert_allclose(net.predict([[0.5]]), [0.6751069], atol=1e-7)
    assert net.bias_ == 0 and net.linear_ is None


@pytest.mark.kernel
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("basis", BASES)
def test_weights_are_ridge_regression_on_the_activations(rng, data, basis, norm):
    (X, y), weights = data, rng.uniform(0.1, 3, 200)
    layer = dict(centers=X[:15] + 0.1, sigma=2.5, basis=basis, norm=norm)
    net = fit(X, y, weights, ridge=0.3, **layer)
    assert_allclose(net.transform(X), reference.activations(X, **layer), atol=1e-10)
    expected = Ridge(0.3, solver="svd").fit(net.transform(X), y, weights)
    assert_allclose([*net.weights_, net.bias_], [*expected.coef_, expected.intercept_], atol=1e-7)
    assert net.ridge_ == net.report_["ridge"] == 0.3


@pytest.mark.parametrize("solver", ["cholesky", "gradient"])
@pytest.mark.parametrize("normalize", [False, True, "counts"])
@pytest.mark.parametrize("degree", [-1, 0, 1])
def test_the_tail_is_not_penalised(rng, data, degree, normalize, solver):
    X, y = data[0] + 3, np.column_stack([data[1] + 7, 100 * data[0][:, 2]])
    weights = rng.uniform(0.1, 3, 200)
    net = fit(
        X, y, weights, centers=X[:12], sigma=1.3, ridge=2, degree=degree, normalize=normalize, solver=solver
    )
    phi = reference.activations(X, X[:12], sigma=1.3)
    if normalize:
        phi *= np.bincount(phi.argmax(axis=1), weights) if normalize == "counts" else 1
        phi /= phi.sum(axis=1, keepdims=True)
    A = np.column_stack([phi, np.ones(200), X])[:, : 12 + [0, 1, 4][degree + 1]]
    penalty = np.diag(2.0 * (np.arange(A.shape[1]) < 12))
    expected = A @ np.linalg.solve(A.T * weights @ A + penalty, A.T * weights @ y)
    tolerance = 1e-9 if solver == "cholesky" else 1e-4
    assert_allclose(net.predict(X) / y.std(axis=0), expected / y.std(axis=0), atol=tolerance)
    assert (net.report_["degree"], net.report_["solver"]) == (degree, solver)
    assert (net.linear_ is not None) == (degree == 1)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("inv_cov", reference.INV_COV_FORMS)
def test_descent_finds_the_weights_that_cholesky_does(rng, data, inv_cov, norm):
    X, y = data[0] * [1, 3, 0.5], data[1]
    matrices = reference.random_inv_cov(rng, inv_cov, 10, 3)
    for form in SIGMA_FORMS:
        layer = dict(centers=X[:10], sigma=reference.random_sigma(rng, form, 10, 3), inv_cov=matrices)
        direct, descended = (
            fit(X, y, norm=norm, ridge=0.1, solver=s, **layer) for s in ("cholesky", "gradient")
        )
        assert_allclose(descended.predict(X), direct.predict(X), atol=1e-3, err_msg=form)
        assert descended.n_iter_ > 1


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("scale", [[1e8, 1e8, 1e8], [1e-8, 1e-8, 1e-8], [1e7, 1, 1e-2]], ids=str)
def test_descent_under_a_matrix_in_any_units(rng, data, scale, norm):
    X, y = data[0] * scale, data[1]
    matrix = reference.random_inv_cov(rng, "full", 10, 3) / np.outer(scale, scale)
    options = dict(centers=X[:10], inv_cov=matrix, norm=norm, ridge=0.1)
    assert_allclose(
        fit(X, y, solver="gradient", **options).predict(X), fit(X, y, **options).predict(X), atol=1e-3
    )


def test_descent_with_widths_far_below_the_spacing(data):
    X, y = 1e8 * data[0], data[1]
    options = dict(centers=X[:10], sigma=1, basis="linear", ridge=0)
    assert_allclose(
        fit(X, y, solver="gradient", **options).predict(X), fit(X, y, **options).predict(X), atol=1e-2
    )


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("covariance", ["full", "local_full"])
def test_descent_under_a_metric_of_rank_zero(covariance, norm):
    net = fit([[1, 2]], [3], covariance=covariance, norm=norm, solver="gradient")
    assert_allclose(net.predict([[1, 2], [5, 0]]), 3)


def test_max_iter_bounds_descent(data):
    assert fit(*data, n_centers=20, refine=False, solver="gradient", max_iter=3).n_iter_ == 3


def test_a_linear_tail_is_chosen_only_where_it_helps(data):
    X, y = data
    options = dict(n_centers=10, sigma=0.7, refine=False)
    assert_allclose(fit(X, X @ [1, 2, 3], **options).linear_, [1, 2, 3], atol=1e-6)
    assert fit(X, y + X[:, 0], normalize=True, **options).linear_ is None


def test_the_validation_error_of_a_given_layer_is_leave_one_out(rng):
    X, y = sample(rng, 40)
    options = dict(centers=X[:10] + 0.1, sigma=2, degree=0)
    net = fit(X, y, **options)
    errors = [
        rmse(fit(X, y, np.arange(40) != i, ridge=net.ridge_, **options), X[[i]], y[i]) for i in range(40)
    ]
    assert net.report_["validation_error"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-4)
    assert net.report_["condition"] > 1
    assert all(seconds >= 0 for seconds in net.report_["seconds"].values())


@pytest.mark.parametrize("normalize", [False, "counts"])
def test_sample_weights_are_repeats(rng, data, normalize):
    (X, y), repeats = data, rng.integers(0, 4, 200)
    options = dict(centers=X[:12], sigma=1.5, ridge=0.5, normalize=normalize)
    repeated = fit(X.repeat(repeats, axis=0), y.repeat(repeats), **options)
    assert_allclose(fit(X, y, repeats, **options).predict(X), repeated.predict(X), atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"max_iter": 10}, {"refine": False}, {"centers": "all", "sigma": 2}], ids=str
)
def test_rows_of_no_weight_are_dropped(data, options):
    (X, y), kept = data, np.arange(200) % 3 > 0
    weighted = fit(np.where(kept[:, None], X, 1e9), np.where(kept, y, -1e9), kept, **options)
    assert_allclose(weighted.predict(X, True), fit(X[kept], y[kept], **options).predict(X, True), atol=1e-8)


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
@pytest.mark.parametrize("refine", [False, True])
def test_only_the_ratios_of_sample_weights_matter(rng, data, refine, factor):
    weights, options = rng.uniform(0.5, 2, 200), dict(n_centers=12, refine=refine, max_iter=20)
    scaled, plain = (fit(*data, weights * each, **options).predict(data[0], True) for each in (factor, 1))
    assert_allclose(scaled, plain, atol=1e-3)


def test_outputs_are_solved_independently_and_keep_their_shape(data):
    X, y = data
    Y, options = np.column_stack([y, 1e6 * X[:, 2], np.ones(200)]), dict(centers=X[:12], sigma=1.5, ridge=0.1)
    net = fit(X, Y, **options)
    assert (net.weights_.shape, net.bias_.shape, net.gradient(X).shape) == ((12, 3), (3,), (200, 3, 3))
    assert_allclose(net.predict(X).T, [fit(X, column, **options).predict(X) for column in Y.T], rtol=1e-8)
    assert np.shape(fit(X, Y[:, :1], **options).predict(X, return_std=True)) == (2, 200, 1)
