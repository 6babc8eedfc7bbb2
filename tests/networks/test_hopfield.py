"""Hopfield networks, against the formulas applied a unit at a time and against exhaustive search."""

import copy
import itertools
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import rbfnet
from rbfnet import Hopfield

kernel = pytest.mark.kernel
seeds, sizes = st.integers(0, 2**32), st.integers(1, 70)
modes, layouts = st.sampled_from(["async", "sync"]), st.sampled_from([np.asarray, sparse.csr_array])
PAIR = [[0, 1], [1, 0]]


def spins(rng, *shape):
    return rng.choice([-1.0, 1.0], shape)


def noisy(rng, patterns, rate):
    return np.where(rng.random(patterns.shape) < rate, -patterns, patterns)


def symmetric(values):
    return np.triu(values, 1) + np.triu(values, 1).T


def whole_weights(rng, n):
    """Small whole numbers, so that NumPy is exact and many fields are 0."""
    return symmetric(rng.integers(-3, 4, (n, n)) * (rng.random((n, n)) < rng.random())), rng.integers(
        -1, 2, n
    )


def learned(patterns, rule):
    W = (
        patterns.T @ patterns / patterns.shape[1]
        if rule == "hebb"
        else np.linalg.pinv(patterns, 1e-10) @ patterns
    )
    return symmetric(W)


def energy(W, bias, states):
    return -((states @ W) * states).sum(-1) / 2 - states @ bias


def settle(W, bias, probe, mode, max_iter=None):
    """The last state and its period."""
    history = [probe]
    for _ in range(max_iter or 10**6):
        state = history[-1].copy()
        for units in range(len(state)) if mode == "async" else [slice(None)]:
            field = W[units] @ state + bias[units]
            state[units] = np.where(np.abs(field) < 1e-9, state[units], np.sign(field))
        for period, earlier in enumerate(history[:-3:-1], 1):
            if (state == earlier).all():
                return state, period
        history.append(state)
    return history[-1], 0


def assert_follows(net, W, bias, probes, mode, max_iter=None):
    states, periods = net.recall(probes, mode, max_iter=max_iter, return_period=True)
    expected = [settle(W, bias, probe, mode, max_iter) for probe in probes]
    assert_array_equal(states, [state for state, _ in expected])
    assert_array_equal(periods, [period for _, period in expected])


def all_states(n):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=n)))


def torus(rng, side):
    """Bonds of a square grid that one hidden state satisfies, and the least energy."""
    grid, hidden = np.arange(side * side).reshape(side, side), spins(rng, side * side)
    i, j = np.tile(grid.ravel(), 2), np.r_[np.roll(grid, 1, 0).ravel(), np.roll(grid, 1, 1).ravel()]
    bonds = sparse.coo_array((hidden[i] * hidden[j], (i, j)))
    return bonds + bonds.T, -len(i)


@kernel
@given(seeds, sizes, st.integers(1, 30), st.sampled_from(["hebb", "projection"]), modes, st.booleans())
def test_stored_patterns_follow_the_formulas(seed, n, n_patterns, rule, mode, repeat):
    rng = np.random.default_rng(seed)
    patterns = spins(rng, n_patterns, n)
    if repeat:
        patterns = np.vstack([patterns[:2], -patterns[:1], patterns])
    net, W, probes = Hopfield(rule).fit(patterns), learned(patterns, rule), rng.integers(-1, 2, (7, n)) * 1.0
    assert_allclose(net.weights_, W, atol=1e-10)
    assert_array_equal(net.weights_, net.weights_.T)
    assert_allclose(net.energy(probes), energy(W, net.bias_, probes), atol=1e-9)
    assert_follows(net, W, np.zeros(n), probes, mode)


@kernel
@given(
    seeds, sizes, st.integers(1, 15), layouts, modes, st.sampled_from([None, 1, 3]), st.integers(-280, 280)
)
def test_given_weights_follow_the_formulas_at_any_scale(seed, n, n_probes, layout, mode, max_iter, exponent):
    """Once scaled, the weights no longer cancel exactly, and a field of 0 is only nearly so."""
    rng, scale = np.random.default_rng(seed), 0.1 * 10.0**exponent
    (W, bias), probes = whole_weights(rng, n), rng.integers(-1, 2, (n_probes, n)) * 1.0
    net = Hopfield.from_weights(layout(W * scale), bias * scale)
    assert_allclose(net.energy(probes) / scale, energy(W, bias, probes), atol=1e-10)
    assert_follows(net, W, bias, probes, mode, max_iter)


