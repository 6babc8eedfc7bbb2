"""Annealing in Hopfield networks, against exhaustive search and planted optima."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from rbfnet import Hopfield
from tests.networks.hopfield import PAIR, all_states, energy, kernel, layouts, seeds, spins, symmetric, torus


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
