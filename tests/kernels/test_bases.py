"""The bases, and the error bounds of the exponential and the logarithm behind them."""

import numpy as np
import pytest

import rbfnet
from tests import reference

pytestmark = pytest.mark.kernel

AT_0_1_2 = {
    "gaussian": (1, 0.606531, 0.135335),
    "multiquadric": (1, 1.414214, 2.236068),
    "inverse_multiquadric": (1, 0.707107, 0.447214),
    "thin_plate": (0, 0, 2.772589),
    "cauchy": (1, 0.5, 0.2),
    "hypersphere": (1, 0, 0),
    "linear": (0, 1, 2),
    "cubic": (0, 1, 8),
    "quintic": (0, 1, 32),
    "exponential": (1, 0.367879, 0.135335),
    "matern32": (1, 0.483358, 0.139731),
    "matern52": (1, 0.523994, 0.138660),
    "wendland_c2": (1, 0, 0),
}
CUTOFF = {np.float32: 60, np.float64: 500}
GAUSSIAN_SCALE = np.log2(np.e) / 2  # the Gaussian is 2 to the power of −scale · ρ²

needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is double")


def phi(rho, basis):
    """The basis at exactly these distances: one feature and the Manhattan norm leave nothing to round.

    Without the second centre, growing bases would be computed in float64.
    """
    return rbfnet.activations(rho[:, None], [[0.0], [-1.0]], basis, norm="manhattan")[:, 0]


@pytest.mark.parametrize("basis", reference.BASES)
def test_check_values(basis, dtype):
    np.testing.assert_allclose(phi(np.array([0, 1, 2], dtype), basis), AT_0_1_2[basis], atol=7e-7, rtol=0)


@pytest.mark.parametrize("basis", reference.BASES)
def test_value_at_the_center_is_exact(basis, dtype):
    assert phi(np.zeros(1, dtype), basis)[0] == AT_0_1_2[basis][0]


@pytest.mark.parametrize("basis", reference.BASES)
def test_follows_its_formula_over_twelve_decades(basis, dtype):
    rho = np.geomspace(1e-7, 1e5, 3001).astype(dtype)
    expected = reference.FORMULAS[basis](rho.astype(np.longdouble))
    error = np.abs(phi(rho, basis) - expected) / np.maximum(1, np.abs(expected))
    assert error.max() <= 6 * np.finfo(dtype).eps


@needs_long_double
def test_exponential_is_within_4_epsilon(rng, dtype):
    rho = np.sqrt(rng.uniform(0, 0.999 * CUTOFF[dtype], 200_000) / GAUSSIAN_SCALE).astype(dtype)
    halvings = rho * rho * dtype(GAUSSIAN_SCALE)  # rounded as the kernel's argument is
    error = phi(rho, "gaussian") / np.exp2(-halvings.astype(np.longdouble)) - 1
    assert np.abs(error).max() <= 4 * np.finfo(dtype).eps


@needs_long_double
def test_logarithm_is_within_3_epsilon(rng, dtype):
    rho = np.concatenate([rng.uniform(0.5, 2, 100_000), 10 ** rng.uniform(-15, 5, 100_000)]).astype(dtype)
    square = (rho * rho).astype(np.longdouble)
    expected = square * np.log(square) / 2
    bound = (3 + 0.5) * np.finfo(dtype).eps  # the product with ρ² rounds once more
    assert np.all(np.abs(phi(rho, "thin_plate") - expected) <= bound * np.abs(expected))


def test_gaussian_is_exactly_zero_from_the_cutoff_on(dtype):
    edge = np.sqrt(CUTOFF[dtype] / GAUSSIAN_SCALE)
    assert phi(np.array([0.9999 * edge], dtype), "gaussian")[0] > 0
    assert not phi(np.geomspace(1.0001 * edge, 1e5, 2000).astype(dtype), "gaussian").any()


@pytest.mark.parametrize("basis", ["gaussian", "exponential", "matern32", "matern52"])
def test_squares_of_activations_are_never_subnormal(basis, dtype):
    values = phi(np.linspace(0, 800, 50_000, dtype=dtype), basis)
    assert values[values != 0].min() >= np.sqrt(np.finfo(dtype).tiny)


@pytest.mark.parametrize(
    "basis", ["gaussian", "exponential", "matern32", "matern52", "cauchy", "hypersphere"]
)
def test_decays_to_zero_where_the_distance_overflows(basis, dtype):
    assert phi(np.array([np.finfo(dtype).max], dtype), basis)[0] == 0


def test_hypersphere_excludes_its_edge(dtype):
    one = dtype(1)
    assert phi(np.array([np.nextafter(one, 0 * one), one]), "hypersphere").tolist() == [1, 0]