@kernel
@pytest.mark.parametrize("form", ["dense", "sparse", "hebb", "projection"])
def test_many_units_and_probes(rng, form):
    patterns = spins(rng, 53, 611)
    W, bias = learned(patterns, "projection" if form == "projection" else "hebb"), np.zeros(611)
    layout = {"dense": np.asarray, "sparse": sparse.csc_matrix}.get(form)
    net = Hopfield.from_weights(layout(W)) if layout else Hopfield(form).fit(patterns)
    probes = noisy(rng, np.tile(patterns, (8, 1)), 0.25)
    assert_allclose(net.energy(probes), energy(W, bias, probes), rtol=1e-12)
    assert_allclose(net.energy(probes[0]), energy(W, bias, probes[0]), rtol=1e-12)
    for mode in ("async", "sync"):
        states, _ = net.recall(probes, mode, return_period=True)
        assert_array_equal(states[::85], [settle(W, bias, probe, mode)[0] for probe in probes[::85]])
        assert_array_equal(states[-1], net.recall(probes[-1], mode, return_period=True)[0])


@kernel
@given(seeds, st.integers(1, 220), st.integers(30, 90), modes, st.sampled_from([0, 0.001]))
def test_a_batch_agrees_with_its_probes_alone(seed, n, n_probes, mode, unknown):
    rng = np.random.default_rng(seed)
    W, bias = whole_weights(rng, n)
    probes = spins(rng, n_probes, n) * (rng.random((n_probes, n)) >= unknown)
    for net in (Hopfield.from_weights(W, bias), Hopfield().fit(spins(rng, n // 4 + 1, n))):
        assert_allclose(net.energy(probes), energy(net.weights_, net.bias_, probes), atol=1e-10)
        alone = zip(*(net.recall(probe, mode, return_period=True) for probe in probes), strict=True)
        np.testing.assert_equal(net.recall(probes, mode, return_period=True), tuple(map(np.array, alone)))


@given(seeds, sizes, layouts)
def test_one_at_a_time_never_raises_the_energy(seed, n, layout):
    rng = np.random.default_rng(seed)
    net = Hopfield.from_weights(layout(symmetric(rng.normal(size=(n, n)))), rng.normal(size=n))
    probes = spins(rng, 9, n)
    path = [probes, *(net.recall(probes, max_iter=limit) for limit in (1, 2, 3, None))]
    assert (np.diff([net.energy(states) for states in path], axis=0) <= 1e-12).all()
    assert_array_equal(net.recall(path[-1], "sync"), path[-1])


def test_a_cycle_is_detected_and_shown():
    net = Hopfield.from_weights(PAIR)
    states, periods = net.recall([[1, -1], [1, 1]], "sync", return_period=True)
    assert (states.tolist(), periods.tolist()) == ([[1, -1], [1, 1]], [2, 1])
    with pytest.warns(RuntimeWarning, match="1 of 1 probes ended in a cycle"):
        net.recall([1, -1], "sync")
    state, period = net.recall([1, -1], return_period=True)
    assert (state.tolist(), period, net.energy(state), net.energy([1, -1])) == ([-1, -1], 1, -1, 1)


@pytest.mark.parametrize("mode", ["async", "sync"])
def test_only_a_field_of_zero_leaves_a_unit_alone(mode):
    W = np.zeros((4, 4))
    W[0, 1:] = W[1:, 0] = [0.1, 0.2, -0.3]
    probes = [[-1, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]]
    assert_array_equal(Hopfield.from_weights(W, [0, 9, 9, 9]).recall(probes, mode), probes)
    assert (Hopfield.from_weights(W, [1e-12, 9, 9, 9]).recall(probes, mode) == 1).all()


def test_hebb_holds_about_its_capacity(rng):
    def overlap(load):
        patterns = spins(rng, int(1000 * load), 1000)
        return (Hopfield().fit(patterns).recall(patterns) * patterns).mean()

    assert overlap(0.12) > 0.97
    assert overlap(0.2) < 0.6


def test_hebb_stays_exact_where_its_sums_outgrow_float32():
    n = 3001
    patterns = np.ones((2 * n + 1, n), bool)
    patterns[n + 1 :, 0] = False
    probe = np.r_[-1, np.ones(n - 1)]
    assert (Hopfield().fit(patterns).recall(probe) == 1).all()
    assert Hopfield().fit(patterns).energy(probe) == pytest.approx(
        (n - 1) / n - (2 * n + 1) * (n - 1) * (n - 2) / 2 / n, rel=1e-14
    )


@pytest.mark.parametrize("mode", ["async", "sync"])
def test_noisy_and_partial_probes_are_completed(rng, mode):
    patterns = spins(rng, 10, 400)
    net = Hopfield().fit(patterns)
    for probes in (noisy(rng, patterns, 0.2), patterns * (np.arange(400) >= 250)):
        assert_array_equal(net.recall(probes, mode), patterns)


@kernel
@pytest.mark.parametrize("n_copies", [1, 20])
def test_projection_holds_correlated_patterns_where_hebb_fails(rng, n_copies):
    patterns = np.tile(noisy(rng, np.tile(spins(rng, 300), (30, 1)), 0.15), (n_copies, 1))
    assert_array_equal(Hopfield("projection").fit(patterns).recall(noisy(rng, patterns, 0.03)), patterns)
    assert (Hopfield().fit(patterns).recall(patterns) != patterns).any(axis=1).all()


def test_patterns_that_span_everything_leave_every_state_at_rest(rng):
    probes = spins(rng, 50, 40)
    for n_patterns in (40, 500):
        assert_array_equal(Hopfield("projection").fit(spins(rng, n_patterns, 40)).recall(probes), probes)


@kernel
@given(seeds, st.integers(1, 11), layouts, st.integers(-280, 280))
def test_minimize_finds_the_least_energy_at_any_scale(seed, n, layout, exponent):
    rng, scale = np.random.default_rng(seed), 10.0**exponent
    W, bias = symmetric(rng.normal(size=(n, n)) * (rng.random((n, n)) < rng.random())), rng.normal(size=n)
    state = Hopfield.from_weights(layout(W * scale), bias * scale).minimize(200, random_state=seed)
    assert energy(W, bias, state) == pytest.approx(energy(W, bias, all_states(n)).min(), abs=1e-12)


@given(seeds, st.integers(1, 10), layouts, st.sampled_from([np.triu, np.tril, np.asarray]))
def test_a_qubo_keeps_its_objective(seed, n, layout, shape):
    Q, X = shape(np.random.default_rng(seed).integers(-9, 10, (n, n))), all_states(n) > 0
    net, objectives = Hopfield.from_qubo(layout(Q)), ((X @ Q) * X).sum(1)
    assert_array_equal(net.energy(X), objectives)
    assert_array_equal(energy(net.weights_, net.bias_, all_states(n)) + net.offset_, objectives)
    x = net.minimize(200) > 0
    assert x @ Q @ x == objectives.min()


@kernel
@pytest.mark.parametrize("scales", [(1, 1), (1, 1e-12), (1e150, 1e150)])
def test_annealing_finds_hidden_states_that_descent_misses(rng, scales):
    parts = [torus(rng, 20) for _ in scales]
    net = Hopfield.from_weights(sparse.block_diag([W * s for (W, _), s in zip(parts, scales, strict=True)]))
    # Restarts are ranked by the energy, in which the weaker part hardly counts.
    halves = net.minimize(20_000, 1).reshape(2, -1)
    descended = net.recall(spins(rng, 800)).reshape(2, -1)
    for (W, least), annealed, greedy in zip(parts, halves, descended, strict=True):
        assert -annealed @ W @ annealed / 2 <= 0.89 * least
        assert -greedy @ W @ greedy / 2 > 0.8 * least


@kernel
def test_default_settings_cut_a_grid_and_a_ring(rng):
    W, least = torus(rng, 28)
    net = Hopfield.from_weights(W)
    assert [net.energy(net.minimize(random_state=seed)) for seed in range(3)] == [least] * 3
    ring = sparse.eye_array(1000, k=1) + sparse.eye_array(1000, k=-999)
    state = Hopfield.from_weights(-(ring + ring.T)).minimize()
    assert (state != np.roll(state, 1)).sum() >= 996


@pytest.mark.parametrize("direction", [1, -1])
def test_minimize_ends_at_rest_on_a_chain_whose_faults_slide_its_whole_length(direction):
    chain = sparse.diags_array(np.arange(1.0, 200_000)[::direction], offsets=1)
    net = Hopfield.from_weights(chain + chain.T)
    state = net.minimize(2, 1)
    assert net.recall(state, max_iter=1, return_period=True)[1] == 1
    assert abs(state.sum()) == 200_000


def test_minimize_finds_a_stored_pattern_and_any_bias(rng):
    patterns = spins(rng, 3, 100)
    for rule in ("hebb", "projection"):
        assert np.abs(patterns @ Hopfield(rule).fit(patterns).minimize(100)).max() == 100
    assert Hopfield.from_weights(PAIR, [1e300, -1e300]).minimize().tolist() == [1, -1]


def test_the_salesman_example_finds_the_shortest_tour(capsys):
    example = runpy.run_path(
        str(Path(__file__).parents[2] / "examples/travelling_salesman.py"), run_name="__main__"
    )
    distances, tour = example["distances"], example["tour"]
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, len(distances)))])
    assert sorted(tour) == list(range(len(distances)))
    shortest = distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1).min()
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(shortest)


