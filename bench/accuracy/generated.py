"""Regression and classification problems: a layout, a random function on it, noise, and arbitrary units."""

from collections.abc import Callable, Iterator

import numpy as np

from .layouts import LAYOUTS, Rng
from .problem import Problem, generator


def _projections(rng: Rng, Z: np.ndarray, count: int) -> np.ndarray:
    return Z @ rng.normal(size=(Z.shape[1], count)) / Z.shape[1] ** 0.5 + rng.uniform(-1, 1, count)


def hills(rng: Rng, Z: np.ndarray) -> np.ndarray:
    peaks, widths = Z[rng.integers(len(Z), size=5)], rng.uniform(0.5, 1.2, 5) * Z.shape[1] ** 0.5
    return np.exp(-((Z[:, None] - peaks) ** 2).sum(axis=2) / widths**2) @ rng.normal(size=5)


def saturating(rng: Rng, Z: np.ndarray) -> np.ndarray:
    return np.tanh(2 * _projections(rng, Z, 4)) @ rng.normal(size=4)


def product(rng: Rng, Z: np.ndarray) -> np.ndarray:
    return _projections(rng, Z, 2).prod(axis=1)


def additive(rng: Rng, Z: np.ndarray) -> np.ndarray:
    d = Z.shape[1]
    return np.cos(Z * rng.uniform(0.7, 2.5, d) + rng.uniform(0, 2 * np.pi, d)) @ 0.6 ** np.arange(d)


def rules(rng: Rng, Z: np.ndarray) -> np.ndarray:
    """Sums of thresholds on pairs of features, as a tariff has."""
    features = rng.integers(Z.shape[1], size=(4, 2))
    thresholds = Z[rng.integers(len(Z), size=(4, 2)), features]
    return (Z[:, features] >= thresholds).all(axis=2) @ rng.normal(size=4) + 0.2 * Z[:, 0]


def envelope(rng: Rng, Z: np.ndarray) -> np.ndarray:
    return _projections(rng, Z, 4).max(axis=1)


def trend(rng: Rng, Z: np.ndarray) -> np.ndarray:
    return np.exp(0.25 * _projections(rng, Z, 1)[:, 0])


FUNCTIONS = [hills, saturating, product, additive, rules, envelope, trend]
SIZES, DIMENSIONS, NOISE_LEVELS = (30, 80, 250, 700, 2500), (1, 2, 3, 4, 6, 10), (0.01, 0.1, 0.25, 0.7)


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _noise(rng: Rng, Z: np.ndarray) -> np.ndarray:
    """Normal, growing along a feature, or heavy-tailed."""
    normal = rng.normal(size=len(Z))
    kinds = normal, normal, normal * np.exp(0.7 * np.tanh(Z[:, 0])), rng.standard_t(4, len(Z))
    return _standardized(kinds[rng.integers(len(kinds))])


def _draw(
    suite: str, seeds: range, sizes: tuple[int, ...]
) -> Iterator[tuple[str, str, Rng, int, np.ndarray, np.ndarray, Callable[[Rng, np.ndarray], np.ndarray]]]:
    for layout in LAYOUTS:
        for seed in seeds:
            rng = generator(suite, layout.__name__, seed)
            n, function = int(rng.choice(sizes)), FUNCTIONS[rng.integers(len(FUNCTIONS))]
            X, Z = layout(rng, n, int(rng.choice(DIMENSIONS)))
            X = (X + rng.choice([0, 0, 300], X.shape[1])) * 10 ** rng.uniform(-3, 3, X.shape[1])
            yield layout.__name__, f"{seed}:{function.__name__},{n}x{X.shape[1]}", rng, n, X, Z, function


def regression(seeds: range) -> Iterator[Problem]:
    for family, case, rng, n, X, Z, function in _draw("regression", seeds, SIZES):
        level = rng.choice(NOISE_LEVELS)
        y = (_standardized(function(rng, Z)) + level * _noise(rng, Z) + 5) * 10 ** rng.uniform(-2, 3)
        yield Problem("regression", family, f"{case},noise={level}", X[:n], y[:n], X[n:], y[n:])


def classification(seeds: range) -> Iterator[Problem]:
    """Labels are drawn from the softmax of a function for each class, with unequal priors."""
    for family, case, rng, n, X, Z, function in _draw("classification", seeds, SIZES[1:]):
        k, sharpness = rng.choice([2, 2, 3, 5]), rng.choice([1, 3, 8])
        scores = np.column_stack([_standardized(function(rng, Z)) for _ in range(k)])
        scores = sharpness * (scores + 0.4 * rng.normal(size=k))
        labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        # The rivals calibrate on three folds, so each class needs three training rows.
        classes = np.flatnonzero(np.bincount(labels[:n]) >= 3)
        if len(classes) < 2:
            continue
        train, test = (part[np.isin(labels[part], classes)] for part in np.split(np.arange(len(X)), [n]))
        y = np.searchsorted(classes, labels)
        case = f"{case},classes={len(classes)}"
        yield Problem("classification", family, case, X[train], y[train], X[test], y[test], True)
