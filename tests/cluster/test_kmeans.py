import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from rbfnet import kmeans

pytestmark = pytest.mark.kernel
both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])
both_methods = pytest.mark.parametrize("online", [False, True])


def blobs(rng, n, d, n_blobs=12, spread=3.0):
    return rng.normal(size=(n, d)) + spread * rng.normal(size=(n_blobs, d))[rng.integers(n_blobs, size=n)]


def assert_consistent(result, X, weights=None):
    """Labels, counts and inertia are those of the returned centres."""
    weights = np.ones(len(X)) if weights is None else weights
    squared = cdist(X, result.centers, "sqeuclidean")
    assert_allclose(squared[np.arange(len(X)), result.labels], squared.min(1), rtol=1e-13)
    assert_allclose(result.counts, np.bincount(result.labels, weights, len(result.centers)), rtol=1e-12)
    assert_allclose(result.inertia, weights @ squared.min(1), rtol=1e-11)
    assert result.centers.dtype == X.dtype
    assert result.counts.min() > 0


def assert_identical(a, b):
    for name in ("centers", "labels", "counts", "inertia", "n_iter"):
        assert_array_equal(getattr(a, name), getattr(b, name))


def plain_lloyd(X, centers, n_iter):
    for _ in range(n_iter):
        labels = cdist(X, centers, "sqeuclidean").argmin(1)
        centers = np.array([X[labels == j].mean(0, float) for j in range(len(centers))], X.dtype)
    return centers


@both_precisions
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(3000, 1, 9), (9000, 2, 300), (3000, 7, 3), (20000, 6, 100), (3000, 37, 21), (300, 1000, 5)],
)
def test_follows_plain_lloyd(rng, dtype, n, d, k):
    X = blobs(rng, n, d).astype(dtype)
    result = kmeans(X, k, init=X[:k], max_iter=12, tol=0)
    assert_allclose(result.centers, plain_lloyd(X, X[:k], 12), atol=50 * np.finfo(dtype).eps)
    assert_consistent(result, X)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_stops_when_scikit_learn_does(rng, tol):
    X = blobs(rng, 4000, 5)
    ours, theirs = kmeans(X, 20, init=X[:20], tol=tol), KMeans(20, init=X[:20], n_init=1, tol=tol).fit(X)
    assert ours.n_iter == theirs.n_iter_
    assert_array_equal(ours.labels, theirs.labels_)


def test_seeding_is_as_good_as_scikit_learns(rng):
    X = blobs(rng, 4000, 6, n_blobs=40)
    ours = np.mean([kmeans(X, 60, random_state=seed).inertia for seed in range(5)])
    theirs = np.mean([KMeans(60, n_init=1, random_state=seed).fit(X).inertia_ for seed in range(5)])
    assert ours < 1.01 * theirs


AWKWARD = {
    "offset": lambda X: X + (1e9 if X.dtype == np.float64 else 1e4),
    "tiny": lambda X: X * 1e-30,
    "huge": lambda X: X * 1e30,
    "outliers": lambda X: np.vstack([X, X[:3] * 1e8, X[:1] * 1e30]),
    "tight and far apart": lambda X: X * 1e-2 + 1e4 * (np.arange(len(X), dtype=X.dtype) % 3)[:, None],
    "ties": np.round,
}


@both_methods
@both_precisions
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("d", [2, 20])
def test_awkward_data(rng, kind, d, dtype, online):
    X = AWKWARD[kind](blobs(rng, 2000, d).astype(dtype))
    result = kmeans(X, 25, tol=0, online=online)
    assert len(result.centers) == 25
    assert_consistent(result, X)
    if not online:
        assert_allclose(
            result.centers,
            plain_lloyd(X, result.centers, 1),
            20 * np.finfo(dtype).eps,
            1e-12 * np.median(np.abs(X.astype(float))),
        )


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-30, 0), (1e30, 0), (1e-250, 0), (1e250, 0)])
def test_units_do_not_matter(rng, scale, offset):
    X = blobs(rng, 2000, 3)
    clean, moved = kmeans(X, 15), kmeans(X * scale + offset, 15)
    assert_array_equal(moved.labels, clean.labels)
    assert_allclose((moved.centers - offset) / scale, clean.centers, atol=1e-6)


def test_a_passing_outlier_leaves_no_trace_in_the_mean(rng):
    X = np.vstack([rng.normal(size=(500, 1)), [[4e20], [9e20]], np.full((50, 1), 6e20)])
    result = kmeans(X, 2, init=[[0.0], [9e20]], tol=0)
    assert_allclose(result.centers[0], X[:500].mean(0), rtol=1e-12)


def test_seeding_finds_every_outlier(rng):
    X = np.vstack([rng.normal(size=(50000, 2)), 10.0 ** np.arange(4, 10)[:, None] * [1, -1]])
    result = kmeans(X, 10)
    assert_array_equal(result.counts[result.labels[-6:]], 1)


def test_one_cluster_and_one_for_each_row(rng):
    X = rng.normal(size=(700, 3))
    assert_allclose(kmeans(X, 1).centers, [X.mean(0)], atol=1e-14)
    result = kmeans(X, len(X))
    assert_array_equal(result.centers[result.labels], X)
    assert result.inertia == 0


@both_methods
@pytest.mark.parametrize(("repeats", "init"), [(20, "k-means++"), (1, "k-means++"), (20, np.ones((8, 2)))])
def test_too_few_distinct_rows(rng, repeats, init, online):
    X = np.tile(rng.normal(size=(3, 2)), (repeats, 1))
    with pytest.warns(UserWarning, match="n_clusters is 8, but X has only 3 distinct rows"):
        result = kmeans(X, 8, init=init, online=online)
    assert_array_equal(result.centers[result.labels], X)
    assert_array_equal(result.counts, [repeats] * 3)
    assert result.n_iter < 5


