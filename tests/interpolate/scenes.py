"""Point sets of the kinds that users bring, and plain NumPy references."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

from tests.reference import FORMULAS

SCALE_FREE = ["linear", "thin_plate_spline", "cubic", "quintic"]
SCIPY_KERNELS = [*SCALE_FREE, "multiquadric", "inverse_multiquadric", "inverse_quadratic", "gaussian"]
KERNELS = {
    "linear": lambda r: -r,
    "thin_plate_spline": FORMULAS["thin_plate"],
    "cubic": FORMULAS["cubic"],
    "quintic": lambda r: -(r**5),
    "multiquadric": lambda r: -np.sqrt(1 + r**2),
    "inverse_multiquadric": FORMULAS["inverse_multiquadric"],
    "inverse_quadratic": FORMULAS["cauchy"],
    "gaussian": lambda r: np.exp(-(r**2)),
    "matern1_2": FORMULAS["exponential"],
    "matern3_2": FORMULAS["matern32"],
    "matern5_2": FORMULAS["matern52"],
    "wendland_c2": FORMULAS["wendland_c2"],
}
LAYOUTS = ["uniform", "clusters", "tracks", "grid"]


def scatter(rng, layout, n, d):
    """About n points in and around the unit cube."""
    if layout == "clusters":
        labels = rng.integers(8, size=n)
        return rng.random((8, d))[labels] + np.geomspace(0.003, 0.2, 8)[labels, None] * rng.normal(
            size=(n, d)
        )
    if layout == "tracks":
        t = np.linspace(0, 1, n // 10)[:, None]
        return np.concatenate([a + t * (b - a) for a, b in rng.random((10, 2, d))])
    if layout == "grid":
        return grid(*[np.linspace(0, 1, int(np.ceil(n ** (1 / d))))] * d)
    return rng.random((n, d))


def grid(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes)).astype(float)


def surface(X):
    return np.sin(4 * X[:, 0]) + np.cos(3 * X).prod(axis=1)


def on_sphere(degrees):
    lon, lat = np.radians(degrees).T
    return np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def monomials(X, degree):
    terms = [
        t for n in range(degree + 1) for t in itertools.combinations_with_replacement(range(X.shape[1]), n)
    ]
    return np.array([X[:, list(term)].prod(axis=1) for term in terms]).reshape(-1, len(X)).T


def without_polynomials(X, values, degree):
    P = monomials(X - X.mean(axis=0), degree)
    return values - P @ np.linalg.lstsq(P, values)[0]


def kernel_sum(f, X):
    return KERNELS[f.kernel](f.epsilon * cdist(X, f.y)) @ f.weights
