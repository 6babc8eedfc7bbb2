"""RBFNetwork's rules for centres, widths and covariances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests import reference
from tests.fitting import COVARIANCES, SQUARE, assert_rebuilds, fit, layer_of, sample, wave
from tests.reference import NORMS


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
