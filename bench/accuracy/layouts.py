"""Where the rows lie. Each layout gives n rows, then the queries, of about d features.

It returns them twice: as the features that a model sees, and as the coordinates, of about unit size, on which
the target depends.
"""

from collections.abc import Callable

import numpy as np

Rng = np.random.Generator
Rows = tuple[np.ndarray, np.ndarray]
N_QUERIES = 1500


def ball(rng: Rng, n: int, d: int) -> Rows:
    directions = rng.normal(size=(n + N_QUERIES, d))
    radii = (d + 2) ** 0.5 * rng.random((len(directions), 1)) ** (1 / d)
    Z = radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return Z, Z


def clumps(rng: Rng, n: int, d: int) -> Rows:
    """Clusters of very different sizes and widths, some too rare to have a training row."""
    k = 12
    cluster = rng.choice(k, n + N_QUERIES, p=rng.dirichlet(np.full(k, 0.7)))
    widths = 10 ** rng.uniform(-1.7, -0.3, (k, 1))
    Z = rng.normal(size=(k, d))[cluster] + widths[cluster] * rng.normal(size=(len(cluster), d))
    return Z, Z


def collinear(rng: Rng, n: int, d: int) -> Rows:
    """Three noisy sensors for each hidden cause."""
    Z = rng.normal(size=(n + N_QUERIES, min(d, 3)))
    X = Z @ rng.normal(size=(Z.shape[1], 3 * Z.shape[1]))
    return X + 0.02 * rng.normal(size=X.shape), Z


def padded(rng: Rng, n: int, d: int) -> Rows:
    """Most columns are irrelevant."""
    X = rng.uniform(-1.7, 1.7, (n + N_QUERIES, 3 * d + 4))
    return X, X[:, : min(d, 3)]


def heavy_tails(rng: Rng, n: int, d: int) -> Rows:
    X = rng.standard_t(2, (n + N_QUERIES, d))
    return X, np.arcsinh(X)


def decades(rng: Rng, n: int, d: int) -> Rows:
    """Some features cover four orders of magnitude evenly."""
    Z = rng.uniform(-1.7, 1.7, (n + N_QUERIES, d))
    return np.where(np.arange(d) % 2 == 0, 10 ** (Z * 2 / 1.7), Z), Z


def mostly_zero(rng: Rng, n: int, d: int) -> Rows:
    X = rng.exponential(size=(n + N_QUERIES, d)) * (rng.random((n + N_QUERIES, d)) < 0.35)
    return X, 2 * np.sqrt(X) - 1


def flags(rng: Rng, n: int, d: int) -> Rows:
    """One measurement, and yes-or-no columns of which some are rare."""
    X = np.c_[rng.normal(size=n + N_QUERIES), rng.random((n + N_QUERIES, d)) < rng.uniform(0.03, 0.5, d)]
    return X, X * np.r_[1, np.full(d, 1.5)]


def rounded(rng: Rng, n: int, d: int) -> Rows:
    """Features are recorded so coarsely that many rows tie."""
    Z = rng.logistic(scale=0.55, size=(n + N_QUERIES, d))
    return np.round(Z * 2.5), Z


def coded_gaps(rng: Rng, n: int, d: int) -> Rows:
    """A missing reading is written as 9999."""
    Z = rng.normal(size=(n + N_QUERIES, d))
    X = Z.copy()
    X[rng.random(len(X)) < 0.06, -1] = 9999
    return X, Z


def hole(rng: Rng, n: int, d: int) -> Rows:
    """No training row lies near one place, about a sixth of the box, where queries do."""
    Z = rng.uniform(-1.7, 1.7, (n + n // 5 + N_QUERIES, min(d, 3)))
    distances = np.linalg.norm(Z[:-N_QUERIES] - rng.uniform(-0.8, 0.8, Z.shape[1]), axis=1)
    Z = np.r_[Z[np.sort(np.argsort(distances)[-n:])], Z[-N_QUERIES:]]
    return Z, Z


def trajectory(rng: Rng, n: int, d: int) -> Rows:
    """A slow process, logged often. The queries come from other runs of it."""
    Z = rng.normal(size=(n + N_QUERIES, min(d, 4)))
    memory = np.exp(-30 / n)
    for i in range(1, n):
        Z[i] = memory * Z[i - 1] + (1 - memory**2) ** 0.5 * Z[i]
    return Z, Z


def factorial(rng: Rng, n: int, d: int) -> Rows:
    """Every combination of unevenly spaced settings, cut to n rows. Queries lie between the settings."""
    d = min(max(d, 2), int(np.log(n) / np.log(3.5)))
    steps = rng.uniform(1, 3, (d, int(np.ceil(n ** (1 / d))) - 1)).cumsum(axis=1)
    axes = np.c_[np.zeros(d), steps / steps[:, -1:]] * 3.4 - 1.7
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, d)
    Z = np.r_[grid[np.sort(rng.permutation(len(grid))[:n])], rng.uniform(-1.7, 1.7, (N_QUERIES, d))]
    return Z, Z


def sheet(rng: Rng, n: int, d: int) -> Rows:
    """A curved surface among more features."""
    Z = rng.uniform(-1.7, 1.7, (n + N_QUERIES, 2))
    X = np.cos(Z @ rng.normal(scale=0.6, size=(2, d + 4)) + rng.uniform(0, 2 * np.pi, d + 4))
    return X + 0.005 * rng.normal(size=X.shape), Z


def sites(rng: Rng, n: int, d: int) -> Rows:
    """A few sites, each measured an uneven number of times. The queries are new sites."""
    places = rng.uniform(-1.7, 1.7, (n // 4, d))
    visits = np.sort(rng.choice(len(places), n, p=rng.dirichlet(np.ones(len(places)))))
    Z = np.r_[places[visits], rng.uniform(-1.7, 1.7, (N_QUERIES, d))]
    # What is not recorded about a site displaces all its readings alike.
    hidden = 0.15 * rng.normal(size=(len(places) + N_QUERIES, d))
    shift = np.r_[hidden[visits], hidden[len(places) :]]
    return Z + 0.004 * rng.normal(size=Z.shape), Z + shift


LAYOUTS: list[Callable[[Rng, int, int], Rows]] = [
    *(ball, clumps, collinear, padded, heavy_tails, decades, mostly_zero, flags),
    *(rounded, coded_gaps, hole, trajectory, factorial, sheet, sites),
]
