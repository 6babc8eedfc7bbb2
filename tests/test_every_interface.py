"""Awkward data and hosts, through every public class and function."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rbfnet
from tests.data.test_inputs import HOLDERS
from tests.fitting import sample
from tests.interfaces import INTERFACES
from tests.runtime.test_hosts import needs_x86_glibc

SEEDS = st.integers(0, 2**32)


@pytest.fixture(params=INTERFACES, scope="module")
def interface(request):
    return INTERFACES[request.param]


def problem(seed=0, n=60):
    rng = np.random.default_rng(seed)
    return *sample(rng, n), sample(rng, 40)[0]


def test_any_layout(interface):
    X, y, queries = (each.astype(np.float16).astype(float) for each in problem())
    expected = interface(X, y)(queries)
    for name in ("fortran", "negative_strides", "big_endian", "unaligned", "read_only", "pandas", "polars"):
        hold = HOLDERS[name]
        assert_array_equal(interface(hold(X), y[::-1].copy()[::-1])(hold(queries)), expected, name)
    assert_array_equal(interface(X.astype(np.float16), y.astype(">f8"))(queries.astype(np.float16)), expected)
    answer = interface(X, y)
    assert_array_equal(answer(queries > 0), answer(1.0 * (queries > 0)))
    assert answer(queries[:0]).shape == (0, *expected.shape[1:])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named_by_its_row(interface, value):
    X, y, queries = problem()
    answer, spoiled = interface(X, y), X.copy()
    spoiled[17, 1] = value
    if np.isnan(value) and interface.takes_missing_cells:
        assert np.isfinite(interface(spoiled, y)(queries)).all() and np.isfinite(answer(spoiled)).all()
        return
    calls = [lambda: interface(spoiled, y)(queries), lambda: answer(spoiled)]
    if np.isnan(value) and interface.passes_nan:
        assert np.flatnonzero(np.isnan(calls.pop()())).tolist() == [17]
    for call in calls:
        with pytest.raises(ValueError, match="row 17"):
            call()


DEGENERATE = {
    **{f"{n} rows": lambda X, y, n=n: (X[:n], y[:n]) for n in (1, 2, 5)},
    "three distinct rows": lambda X, y: (np.tile(X[:3], (20, 1)), np.tile(y[:3], 20)),
    "one distinct row": lambda X, y: (np.ones_like(X), y),
    "constant column": lambda X, y: (X * [1, 1, 0] + 7.1, y),
    "dependent column": lambda X, y: (X @ [[1, 0, 1], [0, 1, 1], [0, 0, 0]], y),
    "constant target": lambda X, y: (X, np.full_like(y, 3)),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_numbers_unless_it_cannot_determine_a_model(interface, case):
    X, y, queries = problem()
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.filterwarnings("ignore", ".*(distinct rows|duplicate)")
        try:
            answers = interface(*DEGENERATE[case](X, y))(queries)
        except ValueError as error:
            assert any(
                words in str(error) for words in ("data points are required", "line", "the lags reach")
            )
            return
    assert np.isfinite(answers).all()
    if interface.regresses and case == "constant target":
        assert_allclose(answers, 3, rtol=1e-9)


@pytest.mark.parametrize("name", [name for name, each in INTERFACES.items() if each.regresses])
def test_absurd_magnitudes_are_handled_or_refused(name):
    (X, y, queries), interface = problem(), INTERFACES[name]
    truth = np.sin(queries[:, 0]) + 0.5 * queries[:, 1] ** 2
    limit = 1.5 * np.std(interface(X, y)(queries) - truth)
    for size in (1e-200, 1e-100, 1e100, 1e200, 4e307):
        far = np.vstack([queries, np.full(3, min(size, 1e300))])
        for arguments, rows, unit in [
            ((X * size, y), queries * size, 1),
            ((X, y * size), queries, size),
            ((X, y), far, 1),
        ]:
            with suppress(ValueError):
                answers = interface(*arguments)(rows)
                assert np.isfinite(answers).all() and np.std(answers[:40] / unit - truth) < limit


@pytest.mark.parametrize(
    "name", [name for name, each in INTERFACES.items() if each.regresses and name != "FTFNetwork"]
)
def test_a_code_for_missing_data_in_one_cell_costs_little_or_is_refused(name):
    (X, y, queries), interface = problem(n=150), INTERFACES[name]
    truth = np.sin(queries[:, 0]) + 0.5 * queries[:, 1] ** 2
    limit = 1.5 * np.std(interface(X, y)(queries) - truth) + 0.1
    for X[3, 0] in (-99999, -3.4e38, -1.79e308):
        try:
            assert np.std(interface(X, y)(queries) - truth) < limit
        except ValueError:
            assert X[3, 0] < -1e30


@pytest.mark.parametrize(
    ("name", "change"),
    [(name, change) for name, each in INTERFACES.items() for change in each.ignores.split()],
)
@settings(max_examples=5)
@given(seed=SEEDS)
def test_changes_that_do_not_matter(name, change, seed):
    rng, interface = np.random.default_rng(seed), INTERFACES[name]
    X, y, queries = (np.round(each * 2**20) / 2**20 for each in problem(seed))  # so that shifts are exact
    shift = (change == "shift") * rng.choice([5e5, -5e6, 1.7e9], 3)
    scale = 10 ** rng.uniform(-6, 6, 3) if change == "scale" else 1
    rows = rng.permutation(60) if change == "rows" else slice(None)
    columns = rng.permutation(3) if change == "columns" else slice(None)
    changed = interface((X * scale + shift)[rows][:, columns], y[rows])((queries * scale + shift)[:, columns])
    expected = interface(X, y)(queries)
    assert_allclose(changed, expected, atol=1e-4 * np.abs(expected).max())


@settings(max_examples=3)
@given(seed=SEEDS, cut=st.integers(1, 39))
def test_batches_and_threads_do_not_matter(interface, seed, cut):
    X, y, queries = problem(seed)
    answer, many = interface(X, y), np.tile(queries, (100, 1))
    expected = answer(many)
    assert_array_equal(interface(X, y, n_threads=3)(many), expected)
    assert_allclose(np.concatenate([answer(queries[:cut]), answer(queries[cut:])]), expected[:40], atol=1e-7)


def test_python_threads_share_a_fit(interface):
    X, y, queries = problem()
    answer, batches = interface(X, y, None), [np.tile(queries, (n, 1)) for n in [1, 30] * 16]
    with ThreadPoolExecutor(16) as pool:
        for rows, result in zip(batches, pool.map(answer, batches), strict=True):
            assert_array_equal(result, answer(rows))


@pytest.mark.parametrize(
    "kind",
    [rbfnet.RBFNetwork, rbfnet.RBFClassifier, rbfnet.GRNN, rbfnet.PNN, rbfnet.Shepard, rbfnet.FTFNetwork],
)
def test_predictions_during_refits_come_from_one_fit_or_the_other(kind):
    X, y, queries = problem(n=30)
    targets, net = [1 * (y > 1), 2 * (y < 1) + 3 * (y < 0) + 5], kind()
    expected = [net.fit(X, each).predict(queries) for each in targets]
    with ThreadPoolExecutor(1) as pool:
        refits = pool.submit(lambda: [net.fit(X, each) for each in targets * 3])
        while not refits.done():
            answers = net.predict(queries)
            assert any(np.array_equal(answers, each) for each in expected)
        refits.result()


@needs_x86_glibc
def test_a_forked_child_that_traps_gets_the_same_answers(run_python):
    script = f"""
        import ctypes, os, signal, sys, numpy as np
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from tests.interfaces import INTERFACES
        X = np.random.default_rng(0).normal(size=(2000, 3))
        y, libm = np.sin(X[:200, 0]), ctypes.CDLL("libm.so.6")
        for name, interface in INTERFACES.items():
            expected = interface(X[:200], y, 2)(X)
            if (child := os.fork()) == 0:
                signal.alarm(30)
                libm.feenableexcept(0x01 | 0x04 | 0x08)  # invalid, division by zero, overflow
                is_same = np.array_equal(interface(X[:200], y, 2)(X), expected)
                os._exit(not (is_same and libm.fegetexcept() == 0x0D))
            if status := os.waitpid(child, 0)[1]:
                print(name, status)
    """
    assert run_python(script) == ""