@pytest.mark.parametrize("max_iter", [1, 300])
def test_empty_clusters_are_seeded_again(rng, max_iter):
    X = blobs(rng, 1000, 4)
    result = kmeans(X, 10, init=np.full((10, 4), 1e20), max_iter=max_iter)
    assert len(result.centers) == 10
    assert_consistent(result, X)


def test_no_iterations_only_assigns(rng):
    X, centers = rng.normal(size=(500, 3)), np.array([[0, 0, 0], [0, 0, 0], [1, 0, 0], [99.0, 0, 0]])
    result = kmeans(X, 4, init=centers, max_iter=0)
    assert_array_equal(result.centers, centers)
    assert_array_equal(result.labels, cdist(X, centers).argmin(1))


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_weights_count_as_repeats(rng, scale):
    X, repeats = blobs(rng, 1500, 3), rng.integers(1, 4, size=1500)
    weighted = kmeans(X, 10, init=X[:10], sample_weight=repeats * scale)
    repeated = kmeans(np.repeat(X, repeats, axis=0), 10, init=X[:10])
    assert_allclose(weighted.centers, repeated.centers, atol=1e-12)
    assert_allclose(weighted.counts, repeated.counts * scale)
    assert_allclose(weighted.inertia, repeated.inertia * scale)


@both_methods
def test_rows_of_weight_zero_have_no_influence(rng, online):
    X, weights = blobs(rng, 1500, 3), rng.integers(2, size=1500).astype(float)
    X[weights == 0] *= 1e6
    result = kmeans(X, 10, sample_weight=weights, online=online)
    assert_allclose(result.centers, kmeans(X[weights > 0], 10, online=online).centers, atol=1e-12)
    assert_consistent(result, X, weights)


def test_online_centers_are_the_means_of_what_they_won(rng):
    groups, weights = rng.integers(30, size=3000), rng.random(3000)
    X = rng.normal(size=(3000, 4)) + 1000 * rng.normal(size=(30, 4))[groups]
    result = kmeans(X, 30, sample_weight=weights, online=True)
    means = np.array([np.average(X[groups == g], 0, weights[groups == g]) for g in range(30)])
    assert_allclose(result.centers[result.labels], means[groups], rtol=1e-11)


def test_online_shuffles_sorted_rows():
    X = np.linspace(0, 1, 20000)[:, None]
    result = kmeans(X, 2, init=[[0.0], [1.0]], online=True)
    assert_allclose(np.sort(result.centers.ravel()), [0.25, 0.75], atol=0.02)


@both_methods
@both_precisions
def test_same_bits_on_any_threads_and_layout(rng, dtype, online):
    X = blobs(rng, 20000, 9).astype(dtype)
    X.flags.writeable = False
    expected = kmeans(X, 50, max_iter=15, n_threads=1, online=online)
    layouts = X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]
    for n_threads, rows in enumerate(layouts, start=2):
        assert_identical(kmeans(rows, 50, max_iter=15, n_threads=n_threads, online=online), expected)


@pytest.mark.filterwarnings("ignore:n_clusters is")
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 600), st.integers(1, 20)),
    k=st.integers(1, 70),
    max_iter=st.integers(1, 30),
    decimals=st.sampled_from([-1, 0, 8]),
    dtype=st.sampled_from([np.float32, np.float64]),
    seeded=st.booleans(),
)
def test_any_result_is_consistent(seed, shape, k, max_iter, decimals, dtype, seeded):
    rng = np.random.default_rng(seed)
    X, weights = rng.standard_cauchy(shape).round(decimals).astype(dtype), rng.integers(3, size=shape[0])
    weights[0] = 1
    init = "k-means++" if seeded else rng.normal(size=(k, shape[1]))
    result = kmeans(X, k, init, max_iter, sample_weight=weights, random_state=seed)
    assert len(result.centers) == min(k, len(np.unique(X[weights > 0] + 0, axis=0)))
    assert_consistent(result, X, weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[0, 1], [2, 3], [np.nan, 4]]}, "X must be finite, but has NaN in row 2"),
        ({"X": np.empty((0, 2))}, r"X must have at least one row .* \(0, 2\)"),
        ({"n_clusters": 0}, "n_clusters must be at least 1, but is 0"),
        ({"init": "best"}, "init must be .* but is 'best'"),
        ({"init": np.empty((0, 3))}, "init must not be empty"),
        ({"init": np.ones((2, 2))}, r"init must have shape \(2, 3\), but has shape \(2, 2\)"),
        ({"init": np.full((2, 3), np.inf)}, "init must be finite"),
        ({"X": np.eye(3, dtype=np.float32), "init": np.full((2, 3), 1e50)}, "init must fit in float32"),
        ({"tol": -1}, "tol must be finite and not negative"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight must not be negative"),
        ({"sample_weight": [0, 0, 0]}, "all weights are zero"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        kmeans(**{"X": np.eye(3), "n_clusters": 2, **arguments})


@pytest.mark.parametrize("online", [False, True])
def test_more_starts_keep_the_least_inertia(rng, online):
    X = rng.normal(size=(400, 2))
    results = [kmeans(X, 15, online=online, n_init=n_init) for n_init in (1, 2, 4, 8, 16)]
    inertias = [result.inertia for result in results]
    assert inertias == sorted(inertias, reverse=True) and inertias[-1] < inertias[0]
    assert inertias[-1] == pytest.approx(((X - results[-1].centers[results[-1].labels]) ** 2).sum())
    with pytest.raises(ValueError, match="n_init must be 1 when init is an array"):
        kmeans(X, 2, X[:2], n_init=2)
