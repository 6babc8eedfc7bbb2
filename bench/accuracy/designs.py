"""Small designs on exact functions, as in computer experiments. Each function takes its columns."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import qmc

from .problem import Problem, generator


def forrester(x):
    return (6 * x - 2) ** 2 * np.sin(12 * x - 4)


def franke(a, b):
    a, b = 9 * a, 9 * b
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def currin(a, b):
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return -np.expm1(-0.5 / b) * ratio


def ishigami(a, b, c):
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def reactor(temperature, time, feed):
    """The yield of the middle species in two first-order reactions."""
    first, second = 4e6 * np.exp(-6000 / temperature), 1e9 * np.exp(-9000 / temperature)
    return feed * first / (second - first) * (np.exp(-first * time) - np.exp(-second * time))


def resonance(mass, stiffness, damping, frequency):
    return 1 / np.hypot(stiffness - mass * frequency**2, damping * frequency)


def friedman(a, b, c, d, e, idle):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def cantilever(length, width, height, modulus, across, down):
    return 4 * length**3 / (modulus * width * height) * np.hypot(down / height**2, across / width**2)


def wing(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * shape * pressure**0.006 * (load * gross) ** 0.49 + area * paint
    )


BOXES = {
    forrester: ([0], [1]),
    franke: ([0, 0], [1, 1]),
    camel: ([-2, -1], [2, 1]),
    currin: ([0, 0.01], [1, 1]),
    ishigami: ([-np.pi] * 3, [np.pi] * 3),
    reactor: ([330, 1, 0.5], [430, 20, 2]),
    resonance: ([1, 80, 4, 2], [2, 160, 10, 9]),
    friedman: ([0] * 6, [1] * 6),
    cantilever: ([0.8, 0.03, 0.05, 6e10, 100, 400], [1.6, 0.06, 0.12, 2.1e11, 900, 2000]),
    wing: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
}
ROWS_PER_FEATURE = (10, 25, 6, 15)  # by seed


def designs(seeds: range) -> Iterator[Problem]:
    for function, box in BOXES.items():
        for seed in seeds:
            rng, d = generator("designs", function.__name__, seed), len(box[0])
            n = ROWS_PER_FEATURE[seed % len(ROWS_PER_FEATURE)] * d + 2
            X = qmc.scale(np.r_[qmc.Halton(d, seed=rng).random(n), rng.random((1500, d))], *box)
            y = function(*X.T)
            yield Problem("designs", function.__name__, f"{seed}:{n}x{d}", X[:n], y[:n], X[n:], y[n:])