def test_seeds_and_threads(rng):
    patterns, probes = spins(rng, 60, 500), spins(rng, 300, 500)
    W = symmetric(rng.normal(size=(500, 500)))

    def results(n_threads):
        nets = [Hopfield(rule, n_threads=n_threads).fit(patterns) for rule in ("hebb", "projection")]
        nets += [Hopfield.from_weights(M, n_threads=n_threads) for M in (W, sparse.csr_array(W * (W > 2)))]
        return [(net.recall(probes), net.energy(probes), net.minimize(3, 100)) for net in nets]

    np.testing.assert_equal(results(3), results(1))
    net = Hopfield.from_weights(W, random_state=5)
    assert_array_equal(net.minimize(3), net.minimize(3, random_state=5))
    assert (net.minimize(3) != net.minimize(3, random_state=6)).any()
    assert net.energy(net.minimize(3, 200)) < net.energy(net.minimize(3, 1))


def test_refits_while_other_threads_recall(rng):
    patterns = spins(rng, 5, 300)
    net, probes = Hopfield().fit(patterns), noisy(rng, patterns, 0.1)
    with ThreadPoolExecutor(16) as pool:
        for states in pool.map(lambda i: (net if i % 4 else net.fit(patterns)).recall(probes), range(100)):
            assert_array_equal(states, patterns)


