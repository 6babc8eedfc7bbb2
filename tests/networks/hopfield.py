"""What the Hopfield tests share: the formulas, applied a unit at a time, and generated networks."""

import itertools

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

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
