"""KohonenMap against its rules, written out in NumPy over all pairs of units."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.utils import estimator_checks

import rbfnet
from rbfnet import KohonenMap

METHODS = ["batch", "online"]
every_method = pytest.mark.parametrize("method", METHODS)
seeds, shapes = st.integers(0, 2**32), st.tuples(st.integers(1, 9), st.integers(1, 9))
lattices, schedules = (
    st.sampled_from(["rectangular", "hexagonal"]),
    st.sampled_from(["exponential", "linear", "1/k"]),
)


def positions(shape, lattice):
    x, y = np.indices(shape, float)
    if lattice == "hexagonal":
        x[:, ::-2] -= 0.5
        y *= 3**0.5 / 2
    return np.c_[x.ravel(), y.ravel()]


def nearness(shape, lattice, radius):
    return np.exp(-cdist(*[positions(shape, lattice)] * 2, "sqeuclidean") / (2 * radius**2))


def radii(schedule, first, last, n_epochs):
    if n_epochs == 1:
        return [last]
    if schedule == "1/k":
        return np.interp(1 / np.arange(1, n_epochs + 1), [1 / n_epochs, 1], [last, first])
    return (np.linspace if schedule == "linear" else np.geomspace)(first, last, n_epochs)


def flat(weights):
    return weights.reshape(-1, weights.shape[-1])


def with_weights(weights, **options):
    """A map whose units are these: a row on one of them, with no neighbourhood, moves none."""
    som = KohonenMap(weights.shape[:2], 1, 0, init=weights, **options).fit(weights[0, :1])
    assert_array_equal(som.weights_, weights)
    return som


@pytest.mark.kernel
@given(
    seeds,
    shapes,
    lattices,
    schedules,
    st.sampled_from([30, 300, 5000]),
    st.integers(1, 14),
    st.integers(1, 5),
)
def test_batch_training_follows_the_rule(seed, shape, lattice, schedule, n, d, n_epochs):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(n, d)), rng.normal(size=(*shape, d))
    som = KohonenMap(shape, n_epochs, 0.8, schedule, lattice=lattice, initial_radius=2, init=start).fit(X)
    W = flat(start)
    for radius in radii(schedule, 2, 0.8, n_epochs):
        nearest = np.sort(cdist(X, W), axis=1)[:, :2]
        assume(len(W) == 1 or np.ptp(nearest, axis=1).min() > 1e-9)  # or rounding would choose the winner
        winners = cdist(X, W).argmin(axis=1)
        pulls = nearness(shape, lattice, radius)[:, winners]
        W = pulls @ X / pulls.sum(axis=1, keepdims=True)
    assert_allclose(flat(som.weights_), W, atol=1e-11)
    assert_array_equal(som.counts_.ravel(), np.bincount(winners, minlength=len(W)))


@pytest.mark.kernel
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("shape", [(170, 3), (2, 200)])
def test_long_maps_follow_the_rule_across_bands(rng, shape, lattice):
    X, start = rng.normal(size=(400, 3)), rng.normal(size=(*shape, 3))
    pulls = nearness(shape, lattice, 1.5)[:, cdist(X, flat(start)).argmin(axis=1)]
    som = KohonenMap(shape, 1, 1.5, lattice=lattice, init=start).fit(X)
    assert_allclose(flat(som.weights_), pulls @ X / pulls.sum(axis=1, keepdims=True), atol=1e-12)


@pytest.mark.kernel
@given(seeds, st.tuples(st.integers(1, 30), st.integers(1, 6)), lattices, st.integers(1, 5))
def test_online_training_follows_the_rule_in_some_order_of_the_rows(seed, shape, lattice, d):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(3, d)), rng.normal(size=(*shape, d))
    options = {"lattice": lattice, "initial_radius": 2, "learning_rate": 0.7, "random_state": seed}
    som = KohonenMap(shape, 2, 0.5, "1/k", method="online", init=start, **options).fit(X)
    steps, gaps = [0.7 / k * nearness(shape, lattice, radius) for k, radius in ((1, 2), (2, 0.5))], []
    for orders in itertools.product(itertools.permutations(X), repeat=2):
        W = flat(start)
        for step, rows in zip(steps, orders, strict=True):
            for x in rows:
                W = W + step[((W - x) ** 2).sum(axis=1).argmin(), :, None] * (x - W)
        gaps.append(np.abs(W - flat(som.weights_)).max())
    assert min(gaps) < 1e-12


@pytest.mark.kernel
@given(seeds, shapes, lattices, st.integers(1, 20), st.sampled_from([0, 1e9]), st.booleans())
def test_winners_errors_and_heights(seed, shape, lattice, d, offset, has_ties):
    rng = np.random.default_rng(seed)
    X, weights = (rng.normal(size=size) + offset for size in ((130, d), (*shape, d)))
    if has_ties:
        X, weights = X.round(), weights.round()
    som, W, places = with_weights(weights, lattice=lattice), flat(weights), positions(shape, lattice)
    ranks, apart = np.argsort(cdist(X, W), axis=1, kind="stable"), cdist(places, places)
    adjacent = (apart > 0) & (apart < (1.42 if lattice == "rectangular" else 1.01))
    assert_allclose(flat(som.positions_), places)
    assert_array_equal(som.predict(X), ranks[:, 0])
    assert som.quantization_error(X) == -som.score(X) == pytest.approx(cdist(X, W).min(axis=1).mean())
    torn = np.mean(~adjacent[ranks[:, 0], ranks[:, 1]]) if len(W) > 1 else np.nan
    assert_allclose(som.topographic_error(X), torn)
    heights = (cdist(W, W) * adjacent).sum(axis=1) / np.maximum(adjacent.sum(axis=1), 1)
    assert_allclose(som.u_matrix(), heights.reshape(shape))


@pytest.mark.kernel
def test_the_runner_up_is_exact_where_float32_cannot_tell(rng):
    weights = rng.normal(size=(20, 20, 2)) + 1e6 * rng.integers(-1, 2, (20, 20, 1))
    X = np.r_[flat(weights) + 0.1 * rng.normal(size=(400, 2)), 1e13 * rng.normal(size=(5, 2))]
    places = positions((20, 20), "rectangular")[np.argsort(cdist(X, flat(weights)), axis=1)[:, :2]]
    som = with_weights(weights)
    torn = [som.topographic_error(row[None]) for row in X]
    assert_array_equal(torn, np.abs(places[:, 0] - places[:, 1]).max(axis=1) > 1)


@every_method
def test_ten_units_share_the_unit_interval_under_the_1_over_k_schedule(rng, method):
    """Evenly spaced units give 0.025; a k that counted rows instead of epochs would give about 0.07."""
    X = rng.random((1000, 1))
    som = KohonenMap((1, 10), final_radius=0.1, schedule="1/k", method=method).fit(X)
    assert 0.023 < som.quantization_error(X) < 0.026
    assert abs(np.sign(np.diff(som.weights_.ravel())).sum()) == 9


@every_method
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("schedule", ["exponential", "linear", "1/k"])
def test_a_map_unfolds_over_a_square(rng, method, lattice, schedule):
    X = rng.random((1500, 2))
    som = KohonenMap(method=method, lattice=lattice, schedule=schedule).fit(X)
    assert som.quantization_error(X) < 0.052  # a perfect grid gives 0.038
    assert som.topographic_error(X) < 0.03


def test_without_a_neighbourhood_the_batch_rule_is_k_means(rng):
    X = rng.normal(size=(500, 3))
    som = KohonenMap((2, 3), 7, 0, initial_radius=0, init=X[:6].reshape(2, 3, 3)).fit(X)
    assert_allclose(flat(som.weights_), rbfnet.kmeans(X, 6, X[:6], max_iter=7, tol=0).centers)


@given(seeds, shapes, st.integers(2, 50), st.integers(1, 60), st.sampled_from(["pca", "random"]))
def test_units_stay_among_the_rows_and_count_them_all(seed, shape, n, d, init):
    X = np.random.default_rng(seed).standard_cauchy((2 * n, d))
    som = KohonenMap(shape, 5, init=init).fit(X[:n]).partial_fit(X[n:-1]).partial_fit(X[-1:])
    assert_allclose(som.weights_.clip(X.min(axis=0), X.max(axis=0)), som.weights_, atol=1e-9)
    assert som.counts_.sum() == 2 * n


@every_method
@pytest.mark.parametrize("lot", [1, 30, 500])
def test_partial_fits_come_close_to_one_fit(rng, method, lot):
    X = rng.random((1500, 2))
    som = KohonenMap((7, 7), method=method)
    for first in range(0, len(X), lot):
        som.partial_fit(X[first : first + lot])
    assert som.quantization_error(X) < 1.06 * KohonenMap((7, 7)).fit(X).quantization_error(X)
    assert som.topographic_error(X) < 0.03


def test_partial_fit_takes_in_new_clusters_and_keeps_the_old(rng):
    lots = rng.normal(size=(4, 200, 4)) + 20 * np.eye(4)[:, None]
    som = KohonenMap()
    for lot in lots:
        som.partial_fit(lot)
    assert max(map(som.quantization_error, lots)) < 2
    with pytest.raises(ValueError, match=r"must stay \(10, 10\) and 'rectangular'"):
        som.set_params(shape=(5, 20)).partial_fit(lots[0])


def test_a_small_lot_joins_the_running_means(rng):
    X, start = rng.normal(size=(210, 2)), rng.normal(size=(4, 3, 2))
    som = KohonenMap((4, 3), 1, 0.9, init=start).fit(X[:200])
    winners = np.r_[cdist(X[:200], flat(start)).argmin(axis=1), som.predict(X[200:])]
    pulls = nearness((4, 3), "rectangular", 0.9)[:, winners]
    assert_allclose(flat(som.partial_fit(X[200:]).weights_), pulls @ X / pulls.sum(axis=1, keepdims=True))


@every_method
@pytest.mark.parametrize(("factor", "offset"), [(1, [5e5, 5e6, 1.7e9]), (1e6, 0), (1e300, 0), (1e-290, 0)])
def test_scale_and_offsets_do_not_matter(rng, method, factor, offset):
    X = (rng.normal(size=(430, 3)) * 2**20).round() / 2**20
    clean, moved = (
        KohonenMap((5, 4), method=method).fit(rows[:300]).partial_fit(rows[300:420]).partial_fit(rows[420:])
        for rows in (X, X * factor + offset)
    )
    rows = X * factor + offset
    assert_allclose((moved.weights_ - offset) / factor, clean.weights_, atol=1e-5)
    assert_allclose(moved.u_matrix() / factor, clean.u_matrix(), atol=1e-5)
    assert_array_equal(moved.predict(rows), clean.predict(X))
    assert moved.quantization_error(rows) / factor == pytest.approx(clean.quantization_error(X))
    assert moved.topographic_error(rows) == clean.topographic_error(X)


@every_method
def test_constant_and_dependent_columns_stay_so(rng, method):
    X = rng.normal(size=(300, 2))
    rows = np.c_[X @ [[0.6, 0, 0.8], [0, 1, 0]], np.full(300, 1e9 / 3)]  # the same distances
    clean, som = (KohonenMap(method=method).fit(each) for each in (X, rows))
    assert_array_equal(som.weights_[..., 3], 1e9 / 3)
    assert_allclose(som.weights_[..., :3], clean.weights_ @ [[0.6, 0, 0.8], [0, 1, 0]], atol=1e-9)


@every_method
@pytest.mark.parametrize("init", ["pca", "random"])
def test_one_row_two_rows_and_duplicates(method, init):
    som = KohonenMap(method=method, init=init).fit([[0.1, 7]])
    assert_array_equal(flat(som.weights_), [[0.1, 7]] * 100)
    assert (som.predict([[5, 5]]).tolist(), som.quantization_error([[0.1, 7]])) == ([0], 0)
    rows = np.array([[0.0, 0], [1, 2], [3, 1]])
    for X in (rows[:2], np.tile(rows, (20, 1))):
        assert som.fit(X).quantization_error(X) < (1e-3 if method == "batch" else 0.05)


def test_one_odd_row_among_duplicates_gets_a_unit():
    X = np.zeros((50_000, 2))
    X[777] = 1
    assert KohonenMap().fit(X).quantization_error(X[[0, 777]]) < 1e-3


def test_a_large_map_needs_no_table_of_all_pairs(rng):
    X = rng.random((20, 2))
    som = KohonenMap((400, 500), 3).fit(X)  # that table would take 320 GB
    assert som.quantization_error(X) < 1e-6
    assert np.isfinite(som.u_matrix()).all()


@pytest.mark.kernel
@every_method
@pytest.mark.parametrize("shape", [(5, 7), (30, 20)])
def test_layouts_precisions_and_threads_give_the_same_bits(rng, method, shape):
    X = rng.normal(size=(5003, 9)).astype("f4").astype(float)
    som = KohonenMap(shape, 3, method=method, n_threads=1).fit(X)
    spaced = np.repeat(X[::-1], 2, axis=1)[::-1, ::2]
    for n_threads, rows in enumerate([np.asfortranarray(X), spaced, X.astype(">f8"), X.astype("f4")], 2):
        twin = KohonenMap(shape, 3, method=method, n_threads=n_threads)
        assert_array_equal(twin.fit_predict(rows), som.predict(X), strict=True)
        assert_array_equal(twin.weights_, som.weights_)
        assert twin.quantization_error(rows) == som.quantization_error(X)
    assert som.predict(X[:0]).shape == (0,)
    assert not np.array_equal(twin.set_params(random_state=1).fit(X).weights_, som.weights_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 10}, "shape must be a pair"),
        ({"shape": (2, 3, 4)}, "shape must be a pair"),
        ({"shape": (3, 0)}, r"shape\[1\] must be at least 1"),
        ({"shape": (2**40, 2**40)}, "shape must give between 1 and"),
        ({"n_epochs": 0}, "n_epochs must be at least 1"),
        ({"final_radius": np.nan}, "final_radius must be finite"),
        ({"initial_radius": 0.1}, "initial_radius must be at least final_radius, 0.18"),
        ({"schedule": "fast"}, "schedule must be one of 'exponential', 'linear', '1/k', but is 'fast'"),
        ({"method": "slow"}, "method must be one of"),
        ({"lattice": "round"}, "lattice must be one of"),
        ({"learning_rate": 0.1}, "learning_rate must be None unless method='online'"),
        ({"learning_rate": 2, "method": "online"}, "learning_rate must be above 0 and at most 1"),
        ({"init": "zeros"}, "init must be one of"),
        ({"init": np.zeros((4, 1))}, r"init must have shape \(2, 2, 1\)"),
        ({"init": np.full((2, 2, 1), np.inf)}, "init must be finite"),
    ],
)
def test_bad_options_are_refused_and_leave_the_last_fit(options, message):
    som = KohonenMap((2, 2)).fit([[3]])
    with pytest.raises((TypeError, ValueError), match=message):
        som.set_params(**options).fit([[1], [2]])
    assert_array_equal(som.weights_, np.full((2, 2, 1), 3))


def test_bad_rows_and_oversized_maps_are_refused():
    som = KohonenMap().fit([[0], [1]])
    for method in (som.fit, som.partial_fit, som.quantization_error, som.topographic_error):
        with pytest.raises(ValueError, match="NaN in row 1"):
            method([[0], [np.nan]])
        with pytest.raises(ValueError, match="0 sample"):
            method(np.zeros((0, 1)))
    with pytest.raises(MemoryError, match=r"needs .* GB.*smaller shape"):
        KohonenMap((40_000, 40_000)).fit(np.zeros((2, 100)))


def test_ctrl_c_stops_training(run_python):
    script = """
        import signal, numpy as np, rbfnet
        som, X = rbfnet.KohonenMap().fit([[7]]), np.random.default_rng(0).random((5000, 5))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for method in ("batch", "online"):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            try:
                som.set_params(n_epochs=10**9, method=method).fit(X)
            except KeyboardInterrupt:
                print(som.weights_.mean())
    """
    assert run_python(script).split() == ["7.0", "7.0"]


def test_copies_give_the_same_bits_and_go_on_learning_alike(rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=[*"abc"])
    som = KohonenMap((4, 5), lattice="hexagonal", random_state=rng).fit(frame)
    som.save(tmp_path / "som.rbf")
    twins = [rbfnet.load(tmp_path / "som.rbf"), pickle.loads(pickle.dumps(som)), copy.deepcopy(som)]
    for each in (som, *twins):
        each.partial_fit(frame[:5] + 1).partial_fit(2 * frame)
    for twin in twins:
        assert_array_equal(twin.weights_, som.weights_)
        assert_array_equal(twin.u_matrix(), som.u_matrix())
        with pytest.raises(ValueError, match="same order"):
            twin.predict(frame[[*"cba"]])


def test_saved_parts_that_do_not_agree_are_refused(rng):
    trained = KohonenMap((2, 3)).fit(rng.normal(size=(30, 2))).__dict__["_map_"]
    state = trained.state()
    damages = [{name: state[name][1:]} for name in ("shape", "lattice", "weights", "means", "counts")]
    damages += [{name: state[name] * np.nan} for name in ("weights", "means", "counts", "n_trained")]
    for damage in [*damages, {"counts": 0 * state["counts"]}]:
        with pytest.raises(ValueError, match="must"):
            trained.from_state(state | damage)


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@every_method
def test_the_checks_of_scikit_learn(method):
    estimator_checks.check_estimator(KohonenMap(method=method))
    estimator_checks.check_dataframe_column_names_consistency("KohonenMap", KohonenMap(method=method))


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("shape", [(1, 2), (1, 3), (5, 1), (1, 8), (2, 2), (2, 3), (3, 4)])
def test_a_small_map_puts_its_units_on_the_clusters(rng, shape, method):
    clusters = np.indices(shape).reshape(2, -1).T * (10.0 + 2 * (np.array(shape) == max(shape)) * [1, 1.5])
    X = np.repeat(clusters, 50, axis=0) + 0.1 * rng.normal(size=(50 * len(clusters), 2))
    units = KohonenMap(shape, method=method).fit(X).weights_.reshape(-1, 2)
    assert np.linalg.norm(clusters[:, None] - units, axis=2).min(axis=1).max() < 1


def test_a_file_holds_no_row(rng, tmp_path):
    X = rng.normal(size=(60, 3))
    som = KohonenMap().fit(X)
    som.save(tmp_path / "map.rbf")
    assert (som.counts_ == 1).any()
    assert not any(row.tobytes() in (tmp_path / "map.rbf").read_bytes() for row in X)