def test_booleans_are_spins_and_zeros_are_never_guessed_at(rng):
    patterns = spins(rng, 4, 100)
    net, probes = Hopfield().fit(patterns > 0), noisy(rng, patterns, 0.1)
    assert_array_equal(net.weights_, Hopfield().fit(patterns).weights_)
    assert_array_equal(net.recall(probes > 0), patterns > 0, strict=True)
    assert_array_equal(net.energy(probes > 0), net.energy(probes), strict=True)
    assert_array_equal(net.recall(patterns * (np.arange(100) % 2)), patterns)
    with pytest.raises(ValueError, match=r"patterns must hold -1 and 1, but has 0 in row 0.*as booleans"):
        Hopfield().fit(1 * (patterns > 0))
    with pytest.raises(ValueError, match="probes must be boolean or signed"):
        net.recall(1 * (probes > 0))
    with pytest.raises(ValueError, match="states must be boolean or signed"):
        Hopfield.from_qubo(PAIR).energy([0, 1])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        unaligned,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        *(lambda a, kind=kind: a.astype(kind) for kind in (">f8", "f4", "f2", "i1")),
    ],
)
def test_any_layout_gives_the_same_result(rng, hold):
    patterns, probes, W = (
        spins(rng, 5, 50),
        rng.integers(-1, 2, (20, 50)) * 1.0,
        whole_weights(rng, 50)[0] * 1.0,
    )
    for make, data in [
        (Hopfield().fit, patterns),
        (Hopfield("projection").fit, patterns),
        (Hopfield.from_qubo, W),
    ]:
        expected = make(data).recall(probes), make(data).energy(probes)
        net, dtype = make(hold(data)), "f4" if np.asarray(hold(data)).dtype == "f4" else "f8"
        assert_array_equal(net.recall(hold(probes)), expected[0].astype(dtype), strict=True)
        assert_array_equal(net.energy(hold(probes)), expected[1].astype(dtype), strict=True)
        assert (net.recall(probes[:0]).shape, net.energy(probes[:0]).shape) == ((0, 50), (0,))


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
def test_sparse_formats_with_repeated_entries_and_zeros(form):
    W = sparse.coo_array(([1, 2, 3, 0, 0, -4, -4], ([0, 0, 1, 2, 0, 2, 1], [1, 1, 0, 2, 2, 1, 2])))
    weights = Hopfield.from_weights(W.asformat(form)).weights_
    assert weights.nnz == 4
    assert_array_equal(weights.toarray(), W.toarray())


