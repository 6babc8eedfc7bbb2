"""RBFNetwork under each of its options, against NumPy and scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge, RidgeCV

import reference
from rbfnet import Model, RBFClassifier, RBFNetwork
from reference import BASES, NORMS, SIGMA_FORMS

COVARIANCES = ["auto", "spherical", "diagonal", "full", "local_diagonal", "local_full"]
CENTER_RULES = ["kmeans", "online_kmeans", "random", "greedy"]
SQUARE = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]])


def wave(X):
    return np.sin(X[:, 0]) + 0.5 * X[:, 1] ** 2


def sample(rng, n=200, d=3, noise=0.05):
    X = rng.uniform(-2, 2, (n, d))
    return X, wave(X) + noise * rng.normal(size=n)


@pytest.fixture
def data(rng):
    return sample(rng)


def fit(X, y, sample_weight=None, **options):
    return RBFNetwork(**{"n_threads": 1} | options).fit(X, y, sample_weight)


def rmse(net, X, y):
    return np.sqrt(np.mean((net.predict(X) - y) ** 2))


def layer_of(net):
    return dict(centers=net.centers_, sigma=net.sigma_, inv_cov=net.inv_cov_, basis=net.basis, norm=net.norm)


def assert_rebuilds(net, X):
    readout = dict(weights=net.weights_, bias=net.bias_, linear=net.linear_, counts=net.counts_)
    arguments = layer_of(net) | readout | {"normalize": net.normalize}
    outputs = net.model_.predict(X)
    assert_allclose(Model(**arguments).predict(X), outputs, atol=1e-6 * (1 + np.ptp(outputs)))


# Given centres and widths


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


# Self-organised centres and widths


def test_width_rules():
    options = dict(centers="all", covariance="spherical", refine=False)
    assert_allclose(fit(SQUARE, [0, 0, 1, 1], sigma="max_distance", **options).sigma_, 0.5)
    line = ([[0], [1], [2]], [0, 1, 0])
    assert_allclose(fit(*line, sigma="neighbors", **options).sigma_, np.sqrt([2.5, 1, 2.5]))
    assert_allclose(fit(*line, sigma="neighbors", n_neighbors=1, **options).sigma_, 1)


@pytest.mark.parametrize("norm", NORMS)
def test_width_rules_measure_in_the_given_metric(rng, data, norm):
    metric = dict(inv_cov=reference.random_inv_cov(rng, "full", 9, 3), norm=norm)
    options = dict(centers=data[0][:9], refine=False, **metric)
    rho = np.sort(reference.distances(data[0][:9], data[0][:9], **metric))
    assert_allclose(fit(*data, sigma="max_distance", **options).sigma_, rho.max() / np.sqrt(18))
    nearest = np.sqrt(np.mean(rho[:, 1:4] ** 2, axis=1))
    assert_allclose(fit(*data, sigma="neighbors", n_neighbors=3, **options).sigma_, nearest)


@pytest.mark.parametrize("centers", ["kmeans", "online_kmeans"])
def test_clustered_grnn(rng, centers):
    sizes, values = np.array([10, 30, 60]), np.array([1.0, 5, -2])
    labels = rng.permutation(np.repeat([0, 1, 2], sizes))
    X = 10.0 * labels[:, None] + 0.01 * rng.normal(size=(100, 1))
    net = fit(
        X, values[labels], n_centers=3, centers=centers, sigma=1, normalize="counts", ridge=0, refine=False
    )
    order, means = np.argsort(net.centers_[:, 0]), np.bincount(labels, X[:, 0])[:, None] / sizes[:, None]
    assert_allclose(net.centers_[order], means, atol=1e-12)
    assert_array_equal(net.counts_[order], sizes)
    queries = np.array([[5.0], [15.1]])
    phi = sizes * reference.activations(queries, means)
    assert_allclose(net.predict(queries), phi @ values / phi.sum(axis=1))
    assert_allclose(net.predict([[-1000], [1000]]), values[[0, 2]])


def test_kmeans_centers_are_the_weighted_means_of_their_rows(rng, data):
    (X, y), weights = data, rng.uniform(0.1, 5, 200)
    centers = fit(X, y, weights, n_centers=5, covariance="spherical", refine=False).centers_
    members = (reference.distances(X, centers).argmin(axis=1) == np.arange(5)[:, None]) * weights
    assert_allclose(centers, members @ X / members.sum(axis=1, keepdims=True), atol=0.03)


def test_random_centers_are_distinct_rows_that_follow_the_seed(data):
    X, y = (np.repeat(array[:30], 5, axis=0) for array in data)
    options = dict(n_centers=20, centers="random", refine=False)
    first, again, other = (fit(X, y, random_state=seed, **options).centers_ for seed in (0, 0, 1))
    assert len({*map(tuple, first)} & {*map(tuple, X)}) == 20
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("ridge", [0, 0.5])
@pytest.mark.parametrize("degree", [-1, 0, 1])
def test_greedy_centers_each_remove_the_most_residual(rng, degree, ridge):
    (X, y), chosen = sample(rng, 60), []
    phi, tail = reference.activations(X, X), np.column_stack([np.ones(60), X])[:, : [0, 1, 4][degree + 1]]

    def loss(columns):
        A = np.column_stack([phi[:, columns], tail])
        penalty = np.diag(ridge * (np.arange(A.shape[1]) < len(columns)))
        return y @ (y - A @ np.linalg.solve(A.T @ A + penalty, A.T @ y))

    for _ in range(8):
        chosen.append(min({*range(60)} - {*chosen}, key=lambda j: loss([*chosen, j])))
    net = fit(X, y, n_centers=8, centers="greedy", sigma=1, ridge=ridge, degree=degree, refine=False)
    assert_array_equal(net.centers_, X[chosen])


def test_shared_covariances_are_those_of_the_rows(rng):
    X = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)) * [1, 100, 0.01]
    options = dict(n_centers=5, sigma=1, refine=False)
    assert fit(X, wave(X), covariance="spherical", **options).inv_cov_ is None
    assert_allclose(
        fit(X, wave(X), covariance="diagonal", **options).inv_cov_, np.diag(1 / X.var(0)), rtol=0.02
    )
    assert_allclose(
        fit(X, wave(X), covariance="full", **options).inv_cov_, np.linalg.inv(np.cov(X.T)), rtol=0.02
    )


@pytest.mark.parametrize("covariance", ["local_diagonal", "local_full"])
def test_local_covariances_are_those_of_the_clusters(rng, covariance):
    clusters = [
        rng.normal(size=(2000, 2)) @ mix + 20 * j
        for j, mix in enumerate([[[1, 1], [0, 1]], [[2, -1], [0, 1]]])
    ]
    X, mask = np.vstack(clusters), 1 if covariance == "local_full" else np.eye(2)
    net = fit(X, wave(X), centers=[[0, 0], [20, 20]], sigma=1, covariance=covariance, refine=False)
    assert_allclose(np.linalg.inv(net.inv_cov_), [np.cov(rows.T) * mask for rows in clusters], rtol=0.03)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_fitted_attributes_rebuild_the_model(data, covariance, norm, refine):
    X, y = data[0] * [1, 3, 0.5] + 100, data[1]
    for normalize in (False, True, "counts"):
        net = fit(
            X,
            y,
            n_centers=12,
            covariance=covariance,
            norm=norm,
            refine=refine,
            normalize=normalize,
            max_iter=20,
        )
        assert_rebuilds(net, X)
        assert_allclose(net.transform(X), reference.activations(X, **layer_of(net)), atol=1e-8)
        assert (net.counts_ is not None) == (normalize == "counts")
        if covariance != "auto":
            assert net.report_["covariance"] == covariance
            shape = () if covariance == "spherical" else (12, 3, 3) if "local" in covariance else (3, 3)
            assert np.shape(net.inv_cov_) == shape
        if "diagonal" in covariance:
            assert_array_equal(net.inv_cov_, net.inv_cov_ * np.eye(3))


# What is kept and what is trained


def given_numbers(rng, m=10, d=3):
    yield {"centers": rng.uniform(-2, 2, (m, d))}
    yield from ({"sigma": reference.random_sigma(rng, form, m, d)} for form in SIGMA_FORMS)
    yield from ({"inv_cov": reference.random_inv_cov(rng, form, m, d)} for form in ("full", "local_full"))
    yield {
        "sigma": reference.random_sigma(rng, "each", m, d),
        "inv_cov": reference.random_inv_cov(rng, "full", m, d),
    }


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("refine", [False, True])
def test_given_numbers_are_kept_bit_for_bit(rng, data, refine, norm):
    for numbers in given_numbers(rng):
        net = fit(*data, n_centers=10, refine=refine, norm=norm, max_iter=10, **numbers)
        for name, value in (
            numbers if "centers" in numbers else {"sigma": 1, "inv_cov": None} | numbers
        ).items():
            assert_array_equal(getattr(net, f"{name}_"), value)
            assert np.shape(getattr(net, f"{name}_")) == np.shape(value)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("covariance", COVARIANCES[1:])
def test_a_given_sigma_is_kept_beside_an_estimated_covariance(rng, data, covariance, norm):
    for form in SIGMA_FORMS:
        sigma = reference.random_sigma(rng, form, 10, 3)
        net = fit(*data, n_centers=10, sigma=sigma, covariance=covariance, norm=norm, max_iter=10)
        assert_array_equal(net.sigma_, sigma)


@pytest.mark.parametrize("norm", NORMS)
def test_given_numbers_are_only_a_start_under_refine_all(rng, data, norm):
    for numbers in given_numbers(rng):
        options = dict(n_centers=10, norm=norm, max_iter=60, **numbers)
        kept, moved = fit(*data, refine=False, **options), fit(*data, refine="all", **options)
        assert rmse(moved, *data) < 0.8 * rmse(kept, *data)
        assert not np.array_equal(moved.centers_, kept.centers_)
        assert not np.array_equal(moved.sigma_, kept.sigma_)


def test_all_rows_stay_the_centers_while_widths_train(rng):
    X, y = sample(rng, 60)
    assert_array_equal(fit(X, y, centers="all", max_iter=10).centers_, X)


@pytest.mark.parametrize("refine", [False, True])
def test_target_error_adds_centers_until_it_is_met(rng, refine):
    data = sample(rng, d=2, noise=0)
    loose, tight = (fit(*data, target_error=goal, refine=refine, max_iter=20) for goal in (0.5, 0.01))
    assert rmse(loose, *data) <= 0.5 and rmse(tight, *data) <= 0.01
    assert len(loose.centers_) < len(tight.centers_)


def test_target_error_stops_at_the_cap(data):
    with pytest.warns(UserWarning, match="target_error=0.001 was not reached with up to 9 centres"):
        assert len(fit(*data, target_error=0.001, n_centers=9, refine=False).centers_) <= 9


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    estimator=st.sampled_from([RBFNetwork, RBFClassifier]),
    centers=st.sampled_from([*CENTER_RULES, "all", "given"]),
    sigma=st.sampled_from(["auto", "auto", "max_distance", "neighbors", *SIGMA_FORMS]),
    metric=st.sampled_from(
        [("covariance", form) for form in COVARIANCES]
        + [("inv_cov", form) for form in ("full", "local_full")]
    ),
    basis=st.sampled_from(BASES),
    norm=st.sampled_from(NORMS),
    ridge=st.sampled_from(["auto", "auto", 0, 0.01]),
    degree=st.sampled_from(["auto", -1, 0, 1]),
    normalize=st.sampled_from([False, False, True, "counts"]),
    refine=st.sampled_from([True, False, "all"]),
    solver=st.sampled_from(["cholesky", "gradient"]),
)
def test_any_options_fit_or_are_refused(seed, estimator, centers, sigma, metric, **options):
    rng = np.random.default_rng(seed)
    X, m = rng.uniform(-2, 2, (70, 2)), 70 if centers == "all" else 14
    y = np.sin(X[:, 0]) + 0.3 * X[:, 1]
    y = y > 0 if estimator is RBFClassifier else y
    name, form = metric
    options[name] = form if name == "covariance" else reference.random_inv_cov(rng, form, m, 2)
    options["sigma"] = reference.random_sigma(rng, sigma, m, 2) if sigma in SIGMA_FORMS else sigma
    net = estimator(
        m, centers=X[:m] + 0.1 if centers == "given" else centers, max_iter=30, n_threads=1, **options
    )
    if (net.basis == "thin_plate" and net.normalize) or (net.basis == "hypersphere" and net.refine == "all"):
        with pytest.raises(ValueError, match=net.basis):
            net.fit(X, y)
        return
    assert net.fit(X, y).score(X, y) > (0.6 if estimator is RBFClassifier else 0)
    assert np.isfinite(net.model_.predict(3 * X)).all()
    assert_rebuilds(net, X + 0.01)


# Refusals


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(n_centers=5, centers=np.eye(3)), "centers means 3 .* n_centers means 5"),
        (dict(n_centers=5, centers="all"), "centers='all' means 200 .* n_centers means 5"),
        (dict(n_centers=5, sigma=[1, 2, 3]), "sigma means 3 .* n_centers means 5"),
        (dict(centers=np.eye(3), inv_cov=[np.eye(3)] * 2), "centers means 3 .* inv_cov means 2"),
        (dict(inv_cov=np.eye(3), covariance="full"), "inv_cov .* covariance='full'"),
        (dict(target_error=0.1, centers=np.eye(3)), "target_error .* centers"),
        (dict(basis="thin_plate", normalize=True), "thin_plate.*normali|normali.*thin_plate"),
        (dict(basis="hypersphere", refine="all"), "refine='all' .* basis='hypersphere'"),
        (dict(centers=np.eye(2)), "centers has 2 features, but X has 3"),
        (dict(centers=[[0, 0, np.nan]]), "centers.*row 0"),
        (dict(centers=np.empty((0, 3))), "centers must not be empty"),
        (dict(sigma=[[1, 2]]), "sigma has 2 features, but X has 3"),
        (dict(sigma=0), "sigma must be positive"),
        (dict(sigma=-1, refine="all"), "sigma must be positive"),
        (dict(sigma=[3, -1], covariance="full"), "sigma must be positive.* -1"),
        (dict(sigma=None), "sigma"),
        (dict(inv_cov=np.eye(2)), r"inv_cov must have shape \(3, 3\)"),
        (dict(inv_cov=np.triu(np.ones((3, 3)))), "inv_cov.*symmetric"),
        (dict(inv_cov=np.diag([1, -1, 1])), "inv_cov.*semi-definite"),
        (dict(inv_cov=[np.eye(3), np.diag([1, -0.5, 1])], refine="all"), "inv_cov.*semi-definite"),
        *[
            ({name: value}, f"{name} must.*{value}")
            for name, values in dict(
                n_centers=[0, 2.5, "many"],
                centers=["grid"],
                basis=["rbf", None],
                norm=["max"],
                covariance=["tied"],
                sigma=["scale"],
                n_neighbors=[0],
                ridge=[-1, np.nan, "cv"],
                degree=[2, -2],
                normalize=["yes"],
                refine=["some"],
                solver=["svd"],
                target_error=[-1],
                max_iter=[0],
                random_state=[-1],
                n_threads=[0],
                verbose=["no"],
            ).items()
            for value in values
        ],
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(*data, **options)


def test_bad_data_is_named_and_leaves_the_last_fit(data):
    X, y = data
    net = fit(X, y, n_centers=5, refine=False)
    before, hole = net.predict(X), np.where(np.arange(200) == 17, np.nan, 1)
    for arguments, message in [
        ((X * hole[:, None], y), "X.*row 17"),
        ((X, y * hole), "y.*row 17"),
        ((X, y, hole), "sample_weight.*17"),
        ((X, y, -np.ones(200)), "sample_weight"),
        ((X, y, np.zeros(200)), "sample_weight"),
        ((X[:, :2], y[:5]), "y .* 200 rows of X, but has 5"),
        ((X, 1e200 * y), "too large to square"),
        ((X, 1e-200 * y), "y .* too small to square"),
        ((X[:, 0], y), "X must be 2-D"),
        ((X[:0], y[:0]), "X has 0 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.fit(*arguments)
        assert_array_equal(net.predict(X), before)
    for rows, message in [(X * hole[:, None], "X.*row 17"), (X[:1, :2], "X has 2 features, .* expecting 3")]:
        for method in (net.predict, net.transform, net.gradient):
            with pytest.raises(ValueError, match=message):
                method(rows)


@pytest.mark.parametrize("options", [{"n_centers": 300_000}, {"centers": "all", "sigma": 1}], ids=str)
def test_too_many_centers_are_refused(rng, options):
    with pytest.raises(MemoryError, match=r"300,?000 centres.*\d [GT]i?B.*n_centers"):
        fit(*sample(rng, 300_000, 2), **options)


def test_an_interrupted_fit_leaves_the_last_one(run_python):
    script = """
        import _thread, threading, numpy as np, rbfnet
        X = np.random.default_rng(0).normal(size=(40_000, 12))
        for options in ({}, {"refine": False}, {"centers": "greedy"}, {"solver": "gradient", "ridge": 0}):
            net = rbfnet.RBFNetwork(5).fit(X[:20, :2], X[:20, 0])
            before = net.predict(X[:5, :2])
            threading.Timer(0.1, _thread.interrupt_main).start()
            try:
                net.set_params(n_centers=900, **options).fit(X, np.sin(X).sum(axis=1))
            except KeyboardInterrupt:
                print(np.array_equal(net.predict(X[:5, :2]), before))
    """
    assert run_python(script).split() == ["True"] * 4


# Data as users hold it


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("covariance", [form for form in COVARIANCES if form != "spherical"])
def test_offsets_and_scales_cost_nothing(rng, data, covariance, refine):
    (X, y), (queries, truth) = data, sample(rng, 500, noise=0)
    options = dict(n_centers=20, covariance=covariance, refine=refine, max_iter=30)
    scale, offset = np.array([1e6, 100, 1e-6]), np.array([0, 1.7e9, 0])
    net = fit(X * scale + offset, 1e3 * y + 1e9, **options)
    error = rmse(net, queries * scale + offset, 1e3 * truth + 1e9) / 1e3
    assert error == pytest.approx(rmse(fit(X, y, **options), queries, truth), rel=0.1)
    assert_rebuilds(net, queries * scale + offset)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_redundant_columns_cost_nothing(rng, covariance, refine):
    X, level = rng.uniform(-2, 2, (900, 2)), rng.integers(3, size=900)
    y = wave(X) + 0.5 * level + 0.2 * rng.normal(size=900)
    X = np.column_stack([X, level == 0, level == 1])

    def error(X):
        net = fit(X[:400], y[:400], n_centers=40, covariance=covariance, refine=refine, max_iter=30)
        assert_rebuilds(net, X)
        return rmse(net, X[400:], y[400:])

    plain = error(X)
    for column in (np.full(900, 1e9), X[:, 0] + X[:, 1], level == 2):
        assert error(np.column_stack([X, column])) < 1.15 * plain


@pytest.mark.parametrize("basis", ["gaussian", "thin_plate"])
def test_a_given_matrix_is_refined_beside_a_constant_column(rng, data, basis):
    X, y = np.column_stack([data[0], np.full(200, 7)]), data[1]
    matrix = reference.random_inv_cov(rng, "full", 14, 4)
    assert fit(X, y, n_centers=14, basis=basis, inv_cov=matrix, refine="all", max_iter=60).score(X, y) > 0.95


@pytest.mark.parametrize("sigma", ["auto", "neighbors", "max_distance"])
@pytest.mark.parametrize("centers", CENTER_RULES)
def test_three_distinct_rows_give_three_centers(centers, sigma):
    X, y = np.tile(SQUARE[:3], (20, 1)), np.tile([1.0, 5, 2], 20)
    with pytest.warns(UserWarning, match="8 centres .* only 3 distinct rows"):
        net = fit(X, y, n_centers=8, centers=centers, sigma=sigma, max_iter=10)
    assert len(net.centers_) == 3 and net.report_["repairs"]
    assert_allclose(net.predict(X), y, atol=1e-3)


def test_interpolated_duplicates_are_averaged():
    with pytest.warns(UserWarning, match="duplicate.*averaged"):
        net = fit([[0], [1], [1], [2]], [0, 1, 3, 2], centers="all", sigma=1, ridge=0)
    assert_allclose(net.predict([[0], [1], [2]]), [0, 2, 2], atol=1e-9)


def test_a_cluster_of_one_row_has_a_finite_metric(data):
    X, y = np.vstack([data[0], [30, 30, 30]]), np.append(data[1], 0)
    net = fit(X, y, centers=X[-6:], sigma=1, covariance="local_full", refine=False)
    spectra = np.linalg.eigvalsh(net.inv_cov_)
    assert 0.1 * spectra[:-1].min() < spectra[-1].min() <= spectra[-1].max() < 10 * spectra[:-1].max()


@pytest.mark.kernel
def test_flat_units_without_a_ridge():
    X = np.linspace(0, 1, 50)[:, None]
    net = fit(X, np.sin(3 * X[:, 0]), centers="all", sigma=5, ridge=0)
    assert rmse(net, X, np.sin(3 * X[:, 0])) < 0.01
    assert "ill-conditioned" in net.report_["repairs"][0]


@pytest.mark.parametrize(("n", "d"), [(1, 3), (2, 3), (5, 3), (10, 3), (10, 40), (45, 100)])
def test_few_rows_do_about_as_well_as_the_mean_or_ridge_regression(rng, n, d):
    errors = []
    for _ in range(60 if n <= 10 else 2):
        X = rng.normal(size=(n + 200, d))
        y = X[:, :3].sum(axis=1) + 0.5 * rng.normal(size=n + 200)
        fits = fit(X[:n], y[:n]), Ridge().fit(X[:n], y[:n])
        assert_rebuilds(fits[0], X)
        errors.append(
            [*(rmse(each, X[n:], y[n:]) for each in fits), np.sqrt(np.mean((y[n:] - y[:n].mean()) ** 2))]
        )
    ours, *rivals = np.mean(errors, axis=0)
    assert ours < 1.2 * min(rivals)


@pytest.mark.parametrize(
    "options",
    [{}, {"normalize": True}, {"solver": "gradient"}, {"normalize": True, "solver": "gradient"}],
    ids=str,
)
@pytest.mark.parametrize("n", [1, 5, 100])
def test_a_constant_target_or_constant_rows_give_the_mean(rng, n, options):
    X, y = sample(rng, n)
    assert_allclose(fit(X, np.full(n, 1e9 + 0.1), **options).predict(2 * X), 1e9 + 0.1, rtol=1e-14)
    assert_allclose(
        fit(np.ones((n, 3)), y + 1e3, **options).predict(X), y.mean() + 1e3, atol=0.2 * y.std() + 1e-9
    )


def test_few_rows_of_a_curve_are_still_followed():
    X, queries = np.linspace(0, 6, 8)[:, None], np.linspace(0, 6, 50)[:, None]
    assert rmse(fit(X, np.sin(X[:, 0])), queries, np.sin(queries[:, 0])) < 0.05


def test_any_layout_gives_the_same_fit_and_is_left_alone(data):
    X, y = (array.astype(np.float16).astype(float) for array in data)
    X.flags.writeable = y.flags.writeable = False
    options = dict(n_centers=8, max_iter=5)
    expected = fit(X, y, **options).predict(X)
    layouts = [np.asfortranarray, np.ndarray.tolist, lambda a: a[::-1].copy()[::-1], np.float16, np.float32]
    for convert in [*layouts, lambda a: a.astype(">f8")]:
        assert_array_equal(fit(convert(X), convert(y), **options).predict(X), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames(data, frame):
    X, y = data
    table = frame(dict(zip("abc", X.T, strict=True)))
    net = fit(table, pd.Series(y), n_centers=8, refine=False)
    assert (list(net.feature_names_in_), net.n_features_in_) == (["a", "b", "c"], 3)
    assert_allclose(net.predict(table), net.predict(X), atol=1e-12)
    for method in (net.predict, net.transform, net.gradient, lambda rows: net.predict(rows, True)):
        with pytest.raises(ValueError, match="same order"):
            method(table[["b", "a", "c"]])
        with pytest.raises(ValueError, match="missing:\n- c"):
            method(table[["a", "b"]])
    assert not hasattr(net.fit(X, y), "feature_names_in_")


@pytest.mark.kernel
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refine": False, "n_centers": 60, "ridge": 0, "sigma": 3},
        {"basis": "thin_plate", "degree": 1},
        {"basis": "quintic", "refine": False},
        {"basis": "exponential", "covariance": "local_full"},
        {"normalize": True, "norm": "manhattan"},
    ],
    ids=str,
)
@pytest.mark.parametrize("offset", [0, 5e5])
def test_float32_results_are_within_the_guarantee(rng, options, offset):
    X, y = sample(rng, noise=0)
    net = fit(X + offset, y + offset, **{"n_centers": 24, "max_iter": 20} | options)
    queries = (np.vstack([X, 3 * X, net.centers_ - offset]) + offset).astype(np.float32)
    for rows in (queries, queries[:1]):
        single, double = net.predict(rows), net.predict(rows.astype(float))
        assert single.dtype == net.transform(rows).dtype == net.predict(rows, True)[1].dtype == np.float32
        assert (np.abs(single - double) <= 1e-4 * np.ptp(y) + np.spacing(np.abs(single))).all()


def test_no_rows_and_an_output_array(data):
    X, y = data
    net, out = fit(X, y, n_centers=8, refine=False), np.empty(200)
    assert np.shape(net.predict(X[:0], return_std=True)) == (2, 0)
    assert net.transform(X[:0]).shape == (0, 8)
    assert net.predict(X, out=out) is out
    assert_array_equal(out, net.predict(X))
    assert_allclose(net.predict(X[:1]), out[:1], atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refine": False, "covariance": "local_full", "centers": "greedy"},
        {"solver": "gradient", "norm": "manhattan", "normalize": "counts"},
    ],
    ids=str,
)
def test_the_same_bits_on_any_thread_count(rng, options):
    X, y = sample(rng, 2500, 4)
    one, three = (fit(X, y, n_centers=50, max_iter=4, n_threads=count, **options) for count in (1, 3))
    assert_array_equal(one.predict(X, True), three.predict(X, True))


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"centers": "all", "sigma": 1}], ids=str)
def test_only_verbose_fits_print(data, capfd, options):
    quiet = fit(*data, max_iter=5, **options)
    assert capfd.readouterr() == ("", "")
    loud = fit(*data, max_iter=5, verbose=True, **options)
    lines = capfd.readouterr().out.splitlines()
    assert lines and all(line.startswith("rbfnet: ") for line in lines)
    assert_array_equal(loud.weights_, quiet.weights_)


@pytest.mark.parametrize("scale", [1e-300, 1e3, 1e306])
def test_the_scale_of_the_sample_weights_only_scales_the_ridge(rng, scale):
    X = rng.normal(size=(20, 3))
    y, weights = np.sin(2 * X[:, 0]) + X[:, 1], rng.choice([1.0, 2.0, 4.0], 20)
    plain, scaled = RBFNetwork().fit(X, y, weights), RBFNetwork().fit(X, y, scale * weights)
    np.testing.assert_array_equal(scaled.predict(X), plain.predict(X))
    assert scaled.ridge_ == pytest.approx(scale * plain.ridge_, abs=1e-307)


@pytest.mark.parametrize("basis", ["cubic", "quintic", "multiquadric"])
@pytest.mark.parametrize("cell", [1e4, 1e9])
def test_a_wild_cell_does_not_spoil_a_growing_basis(rng, basis, cell):
    X, queries = rng.uniform(-2, 2, (120, 2)), rng.uniform(-1.5, 1.5, (200, 2))
    y = np.sin(X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.normal(size=120)
    X[0, 0] = cell
    predicted = RBFNetwork(16, basis=basis, max_iter=20).fit(X, y).predict(queries)
    assert np.sqrt(np.mean((predicted - np.sin(queries[:, 0]) - queries[:, 1] ** 2) ** 2)) < 0.15


def test_few_noisy_rows_do_not_swing_wildly_beyond_them():
    errors = []
    for rng in map(np.random.default_rng, range(100, 130)):
        X = rng.normal(size=(520, 1))
        y = np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=520)
        errors.append(
            np.sqrt(np.mean((RBFNetwork().fit(X[:20], y[:20]).predict(X[20:]) - y[20:]) ** 2)) / y.std()
        )
    assert np.mean(errors) < 0.75


def test_a_plane_in_more_features_than_rows_is_fitted_as_well_as_by_ridge_regression():
    ratios = []
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(560, 100))
        y = X @ rng.normal(size=100) + 3 * rng.normal(size=560)
        fits = (each.fit(X[:60], y[:60]) for each in (RBFNetwork(), RidgeCV(np.geomspace(0.01, 1e3, 11))))
        ratios.append(np.divide(*(np.linalg.norm(fit.predict(X[60:]) - y[60:]) for fit in fits)))
    assert np.mean(ratios) < 1.07


def test_an_output_in_small_units_is_fitted_as_well_as_a_large_one(rng):
    X = rng.uniform(-4, 4, (300, 1))
    truth = np.c_[np.sin(3 * X), np.cos(X)]
    y = truth + 0.05 * rng.normal(size=(300, 2))
    even, uneven = (RBFNetwork(refine=False).fit(X, y * units).predict(X) / units for units in (1, [1, 1e6]))
    np.testing.assert_allclose(uneven, even, atol=1e-4)
    assert np.std(uneven - truth, axis=0).max() < 0.025
