"""Learning and recall in Hopfield networks, against the formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rbfnet import Hopfield
from tests.networks.hopfield import (
    PAIR,
    assert_follows,
    energy,
    kernel,
    layouts,
    learned,
    modes,
    noisy,
    seeds,
    settle,
    sizes,
    spins,
    symmetric,
    whole_weights,
)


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