def test_large_networks_never_form_their_matrix(rng, tmp_path):
    n = 300_000
    chain = sparse.eye_array(n, k=1)
    Hopfield.from_weights(chain + chain.T).save(tmp_path / "chain.rbf")
    net = rbfnet.load(tmp_path / "chain.rbf")
    assert net.energy(net.recall(np.r_[1, np.zeros(n - 1)])) == 1 - n
    assert net.energy(net.minimize(5, 1)) < -0.7 * n
    patterns = spins(rng, 3, n)
    net = Hopfield().fit(patterns)
    assert_array_equal(net.recall(noisy(rng, patterns, 0.3)), patterns)
    for job in (net.minimize, lambda: net.weights_, lambda: Hopfield.from_qubo(np.broadcast_to(0.0, (n, n)))):
        with pytest.raises(MemoryError, match=r"needs (720|1440)\.0 GB"):
            job()
    with pytest.raises(MemoryError, match="fewer probes"):
        net.recall(np.broadcast_to(1.0, (n, n)))
    with pytest.raises(MemoryError, match="storing the patterns"):
        net.fit(np.broadcast_to(1.0, (n, n)))


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda _: Hopfield().recall([1]), "not fitted"),
        (lambda _: Hopfield("oja").fit([1, -1]), "rule must be one of 'hebb', 'projection', but is 'oja'"),
        (lambda net: net.fit([[1, 1], [1, np.nan]]), "patterns .* has NaN in row 1, column 1"),
        (lambda net: net.fit([[1, 1 + 1e-12]]), r"patterns .* has 1\.000000000001"),
        (lambda net: net.fit(np.ones((0, 3))), "patterns must not be empty"),
        (lambda net: net.fit(np.ones((2, 3, 3))), "patterns must have shape .* flatten images"),
        (lambda net: net.fit(sparse.eye_array(2)), "patterns must be dense"),
        (lambda net: net.recall([1, 0.5]), r"probes must hold -1 and 1, and 0 for unknown, but has 0\.5"),
        (lambda net: net.recall([1, 1, 1]), "probes must have a value for each of the 2 units, but has 3"),
        (lambda net: net.recall([1, 1], "both"), "mode must be one of 'async', 'sync'"),
        (lambda net: net.recall([1, 1], max_iter=0), "max_iter must be at least 1"),
        (lambda net: net.recall(np.ma.masked_equal([1, 0], 0)), "probes must have no masked"),
        (lambda net: net.energy([1, np.inf]), "states .* has inf in row 0"),
        (lambda net: net.minimize(0), "n_sweeps must be at least 1"),
        (lambda net: net.minimize(n_restarts=1.5), "n_restarts must be an integer"),
        (lambda _: Hopfield.from_weights(PAIR, [1]), r"bias must have shape \(2,\)"),
        (lambda _: Hopfield.from_weights(PAIR, [1, np.nan]), "bias must be finite, but has NaN in row 1"),
        (lambda _: Hopfield.from_qubo([1, 2]), r"Q must be square, but has shape \(2,\)"),
    ],
)
def test_bad_arguments_leave_the_network_as_it_was(job, message):
    net = Hopfield.from_weights(PAIR)
    with pytest.raises((ValueError, TypeError), match=message):
        job(net)
    assert_array_equal(net.weights_, PAIR)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("W", "message"),
    [
        ([[0, 1e-30], [0, 0]], r"W must be symmetric, but W\[0, 1\] and W\[1, 0\] differ by 1e-30"),
        ([[0, 1], [1, 2]], r"W must have a zero diagonal, but W\[1, 1\] is 2"),
        ([[0, 1], [np.inf, 0]], "W must be finite, but has infinity in row 1, column 0"),
        ([[0, 1j], [1j, 0]], "W must be real"),
        ([[0, 1e308], [1e308, 0]], "overflow"),
        (np.zeros((2, 3)), "W must be square"),
        (np.zeros((0, 0)), "W must have between 1 and"),
    ],
)
def test_bad_weights(layout, W, message):
    with pytest.raises(ValueError, match=message):
        Hopfield.from_weights(layout(np.array(W)))


