"""Slow, obvious NumPy versions of what the library computes. Arguments are those of `rbfnet.Model`."""

import numpy as np

FORMULAS = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "multiquadric": lambda r: np.sqrt(1 + r**2),
    "inverse_multiquadric": lambda r: 1 / np.sqrt(1 + r**2),
    "thin_plate": lambda r: r**2 * np.log(np.where(r > 0, r, 1)),
    "cauchy": lambda r: 1 / (1 + r**2),
    "hypersphere": lambda r: (r < 1).astype(r.dtype),
    "linear": lambda r: r,
    "cubic": lambda r: r**3,
    "quintic": lambda r: r**5,
    "exponential": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + np.sqrt(3 * r**2)) * np.exp(-np.sqrt(3 * r**2)),
    "matern52": lambda r: (1 + np.sqrt(5 * r**2) + 5 * r**2 / 3) * np.exp(-np.sqrt(5 * r**2)),
    "wendland_c2": lambda r: np.maximum(1 - r, 0) ** 4 * (4 * r + 1),
}
BASES = list(FORMULAS)
NORMALIZABLE = [basis for basis in BASES if basis != "thin_plate"]
NORMS = ["euclidean", "manhattan"]
SIGMA_FORMS = ["number", "per_center", "per_feature", "each"]
INV_COV_FORMS = ["none", "diagonal", "full", "low_rank", "local_diagonal", "local_full", "local_low_rank"]


def symmetric_root(matrices):
    values, vectors = np.linalg.eigh(matrices)
    values = np.where(values > 1e-14 * values[..., -1:], values, 0)
    return (vectors * np.sqrt(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def distances(X, centers, sigma=1.0, inv_cov=None, norm="euclidean"):
    X, centers, sigma = (np.asarray(array, float) for array in (X, centers, sigma))
    delta = (X[:, None] - centers) / (sigma[:, None] if sigma.ndim == 1 else sigma)
    if inv_cov is not None:
        delta = (symmetric_root(np.asarray(inv_cov, float)) @ delta[..., None])[..., 0]
    return np.linalg.norm(delta, {"euclidean": 2, "manhattan": 1}[norm], axis=-1)


def activations(X, centers, basis="gaussian", **metric):
    return FORMULAS[basis](distances(X, centers, **metric))


def predict(
    X, centers, weights, bias=0.0, linear=None, basis="gaussian", normalize=False, counts=None, **metric
):
    rho = distances(X, centers, **metric).astype(np.longdouble)  # its range delays 0 / 0
    phi = FORMULAS[basis](rho)
    if normalize:
        if basis in ("hypersphere", "wendland_c2"):
            phi = np.maximum(phi, (rho >= 1) & (rho == rho.min(axis=1, keepdims=True)))
        phi = phi * (1 if counts is None else np.asarray(counts))
        phi /= phi.sum(axis=1, keepdims=True)
    tail = bias + (0 if linear is None else np.asarray(X, float) @ linear)
    return (phi @ np.asarray(weights, float) + tail).astype(float)


def random_sigma(rng, form, m, d):
    """Widths at which standard normal points are about one width apart."""
    shape = {"number": (), "per_center": (m,), "per_feature": (1, d), "each": (m, d)}[form]
    return np.sqrt(d) * rng.uniform(0.8, 2.0, shape)


def random_inv_cov(rng, form, m, d):
    if form == "none":
        return None
    stack = (m,) if form.startswith("local") else ()
    if form.endswith("diagonal"):
        return rng.uniform(0.5, 2.0, (*stack, d, 1)) * np.eye(d)
    rank = (d + 1) // 2 if form.endswith("low_rank") else 2 * d + 2
    factor = rng.normal(size=(*stack, d, rank))
    return factor @ factor.swapaxes(-1, -2) / rank


def assert_close(actual, expected, dtype, scale=None):
    """Within what `dtype` promises, relative to `scale`, by default the largest expected value or 1."""
    assert actual.dtype == dtype
    assert actual.shape == expected.shape
    scale = np.abs(expected).max(initial=1) if scale is None else scale
    assert np.abs(actual - expected).max(initial=0) <= (2e-5 if dtype == np.float32 else 1e-12) * scale
