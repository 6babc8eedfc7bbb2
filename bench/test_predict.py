"""`Model.predict` against JAX and threaded NumPy."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from scipy.spatial.distance import cdist

import rbfnet
from rivals import jax_in_blocks, squares_by_product, threads_in_blocks, traced_squares

both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])

BASES_OF_SQUARE = {
    "multiquadric": lambda q: jnp.sqrt(1 + q),
    "inverse_multiquadric": lambda q: lax.rsqrt(1 + q),
    "linear": jnp.sqrt,
    "quintic": lambda q: q * q * jnp.sqrt(q),
    "matern32": lambda q: (1 + jnp.sqrt(3 * q)) * jnp.exp(-jnp.sqrt(3 * q)),
    "cauchy": lambda q: 1 / (1 + q),
    "thin_plate": lambda q: q * jnp.log(jnp.maximum(q, 1e-30)) / 2,
    "cubic": lambda q: q * jnp.sqrt(q),
    "exponential": lambda q: jnp.exp(-jnp.sqrt(q)),
    "matern52": lambda q: (1 + jnp.sqrt(5 * q) + 5 / 3 * q) * jnp.exp(-jnp.sqrt(5 * q)),
}


def entrants(*rivals):
    return pytest.mark.parametrize("entrant", ["rbfnet", *rivals])


def problem(n, d, m, dtype, outputs=()):
    """Rows, centres and weights; the points are about 1.4 apart."""
    rng = np.random.default_rng(0)
    X, centers = rng.normal(size=(n, d)) / d**0.5, rng.normal(size=(m, d)) / d**0.5
    return X.astype(dtype), centers.astype(dtype), rng.normal(size=(m, *outputs)).astype(dtype)


def gaussian_rivals(X, centers, weights, whiten=None, sigma=1.0, normalize=False):
    factor = -0.5 / sigma**2
    exponents = squares_by_product(centers, factor, whiten)
    whitened = centers if whiten is None else centers @ whiten

    def with_numpy(x, out):
        phi = exponents(x)
        if normalize:
            phi -= phi.max(axis=1, keepdims=True)
        np.matmul(np.exp(phi, out=phi), weights, out=out)
        if normalize:
            out /= phi.sum(axis=1)

    def with_jax(x):
        exponent = traced_squares(x if whiten is None else x @ whiten, whitened, factor)
        if not normalize:
            return jnp.exp(exponent) @ weights
        phi = jnp.exp(exponent - exponent.max(axis=1, keepdims=True))
        return phi @ weights / phi.sum(axis=1)

    return {"jax": jax_in_blocks(with_jax, X), "numpy": threads_in_blocks(with_numpy, X, weights.shape[1:])}


@pytest.fixture
def against(race, entrant):
    def run(group, model, X, rivals, tolerance=None):
        ours = partial(model.predict, X)
        race(f"predict {group}", (rivals | {"rbfnet": ours})[entrant], ours(), tolerance)

    return run


@entrants("jax", "numpy")
@both_precisions
@pytest.mark.parametrize(
    ("n", "d", "m"),
    [(81920, 3, 300), (81920, 8, 500), (40960, 16, 700), (20480, 32, 1000), (10240, 150, 900)],
)
def test_gaussian(against, n, d, m, dtype):
    X, centers, weights = problem(n, d, m, dtype)
    against(f"{dtype} d={d} m={m}", rbfnet.Model(centers, weights), X, gaussian_rivals(X, centers, weights))


@entrants("numpy")
def test_one_row(against):
    x, centers, weights = problem(1, 8, 256, "float64")
    columns, offsets = centers.T.copy(), (centers**2).sum(axis=1) / 2

    def with_numpy():
        return np.exp(x @ columns - offsets - x[0] @ x[0] / 2) @ weights

    against("one row d=8 m=256", rbfnet.Model(centers, weights), x, {"numpy": with_numpy})


@entrants("jax")
@both_precisions
@pytest.mark.parametrize("basis", BASES_OF_SQUARE)
def test_other_bases(against, basis, dtype):
    X, centers, weights = problem(40960, 8, 400, dtype)
    rival = jax_in_blocks(
        lambda x: BASES_OF_SQUARE[basis](jnp.maximum(traced_squares(x, centers), 0)) @ weights, X
    )
    against(f"{dtype} {basis} d=8", rbfnet.Model(centers, weights, basis=basis), X, {"jax": rival})


@entrants("jax", "cdist")
@both_precisions
def test_manhattan(against, dtype):
    X, centers, weights = problem(20480, 8, 400, dtype)

    def with_jax(x):
        rho = sum(jnp.abs(x[:, k, None] - column) for k, column in enumerate(centers.T))
        return jnp.exp(-0.5 * rho**2) @ weights

    def with_cdist(x, out):
        out[...] = np.exp(-0.5 * cdist(x, centers, "cityblock") ** 2) @ weights

    rivals = {"jax": jax_in_blocks(with_jax, X), "cdist": threads_in_blocks(with_cdist, X)}
    against(f"{dtype} Manhattan d=8", rbfnet.Model(centers, weights, norm="manhattan"), X, rivals)


@entrants("jax", "numpy")
@both_precisions
def test_normalised(against, dtype):
    X, centers, weights = problem(40960, 8, 400, dtype)
    rivals = gaussian_rivals(X, centers, weights, normalize=True)
    against(f"{dtype} normalised d=8", rbfnet.Model(centers, weights, normalize=True), X, rivals)


@entrants("jax", "numpy")
@both_precisions
def test_shared_mahalanobis(against, dtype):
    X, centers, weights = problem(40960, 16, 700, dtype)
    inv_cov = np.cov(np.random.default_rng(1).normal(size=(16, 40)))
    rivals = gaussian_rivals(X, centers, weights, np.linalg.cholesky(inv_cov).astype(dtype))
    against(
        f"{dtype} shared Mahalanobis d=16 m=700", rbfnet.Model(centers, weights, inv_cov=inv_cov), X, rivals
    )


@entrants("jax")
@both_precisions
@pytest.mark.parametrize("d", [5, 16])
def test_matrix_per_center(against, d, dtype):
    """The rival makes it one product, over the quadratic terms of each row."""
    X, centers, weights = problem(20480, d, 300, dtype)
    factors = np.random.default_rng(1).normal(size=(300, d, 2 * d)).astype(dtype)
    inv_cov = factors @ factors.swapaxes(1, 2) / (2 * d)
    i, j = np.tril_indices(d)
    quadratic = (-inv_cov[:, i, j] / np.where(i == j, 2, 1)).T.astype(dtype)
    pull = (inv_cov @ centers[..., None])[..., 0]
    constant = (pull * centers).sum(axis=1) / 2
    rival = jax_in_blocks(
        lambda x: jnp.exp((x[:, i] * x[:, j]) @ quadratic + x @ pull.T - constant) @ weights, X
    )
    against(
        f"{dtype} matrix per centre d={d}", rbfnet.Model(centers, weights, inv_cov=inv_cov), X, {"jax": rival}
    )


@entrants("jax", "numpy")
@both_precisions
@pytest.mark.parametrize(("d", "m"), [(2, 3600), (3, 5000)])
def test_narrow_units(against, d, m, dtype):
    """Units as wide as their spacing. The rivals' products lose digits on them."""
    rng = np.random.default_rng(0)
    X, centers, weights = (
        array.astype(dtype) for array in (rng.random((40960, d)), rng.random((m, d)), rng.normal(size=m))
    )
    rivals = gaussian_rivals(X, centers, weights, sigma=m ** (-1 / d))
    against(
        f"{dtype} narrow units d={d} m={m}",
        rbfnet.Model(centers, weights, sigma=m ** (-1 / d)),
        X,
        rivals,
        tolerance=1e-8 if dtype == "float64" else 1e-2,
    )


@entrants("jax")
@both_precisions
@pytest.mark.parametrize("d", [3, 8, 16])
def test_gradient(race, entrant, d, dtype):
    """The rival's gradient is written out as a second product, which is faster than differentiating."""
    X, centers, weights = problem(40960, d, 400, dtype)
    right = np.c_[centers, np.ones_like(weights)] * weights[:, None]

    def with_jax(x):
        sums = jnp.exp(traced_squares(x, centers, -0.5)) @ right
        return sums[:, :-1] - x * sums[:, -1:]

    ours = partial(rbfnet.Model(centers, weights).gradient, X)
    race(f"gradient {dtype} d={d}", ours if entrant == "rbfnet" else jax_in_blocks(with_jax, X), ours())


@entrants("jax", "numpy")
@both_precisions
def test_many_outputs(against, dtype):
    X, centers, weights = problem(4096, 8, 400, dtype, (1000,))
    against(f"{dtype} 1,000 outputs", rbfnet.Model(centers, weights), X, gaussian_rivals(X, centers, weights))
