"""Hopfield networks against NumPy and SciPy, vectorised over the probes or the restarts.

Stored patterns have two rivals: one with the matrix W, and one that keeps W as a product of thin matrices.
"""

import numpy as np
import pytest
from scipy import sparse

from rbfnet import Hopfield

# form, units, and the number of patterns or of neighbours
NETWORKS = [
    ("hebb", 100, 8),
    ("hebb", 2000, 150),
    ("projection", 100, 20),
    ("projection", 2000, 300),
    ("dense", 100, 8),
    ("dense", 2000, 150),
    ("sparse", 400, 6),
    ("sparse", 20_000, 10),
]
RACES = [(name, *network) for network in NETWORKS for name in ("rbfnet", "numpy")]
FACTORED = [("factored", *network) for network in NETWORKS[:4]]


class NumPy:
    """The fields are states @ W. Probes that have come to rest are dropped."""

    def __init__(self, W):
        self.W = W

    def fields(self, states):
        return (self.W @ states.T).T if sparse.issparse(self.W) else states @ self.W

    def energy(self, states):
        return np.einsum("ij,ij->i", self.fields(states), states) / -2

    def sync(self, states):
        return respond(self.fields(states), states)

    def in_turn(self, states):
        columns = states.T.copy()
        for i in range(len(columns)):
            columns[i] = respond(self.field(i, columns), columns[i])
        return columns.T

    def field(self, i, columns):
        if not sparse.issparse(self.W):
            return self.W[i] @ columns
        own = slice(self.W.indptr[i], self.W.indptr[i + 1])
        return self.W.data[own] @ columns[self.W.indices[own]]

    def recall(self, probes, mode):
        result, rows, before, now = np.empty_like(probes), np.arange(len(probes)), probes, probes
        while len(rows):
            after = self.sync(now) if mode == "sync" else self.in_turn(now)
            if (done := (after == now).all(1) | (after == before).all(1)).any():
                result[rows[done]] = after[done]
                rows, now, after = rows[~done], now[~done], after[~done]
            before, now = now, after
        return result

    def minimize(self, n_sweeps, n_restarts):
        """Metropolis's rule in float32. Sparse weights update each set of unlinked units at once."""
        rng, W = np.random.default_rng(0), self.W.astype(np.float32)
        groups = [(units, W[units]) for units in (colours(W) if sparse.issparse(W) else range(W.shape[0]))]
        columns = rng.choice(np.float32([-1, 1]), (W.shape[0], n_restarts))
        for temperature in np.sqrt((W * W).sum(1).max()) * np.geomspace(1, 0.05, n_sweeps, dtype=np.float32):
            allowances = rng.standard_exponential(columns.shape, np.float32) * (temperature / 2)
            for units, rows in groups:
                own = columns[units]
                columns[units] = np.where(own * (rows @ columns) < allowances[units], -own, own)
        return columns.T[self.energy(columns.T).argmin()]


class Factored(NumPy):
    """W is UᵀU less its diagonal."""

    def __init__(self, U):
        self.U, self.units, self.diagonal = U, U.T.copy(), np.einsum("ij,ij->j", U, U)

    def fields(self, states):
        return (states @ self.units) @ self.U - states * self.diagonal

    def energy(self, states):
        return (self.diagonal.sum() - np.square(states @ self.units).sum(1)) / 2


def respond(fields, states):
    return np.copysign(1.0, fields + 1e-9 * states)


def colours(W):
    priorities, groups = np.random.default_rng(0).permutation(W.shape[0]) + 1, []
    while priorities.any():
        rivals = np.maximum.reduceat(priorities[W.indices], W.indptr[:-1])
        groups.append(np.flatnonzero(priorities > rivals))
        priorities[groups[-1]] = 0
    return groups


def factor(patterns, rule):
    if rule == "projection":
        return np.linalg.inv(np.linalg.cholesky(patterns @ patterns.T)) @ patterns
    return patterns / np.sqrt(patterns.shape[1])


def matrix(patterns, rule):
    U = factor(patterns, rule)
    W = U.T @ U
    np.fill_diagonal(W, 0)
    return W


def entrant(name, form, n, count, n_probes=1):
    """A network, and patterns with a tenth of their units flipped. Sparse weights are a random graph."""
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1.0, 1.0], (count, n))
    probes = patterns[rng.integers(count, size=n_probes)] * np.where(rng.random((n_probes, n)) < 0.1, -1, 1)
    if name == "factored":
        return Factored(factor(patterns, form)), probes
    if name == "rbfnet" and form in ("hebb", "projection"):
        return Hopfield(form).fit(patterns), probes
    if form == "sparse":
        rng, rows = np.random.default_rng(1), np.repeat(np.arange(n), count // 2)
        W = sparse.csr_array(
            (rng.normal(size=len(rows)), (rows, (rows + rng.integers(1, n, len(rows))) % n)), (n, n)
        )
        W = W + W.T
    else:
        W = matrix(patterns, form)
    return (Hopfield.from_weights(W) if name == "rbfnet" else NumPy(W)), probes


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("rule", "n", "count"), NETWORKS[:4])
def test_fit(benchmark, name, rule, n, count):
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (count, n))
    benchmark.group = f"fit {rule} {n}"
    fitted = benchmark(Hopfield(rule).fit if name == "rbfnet" else lambda P: matrix(P, rule), patterns)
    np.testing.assert_allclose(getattr(fitted, "weights_", fitted), matrix(patterns, rule), atol=1e-12)


@pytest.mark.parametrize("n_probes", [1, 200])
@pytest.mark.parametrize(
    ("mode", "name", "form", "n", "count"),
    [("async", *entry) for entry in RACES] + [("sync", *entry) for entry in RACES + FACTORED],
)
def test_recall(race, name, mode, form, n, count, n_probes):
    net, probes = entrant(name, form, n, count, n_probes)

    def ours(net):
        return net.recall(probes, mode, return_period=True)[0]

    job = (lambda: ours(net)) if name == "rbfnet" else lambda: net.recall(probes, mode)
    race(f"recall {mode} {form} {n} x {n_probes}", job, ours(entrant("rbfnet", form, n, count)[0]))


@pytest.mark.parametrize("n_states", [1, 500])
@pytest.mark.parametrize(("name", "form", "n", "count"), RACES + FACTORED)
def test_energy(race, name, form, n, count, n_states):
    net, states = entrant(name, form, n, count, n_states)
    expected = entrant("rbfnet", form, n, count)[0].energy(states)
    race(f"energy {form} {n} x {n_states}", lambda: net.energy(states), expected)


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("form", "n", "count"), [("dense", 100, 100), ("dense", 1500, 1500), *NETWORKS[6:]])
def test_minimize(benchmark, name, form, n, count):
    """Both make the same number of sweeps and restarts, and must reach about the same energy."""
    net, ours = entrant(name, form, n, count)[0], entrant("rbfnet", form, n, count)[0]
    benchmark.group = f"minimize {form} {n}"
    state = benchmark.pedantic(net.minimize, (50, 48), rounds=2)
    assert ours.energy(state) == pytest.approx(ours.energy(ours.minimize(50, 48)), rel=0.03)
