"""Shepard's method, and through it the neighbour search, against a sort of all distances."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

import rbfnet
from rbfnet import RBFNetwork, Shepard


def expected(X, y, queries, n_neighbors=4, power=1.0):
    def one(query):
        distances = np.sqrt(((X - query) ** 2).sum(1))
        if not distances.all():
            return y[distances == 0].mean(0)
        nearest = np.argsort(distances, kind="stable")[:n_neighbors]
        return np.average(y[nearest], axis=0, weights=distances[nearest] ** -power)

    return np.array([one(query) for query in queries])


def test_the_worked_example():
    shepard = Shepard().fit([[2, 0], [1, 0], [0, 1], [0, -2], [9, 9]], [8, 9, 3, 8, 100])
    assert_allclose(shepard.predict([[0, 0]]), [20 / 3])


def test_two_bracketing_samples_interpolate_linearly(rng):
    x, y, queries = np.arange(20.0), rng.normal(size=20), rng.uniform(0, 19, 50)
    assert_allclose(Shepard(2).fit(x[:, None], y).predict(queries[:, None]), np.interp(queries, x, y))


@pytest.mark.parametrize("n_features", [1, 2, 3, 30])
@pytest.mark.parametrize(("n_neighbors", "power"), [(1, 1), (4, 1), (17, 2), (300, 0.7), (5000, 0)])
def test_against_all_distances(rng, n_features, n_neighbors, power):
    X, y, queries = rng.random((1003, n_features)), rng.normal(size=(1003, 11)), rng.random((40, n_features))
    predicted = Shepard(n_neighbors, power).fit(X, y).predict(queries)
    assert_allclose(predicted, expected(X, y, queries, n_neighbors, power), atol=1e-13)


@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 400),
    n_features=st.integers(1, 4),
    n_neighbors=st.sampled_from([1, 2, 5, 33, 250]),
    side=st.integers(1, 12),
)
def test_ties_go_to_the_earlier_row_and_duplicates_are_averaged(seed, n, n_features, n_neighbors, side):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, side, (n, n_features)), rng.normal(size=n)
    queries = rng.integers(-2, 2 * side + 2, (20, n_features)) / 2
    predicted = Shepard(n_neighbors).fit(X, y).predict(queries)
    assert_allclose(predicted, expected(X, y, queries, n_neighbors), atol=1e-13)


def test_more_duplicates_than_neighbors():
    X, y = np.r_[np.zeros(100_000), 1][:, None], np.arange(100_001)
    assert_array_equal(Shepard().fit(X, y).predict([[0], [1]]), [49_999.5, 100_000])


@pytest.mark.parametrize(("scale", "offset"), [(1, 5e6), (1, -1e9), (2.0**-700, 0), (2.0**700, 0)])
def test_offsets_and_scales_change_nothing(rng, scale, offset):
    X, queries = (rng.integers(0, 2**20, (n, 2)) / 2**20 for n in (500, 50))
    y = rng.normal(size=500)
    moved = Shepard().fit(X * scale + offset, y).predict(queries * scale + offset)
    assert_array_equal(moved, Shepard().fit(X, y).predict(queries))


def test_extreme_powers_and_queries_stay_in_range():
    X, y = [[0.0], [1e-3], [1]], [1, 2, 3]
    assert_array_equal(Shepard(power=5000).fit(X, y).predict([[1e-4], [50]]), [1, 3])
    assert_allclose(Shepard().fit(X, y).predict([[1e300]]), 2)


def test_dtypes_shapes_and_strides(rng, dtype):
    X, y = rng.random((200, 6)).astype(dtype), rng.normal(size=(200, 2))
    queries = np.asfortranarray(rng.random((30, 3)).astype(dtype))[::-1]
    for targets in (y, y[:, :1], y[:, 0]):
        shepard = Shepard().fit(X[:, ::2], targets)
        predicted = shepard.predict(queries)
        assert (predicted.dtype, predicted.shape) == (dtype, (30, *targets.shape[1:]))
        assert_allclose(predicted, expected(X[:, ::2].astype(float), targets, queries), atol=1e-6)
        assert shepard.predict(queries[:0]).shape == (0, *targets.shape[1:])


def test_same_bits_on_any_number_of_threads(rng):
    X, y = rng.random((20_000, 2)).round(2), rng.normal(size=20_000)
    one, three = (Shepard(n_threads=n).fit(X, y).predict(np.r_[X, X + 0.003]) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"n_neighbors": 0}, [[0]], [0], "n_neighbors must be at least 1"),
        ({"power": -1}, [[0]], [0], "power must be finite and not negative"),
        ({}, [[0], [np.nan]], [0, 1], "X must be finite, but has NaN in row 1"),
        ({}, [[0], [1]], [np.inf, 1], "y must be finite, but has infinity in row 0"),
        ({}, [[0], [1]], [0], "each of the 2 rows of X, but has 1"),
    ],
)
def test_bad_input(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        Shepard(**options).fit(X, y)


def test_saving_and_pickling_keep_the_fit(rng, tmp_path):
    X, y = pd.DataFrame(rng.random((50, 2)).round(1), columns=["east", "north"]), rng.normal(size=(50, 1))
    shepard = Shepard(3, 2.5).fit(X, y).set_params(power=1)
    shepard.save(tmp_path / "shepard.rbf")
    for copy in (rbfnet.load(tmp_path / "shepard.rbf"), pickle.loads(pickle.dumps(shepard))):
        assert repr(copy) == repr(shepard)
        assert_array_equal(copy.predict(X + 0.03), shepard.predict(X + 0.03), strict=True)
        with pytest.raises(ValueError, match="feature names"):
            copy.predict(X[["north", "east"]])


def test_a_new_fit_replaces_the_old():
    shepard = Shepard().fit([[0]], [1]).fit([[0, 0]], [[2, 3]])
    assert_array_equal(shepard.predict([[5, 5]]), [[2, 3]])


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
def test_the_checks_of_scikit_learn():
    estimator_checks.check_estimator(Shepard())
    estimator_checks.check_dataframe_column_names_consistency("Shepard", Shepard())


@pytest.mark.parametrize("inv_cov", [np.eye(2), np.diag([9, 0.3]), [[2, 1], [1, 3]], [[1, 1], [1, 1]]])
def test_the_width_rule_with_enough_centers_for_the_search(rng, inv_cov):
    centers = np.repeat(rng.random((200, 2)) * 7 + 5e6, rng.integers(1, 4, 200), axis=0)
    net = RBFNetwork(
        centers=centers, sigma="neighbors", inv_cov=inv_cov, n_neighbors=3, ridge=1, refine=False
    )
    net.fit(centers, rng.normal(size=len(centers)))
    gaps = net.centers_[:, None] - net.centers_
    squares = np.einsum("ijk,kl,ijl->ij", gaps, inv_cov, gaps)
    nearest = np.sort(np.where(squares > 0, squares, np.inf))[:, :3]
    assert_allclose(net.sigma_, np.sqrt(nearest.mean(1)), rtol=1e-6)
