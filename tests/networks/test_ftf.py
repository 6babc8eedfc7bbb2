"""FTFNetwork against its formulas, written out plainly in NumPy."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

import rbfnet
from rbfnet import FTFNetwork

VARIANTS = ["classic", "table", "refit"]
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def fit_curve(partial, full, degree, variant):
    if variant == "table":
        knots, places = np.unique(partial, return_inverse=True)
        return lambda s: np.interp(s, knots, np.bincount(places, full) / np.bincount(places))

    def powers(s):
        return s[:, None] ** np.arange(2, degree + 1) - s[:, None]

    coefficients = np.linalg.lstsq(powers(partial), full - partial, rcond=None)[0]
    return lambda s: s + powers(s) @ coefficients


def reference(X, Y, queries, degree, variant):
    """The predictions, the flags, the error estimate and the number of terms."""
    d, Z = X.shape[1], np.column_stack([X, Y])
    center = Z.mean(axis=0)
    scale = np.abs(Z - center).max(axis=0)
    Z, x = (Z - center) / scale, (queries - center[:d]) / scale[:d]
    y, foreign = np.zeros((len(x), Z.shape[1] - d)), np.zeros(len(x), bool)
    stages = [(y, foreign, (Z[:, d:] ** 2).mean(axis=0))]
    while len(stages) <= Z.shape[1] and (is_alive := (Z[:, :d] ** 2).sum(axis=1) > 1e-20).any():
        b = Z[np.argmax((Z**2).sum(axis=1) * is_alive)]
        partial, s = (rows @ b[:d] / (b[:d] @ b[:d]) for rows in (Z[:, :d], x))
        curve = fit_curve(partial, Z @ b / (b @ b), degree, variant)
        kappa, inside = curve(partial), s.clip(partial.min(), partial.max())
        direction = Z.T @ kappa / (kappa @ kappa) if variant == "refit" else b
        step = np.outer(curve(inside) + s - inside, direction)
        Z, x, y = Z - np.outer(kappa, direction), x - step[:, :d], y + step[:, d:]
        foreign = foreign | (np.abs(s - inside) > np.ptp(partial) / 2)
        stages.append((y, foreign, (Z[:, d:] ** 2).mean(axis=0)))
    n_terms = np.argmin([squares.sum() for _, _, squares in stages])
    y, foreign, squares = stages[n_terms]
    return center[d:] + scale[d:] * y, foreign, scale[d:] * np.sqrt(squares), n_terms


def make_table(rng, n, d, k=None):
    X = rng.normal(size=(n, d))
    along = X @ rng.normal(size=d if k is None else (d, k)) / d**0.5
    return X, along + 0.3 * along**2 + 0.1 * rng.normal(size=along.shape)


def rms(values):
    return np.sqrt(np.mean(np.square(values), axis=0))


def test_the_worked_example():
    x = np.arange(-2.0, 3)
    X, y = x[:, None], x**2 + 2 * x
    assert_allclose(FTFNetwork(1, "classic").fit(X, y).predict(X), [-4, -1, 2, 5, 8])
    net = FTFNetwork(2, "classic").fit(X, y)
    assert net.n_terms_ == 2
    assert_allclose(net.predict(X), [0, 0.24387433, 2, 4.6536754, 8], atol=1e-7)
    assert net.__dict__["_series_"].core.parts()["curves"][0].ravel() == pytest.approx([-1, 1, 17 / 111])


@pytest.mark.kernel
@given(
    st.integers(0, 2**32),
    st.integers(40, 1100),
    st.integers(1, 11),
    st.integers(1, 3),
    st.integers(1, 4),
    st.sampled_from(["classic", "refit"]),
)
def test_polynomial_variants_follow_the_formulas(seed, n, d, k, degree, variant):
    rng = np.random.default_rng(seed)
    X, Y = make_table(rng, n, d, k)
    queries = rng.normal(size=(61, d)) * rng.choice([1, 3, 30], (61, 1))
    net = FTFNetwork(degree, variant).fit(X, Y)
    expected, foreign, error, n_terms = reference(X, Y, queries, degree, variant)
    assert net.n_terms_ == n_terms <= d + k
    assert_allclose(net.predict(queries), expected, atol=1e-6 * np.abs(expected).max())
    assert_array_equal(net.is_foreign(queries), foreign)
    assert_allclose(net.error_estimate_, error, rtol=1e-6)


@pytest.mark.kernel
@given(st.integers(0, 2**32), st.integers(5, 60), st.integers(1, 2))
def test_tables_follow_the_formulas(seed, n, d):
    """With few rows and terms, since each table magnifies the rounding of those before it."""
    rng = np.random.default_rng(seed)
    X, Y = make_table(rng, n, d, 1)
    queries = 2 * rng.normal(size=(50, d))
    net = FTFNetwork(variant="table").fit(X, Y)
    expected, foreign, _, n_terms = reference(X, Y, queries, 0, "table")
    assert net.n_terms_ == n_terms
    assert_allclose(net.predict(queries), expected, atol=1e-6)
    assert_array_equal(net.is_foreign(queries), foreign)


@pytest.mark.kernel
@pytest.mark.parametrize("outlier", [1, 1e7])
def test_tables_return_every_training_target(rng, outlier):
    X, Y = make_table(rng, 3000, 7, 2)
    X[0] *= outlier
    net = FTFNetwork(variant="table").fit(X, Y)
    assert_allclose(rms(net.predict(X) - Y), net.error_estimate_, atol=1e-9)
    assert net.error_estimate_.max() < (1e-9 if outlier == 1 else 0.05)


@given(st.integers(0, 2**32), st.integers(20, 300), st.integers(1, 12), st.integers(1, 3))
def test_refit_at_degree_one_is_least_squares(seed, n, d, k):
    rng = np.random.default_rng(seed)
    X, Y = make_table(rng, n, d, k)
    queries = 10 * rng.normal(size=(20, d))
    solution = np.linalg.lstsq(np.c_[X, np.ones(n)], Y, rcond=None)[0]
    assert_allclose(
        FTFNetwork(1).fit(X, Y).predict(queries), np.c_[queries, np.ones(20)] @ solution, atol=1e-4
    )


@given(
    st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 30), st.sampled_from(VARIANTS), st.booleans()
)
def test_the_estimate_is_the_training_error_and_never_above_the_means(seed, n, d, variant, is_discrete):
    rng = np.random.default_rng(seed)
    X, y = make_table(rng, n, d)
    X = X.round() if is_discrete else X
    net = FTFNetwork(3, variant).fit(X, y)
    assert net.error_estimate_ == pytest.approx(rms(net.predict(X) - y), abs=1e-6)
    assert net.error_estimate_ <= y.std() + 1e-12
    assert not net.is_foreign(X).any()


def test_classic_loses_to_least_squares_on_noise_and_refit_does_not(rng):
    X = rng.normal(size=(2000, 5))
    y = X @ rng.normal(size=5) + 0.3 * rng.normal(size=2000)
    classic, refit = (FTFNetwork(3, each).fit(X[:1000], y[:1000]) for each in ("classic", "refit"))
    assert rms(refit.predict(X[1000:]) - y[1000:]) < 0.32 < rms(classic.predict(X[1000:]) - y[1000:])


@every_variant
def test_the_guard_makes_far_predictions_linear_and_flags_them(rng, variant):
    X, y = make_table(rng, 200, 3)
    net = FTFNetwork(6, variant).fit(X, y)
    far = rng.normal(size=3) * np.array([[1e6], [2e6], [3e6]])
    first, second, third = net.predict(far)
    assert third - second == pytest.approx(second - first, rel=1e-9)
    assert net.is_foreign(far).all()
    assert net.is_foreign(np.full((1, 3), 1.7e308))[0]


def test_foreign_begins_half_a_range_outside():
    X = np.linspace(10, 20, 11)[:, None]
    flags = FTFNetwork().fit(X, 3 * X[:, 0]).is_foreign([[4.9], [5.1], [24.9], [25.1]])
    assert flags.dtype == bool
    assert flags.tolist() == [True, False, False, True]


@pytest.mark.parametrize("variant", ["classic", "refit"])
@pytest.mark.parametrize(
    ("factor", "offset"), [(1, [5e5, 5e6, 1.7e9]), ([1, 1e6, 1e-6], 0), (1e300, 0), (1e-290, 0)]
)
def test_units_and_offsets_do_not_matter(rng, variant, factor, offset):
    X, y = make_table(rng, 300, 3)
    expected = FTFNetwork(3, variant).fit(X, y).predict(X + 0.1)
    net = FTFNetwork(3, variant).fit(X * factor + offset, 1e3 * y + 1e9)
    assert_allclose((net.predict((X + 0.1) * factor + offset) - 1e9) / 1e3, expected, atol=1e-5)


@every_variant
def test_constant_columns_change_nothing(rng, variant):
    X, y = make_table(rng, 100, 2)
    net = FTFNetwork(3, variant).fit(np.c_[X, np.full(100, 0.1)], np.c_[y, np.full(100, 1e9 / 3)])
    predicted = net.predict(np.c_[X / 2, np.full(100, 7)])
    assert_allclose(predicted[:, 0], FTFNetwork(3, variant).fit(X, y).predict(X / 2), atol=1e-6)
    assert_array_equal(predicted[:, 1], 1e9 / 3)


@pytest.mark.parametrize("degree", [1, 3])
def test_dependent_columns_are_as_good_as_none(rng, dtype, degree):
    X, levels = rng.normal(size=(2000, 2)), np.eye(4)[rng.integers(4, size=2000)]
    y = X @ [1, -2] + levels @ [0, 1, 2, 3] + 0.1 * rng.normal(size=2000)
    redundant = np.c_[X, X.sum(axis=1), levels].astype(dtype)
    net = FTFNetwork(degree).fit(redundant[:1000], y[:1000])
    assert rms(net.predict(redundant[1000:]) - y[1000:]) < 0.11


@every_variant
def test_one_row_two_rows_and_duplicates(variant):
    net = FTFNetwork(3, variant).fit([[1, 2]], [5])
    assert (net.predict([[1, 2], [9, 9]]).tolist(), net.n_terms_, net.error_estimate_) == ([5, 5], 0, 0)
    assert_allclose(net.fit([[0], [2]], [1, 5]).predict([[0], [1], [2], [4]]), [1, 3, 5, 9])
    assert_allclose(net.fit([[3]] * 4, [1, 2, 3, 6]).predict([[3], [4]]), 3)
    X, y = np.array([[0.0, 1], [1, 3], [4, 2]]), np.array([1.0, -1, 2])
    assert_allclose(net.fit(np.tile(X, (20, 1)), np.tile(y, 20)).predict(X), y, atol=1e-9)


def test_rows_in_one_place_share_their_mean_in_a_table(rng):
    X, Y = np.repeat(rng.normal(size=(6, 1)), 5, axis=0), rng.normal(size=(30, 1))
    expected, _, error, _ = reference(X, Y, X, 0, "table")
    net = FTFNetwork(variant="table").fit(X, Y)
    assert_allclose(net.predict(X), expected, atol=1e-9)
    assert_allclose(net.error_estimate_, error)


def test_a_degree_that_the_rows_do_not_determine_is_lowered():
    x, between = np.repeat([0.0, 1, 3], 5)[:, None], np.linspace(0, 3, 20)[:, None]
    high, enough = (FTFNetwork(degree).fit(x, x[:, 0] ** 2) for degree in (16, 3))
    assert_allclose(high.predict(between), enough.predict(between), atol=1e-9)


@pytest.mark.kernel
@every_variant
def test_layouts_precisions_and_threads_give_the_same_bits(rng, variant):
    X, Y = (values.astype(np.float32).astype(float) for values in make_table(rng, 20_011, 5, 2))
    net = FTFNetwork(3, variant, n_threads=1).fit(X, Y)
    expected = net.predict(X[:7000] / 2)
    spaced = np.repeat(X[::-1], 2, axis=1)[::-1, ::2]
    for n_threads, rows in enumerate([np.asfortranarray(X), spaced, X.astype(">f8"), X.astype("f4")], 2):
        twin = FTFNetwork(3, variant, n_threads=n_threads).fit(rows, np.asfortranarray(Y, "f4"))
        predicted = twin.predict(rows[:7000] / 2)
        assert_array_equal(predicted, expected.astype(rows.dtype.type), strict=True)
        assert_array_equal(twin.error_estimate_, net.error_estimate_)
    assert net.predict(X[:0]).shape == (0, 2)
    assert net.is_foreign(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"degree": 0}, [[1]], [1], "degree must be at least 1"),
        ({"degree": 17}, [[1]], [1], "degree must be at most 16"),
        ({"variant": "new"}, [[1]], [1], "variant must be one of 'classic', 'table', 'refit', but is 'new'"),
        ({}, [[1], [np.nan]], [1, 2], "X must be finite, but has NaN in row 1"),
        ({}, [[1], [2]], [np.inf, 2], "y must be finite, but has infinity in row 0"),
        ({}, [[1], [2]], [1], "y must have a row for each of the 2 rows"),
        ({}, [[-1e308], [1e308]], [1, 2], "X must span less than"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_last_fit(options, X, y, message):
    net = FTFNetwork().fit([[0], [1]], [0, 2])
    with pytest.raises(ValueError, match=message):
        net.set_params(**options).fit(X, y)
    assert net.predict([[2]]) == pytest.approx(4)


def test_bad_queries_and_oversized_fits_are_refused(rng):
    X, y = make_table(rng, 5000, 2)
    net = FTFNetwork().fit(X, y)
    X[[4000, 4999], 1] = np.nan
    for method in (net.predict, net.is_foreign):
        with pytest.raises(ValueError, match="NaN in row 4000, column 1"):
            method(X)
    with pytest.raises(MemoryError, match=r"needs .* GB.*fewer rows"):
        net.fit(np.broadcast_to(0.0, (10**9, 1000)), np.broadcast_to(0.0, 10**9))


def test_ctrl_c_stops_a_fit(run_python):
    script = """
        import signal, numpy as np, rbfnet
        net, X = rbfnet.FTFNetwork().fit([[0]], [7]), np.random.default_rng(0).random((3000, 3000))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            net.fit(X, X[0])
        except KeyboardInterrupt:
            print(net.predict([[1]]))
    """
    assert run_python(script) == "[7.]"


@every_variant
@pytest.mark.parametrize("n", [1, 80])
def test_copies_give_the_same_bits(rng, tmp_path, variant, n):
    X, y = make_table(rng, n, 3)
    frame = pd.DataFrame(X, columns=[*"abc"])
    net = FTFNetwork(2, variant).fit(frame, y)
    net.save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        assert_array_equal(twin.predict(3 * frame), net.predict(3 * frame), strict=True)
        assert_array_equal(twin.is_foreign(3 * frame), net.is_foreign(3 * frame))
        assert (twin.get_params(), twin.error_estimate_) == (net.get_params(), net.error_estimate_)
        with pytest.raises(ValueError, match="same order"):
            twin.predict(frame[[*"cba"]])


@every_variant
def test_saved_parts_that_do_not_agree_are_refused(rng, variant):
    series = FTFNetwork(3, variant).fit(*make_table(rng, 30, 2)).__dict__["_series_"]
    state = series.state()
    damages = [{name: state[name][1:]} for name in state if name != "is_flat"]
    damages += [{"curves": [damage(c) for c in state["curves"]]} for damage in (np.negative, lambda c: c[:0])]
    for damage in damages:
        with pytest.raises(ValueError, match="must"):
            series.from_state(state | damage)


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@every_variant
def test_the_checks_of_scikit_learn(variant):
    estimator_checks.check_estimator(FTFNetwork(variant=variant))
    estimator_checks.check_dataframe_column_names_consistency("FTFNetwork", FTFNetwork(variant=variant))