def test_weights_that_are_symmetric_up_to_rounding(rng):
    patterns = spins(rng, 20, 60).astype(np.float32)
    W = np.linalg.pinv(patterns) @ patterns * (1 - np.eye(60))
    assert (W != W.T).any()
    assert_array_equal(Hopfield.from_weights(W).weights_, (W + W.T) / 2)


@pytest.mark.parametrize("form", ["hebb", "projection", "dense", "sparse"])
def test_copies_give_the_same_bits(rng, tmp_path, form):
    frame, Q = pd.DataFrame(spins(rng, 6, 30)).add_prefix("u"), rng.normal(size=(30, 30))
    matrix = {"dense": pd.DataFrame(Q, columns=frame.columns), "sparse": sparse.csr_array(Q * (Q > 1))}.get(
        form
    )
    net = Hopfield(form).fit(frame) if matrix is None else Hopfield.from_qubo(matrix)
    net.set_params(rule="hebb", random_state=3).save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        assert twin.get_params() == clone(net).get_params()
        for job in (lambda h: h.recall(-frame), lambda h: h.energy(frame), lambda h: h.minimize(2, 2)):
            assert_array_equal(job(twin), job(net), strict=True)
        if form != "sparse":
            with pytest.raises(ValueError, match="same order"):
                twin.recall(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    "change",
    [
        {"W": (np.ones(2), np.array([1, 7]), np.array([0, 1, 2]))},
        {"W": (np.ones(2), np.array([1]), np.array([0, 1, 2]))},
        {"W": (np.ones(2), np.array([1, 0]), np.array([0, 1, 1]))},
        {"W": np.eye(2)},
        {"bias": np.ones(3)},
        {"offset": np.nan},
        {"patterns": np.ones((2, 2), bool), "rule": 3},
    ],
)
def test_an_inconsistent_file_is_refused(tmp_path, change):
    class Faulty(Hopfield):
        def _store(self, archive):
            state = super()._store(archive)
            return state | {"network": state["network"] | change}

    Faulty.from_weights(sparse.csr_array(PAIR)).save(tmp_path / "net.rbf")
    with pytest.raises(ValueError, match="cannot load"):
        rbfnet.load(tmp_path / "net.rbf")


def test_ctrl_c_and_fork(run_python):
    script = """
        import os, signal, numpy as np, rbfnet
        from scipy import sparse
        rng, chain = np.random.default_rng(0), sparse.eye_array(10**6, k=1)
        patterns = np.tile(rng.random((3000, 4000)) < 0.5, (2, 1))
        net = rbfnet.Hopfield("projection", n_threads=2).fit(patterns[:50, :400])
        before = net.minimize(20)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        slow = rbfnet.Hopfield.from_weights(chain + chain.T)
        for job in (
            lambda: net.minimize(10**12),
            lambda: net.energy(np.broadcast_to(-1.0, (10**8, 400))),
            lambda: net.fit(patterns),
            lambda: slow.recall(np.r_[np.zeros(10**6 - 1), 1]),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                job()
            except KeyboardInterrupt:
                print((net.minimize(20) == before).all())
        if (child := os.fork()) == 0:
            os._exit(0 if (net.minimize(20) == before).all() else 1)
        print(os.waitpid(child, 0)[1] == 0)
    """
    assert run_python(script).split() == ["True"] * 5
