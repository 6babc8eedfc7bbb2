"""`Model` against the reference, and as an object."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbfnet
from tests import reference
from tests.reference import assert_close

SIZES = [*range(1, 51), 95, 96, 97, 191, 192, 193]
PARAMETERS = "centers weights bias linear basis sigma inv_cov norm normalize counts".split()  # noqa: SIM905


def random_parameters(rng, m, d, outputs=(), sigma="number", inv_cov="none", tail=False, **options):
    return dict(
        centers=rng.normal(size=(m, d)),
        weights=rng.normal(size=(m, *outputs)),
        bias=rng.normal(size=outputs),
        linear=rng.normal(size=(d, *outputs)) if tail else None,
        sigma=reference.random_sigma(rng, sigma, m, d),
        inv_cov=reference.random_inv_cov(rng, inv_cov, m, d),
        counts=rng.integers(1, 50, m) if options.get("normalize") == "counts" else None,
        **options,
    )


def check(rng, parameters, dtype, row_counts=(1, 3, 51)):
    """A few rows go with the centres in the lanes, and more with the rows there."""
    model = rbfnet.Model(**parameters)
    for n in row_counts:
        X = rng.normal(size=(n, parameters["centers"].shape[1])).astype(dtype)
        expected = reference.predict(X, **parameters)
        scale = max(np.abs(expected).max(), np.abs(parameters["weights"]).sum(axis=0).max())
        assert_close(model.predict(X), expected, dtype, scale)


@pytest.mark.kernel
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("basis", ["gaussian", "exponential"], ids=["expanded", "subtracted"])
class TestEverySmallSize:
    def test_rows(self, rng, dtype, basis, normalize):
        check(rng, random_parameters(rng, 61, 3, basis=basis, normalize=normalize), dtype, SIZES)

    def test_centers(self, rng, dtype, basis, normalize):
        for m in SIZES:
            check(rng, random_parameters(rng, m, 3, basis=basis, normalize=normalize), dtype, (1, 27))

    def test_features(self, rng, dtype, basis, normalize):
        for d in SIZES:
            parameters = random_parameters(rng, 7, d, tail=True, basis=basis, normalize=normalize)
            check(rng, parameters, dtype, (1, 27))

    def test_outputs(self, rng, dtype, basis, normalize):
        for k in SIZES:
            parameters = random_parameters(rng, 7, 3, (k,), tail=True, basis=basis, normalize=normalize)
            check(rng, parameters, dtype, (1, 27))


@pytest.mark.kernel
@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize("basis", reference.BASES)
def test_every_basis(rng, dtype, basis, norm):
    for normalize in [False, True, "counts"] if basis in reference.NORMALIZABLE else [False]:
        for outputs in [(), (3,)]:
            options = dict(basis=basis, norm=norm, normalize=normalize)
            check(rng, random_parameters(rng, 101, 3, outputs, **options), dtype)


@pytest.mark.kernel
@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize("inv_cov", reference.INV_COV_FORMS)
def test_every_metric(rng, dtype, inv_cov, norm):
    for sigma in reference.SIGMA_FORMS:
        for m, d in [(1, 1), (4, 4), (98, 5), (3, 49)]:
            check(rng, random_parameters(rng, m, d, (), sigma, inv_cov, norm=norm), dtype)


@pytest.mark.kernel
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 200), st.integers(1, 12), st.sampled_from([(), (1,), (5,)])),
    sigma=st.sampled_from(reference.SIGMA_FORMS),
    inv_cov=st.sampled_from(reference.INV_COV_FORMS),
    tail=st.booleans(),
    basis=st.sampled_from(reference.NORMALIZABLE),
    norm=st.sampled_from(reference.NORMS),
    normalize=st.sampled_from([False, True, "counts"]),
)
def test_any_combination(seed, shape, sigma, inv_cov, tail, basis, norm, normalize):
    rng = np.random.default_rng(seed)
    options = dict(basis=basis, norm=norm, normalize=normalize)
    parameters = random_parameters(rng, *shape, sigma, inv_cov, tail, **options)
    check(rng, parameters, np.float32)
    check(rng, parameters, np.float64)


def test_xor():
    model = rbfnet.Model([[0, 0], [1, 1]], [-2.5026503] * 2, bias=2.8413472, sigma=0.5**0.5)
    np.testing.assert_allclose(model.predict([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0], atol=1e-7)


def test_interpolation_check_value():
    model = rbfnet.Model([[0], [1], [2]], [-1.5179341, 2.8413472, -1.5179341])
    np.testing.assert_allclose(model.predict([[0], [0.5], [1], [2]]), [0, 0.6751069, 1, 0], atol=2e-7)


def test_disjoint_discs():
    model = rbfnet.Model([[0, 0], [3, 0]], np.eye(2), basis="hypersphere")
    assert model.predict([[0.5, 0.5], [3, -0.9], [1.5, 0]]).tolist() == [[1, 0], [0, 1], [0, 0]]


@pytest.mark.kernel
@pytest.mark.parametrize("basis", ["gaussian", "hypersphere"])
@pytest.mark.parametrize("widths", [1e3, 1e5])
@pytest.mark.parametrize("n", [1, 60])
def test_normalised_network_far_away_gives_the_nearest_value(rng, dtype, basis, widths, n):
    centers, weights = rng.permutation(200)[:, None], rng.normal(size=200)
    model = rbfnet.Model(centers, weights, basis=basis, normalize="counts", counts=rng.integers(1, 9, 200))
    for x, nearest in [(199 + widths, centers.argmax()), (-widths, centers.argmin())]:
        assert_close(model.predict(np.full((n, 1), x, dtype)), np.full(n, weights[nearest]), dtype)


@pytest.mark.kernel
@pytest.mark.parametrize("basis", ["exponential", "matern32", "matern52", "cauchy", "cubic"])
def test_normalised_heavier_tails_far_away(rng, dtype, basis):
    parameters = random_parameters(rng, 120, 2, basis=basis, normalize=True) | {"sigma": 1.0}
    X = (rng.normal(size=(30, 2)) + np.array([600, 800])).astype(dtype)
    assert_close(rbfnet.Model(**parameters).predict(X), reference.predict(X, **parameters), dtype)


@pytest.mark.kernel
@pytest.mark.parametrize("inv_cov", ["none", "full", "local_diagonal", "local_full"])
def test_offsets_and_units_of_features_change_nothing(rng, inv_cov):
    parameters = random_parameters(rng, 40, 3, sigma="per_feature", inv_cov=inv_cov)
    # On this grid the move below is exact.
    X, parameters["centers"] = (np.round(1024 * rng.normal(size=(40, 3))) / 1024 for _ in range(2))
    units, offsets = np.array([1, 2.0**20, 2.0**-30]), np.array([1.7e9, 5e6, 0])
    moved = {"centers": parameters["centers"] * units + offsets, "sigma": parameters["sigma"] * units}
    actual = rbfnet.Model(**parameters | moved).predict(X * units + offsets)
    assert_close(actual, reference.predict(X, **parameters), float)


@pytest.mark.kernel
@pytest.mark.parametrize("sigma", [1e-1, 1e-2, 1e-4])
def test_narrow_units(rng, sigma):
    centers, weights = rng.random((1500, 2)), rng.normal(size=1500)
    X = centers[:200] + sigma * rng.normal(size=(200, 2))
    expected = reference.predict(X, centers, weights, sigma=sigma)
    assert_close(rbfnet.Model(centers, weights, sigma=sigma).predict(X), expected, float)


def rebuild(model):
    return rbfnet.Model(**{name: getattr(model, name) for name in PARAMETERS})


@pytest.mark.parametrize("clone", [rebuild, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
def test_clones_give_the_same_bits(rng, dtype, clone, outputs):
    for m, d in [(1, 1), (1, 3), (3, 1), (3, 3), (9, 2)]:
        X = rng.normal(size=(20, d)).astype(dtype)
        for sigma, inv_cov in zip(reference.SIGMA_FORMS, ["local_full", "full", "none", "full"], strict=True):
            options = dict(tail=True, basis="matern32", norm="manhattan", normalize="counts")
            model = rbfnet.Model(**random_parameters(rng, m, d, outputs, sigma, inv_cov, **options))
            np.testing.assert_array_equal(clone(model).predict(X), model.predict(X), strict=True)


def test_is_immutable(rng):
    parameters, X = random_parameters(rng, 5, 2), rng.normal(size=(4, 2))
    model = rbfnet.Model(**parameters)
    before = model.predict(X)
    for array in (parameters["centers"], parameters["weights"], model.centers, model.weights):
        array[...] = 0
    with pytest.raises(AttributeError):
        model.sigma = 2.0
    np.testing.assert_array_equal(model.predict(X), before)
    np.testing.assert_array_equal(rebuild(model).predict(X), before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"centers": [0, 1, 2]}, r"centers must be 2-D.*\(3,\)"),
        ({"centers": np.zeros((0, 2)), "weights": []}, "centers must have at least one row"),
        ({"centers": np.zeros((3, 0))}, "centers must have at least one row and one feature"),
        ({"centers": [[0, 0], [0, np.nan], [1, 1]]}, "centers must be finite.*NaN in row 1"),
        ({"weights": [1, 2]}, "weights must have a row for each of the 3"),
        ({"weights": [1, 2, np.inf]}, "weights must be finite.*infinity in row 2"),
        ({"weights": np.zeros((3, 0))}, "weights must have shape"),
        ({"bias": [1, 2]}, "bias must have shape"),
        ({"bias": np.nan}, "bias must be finite"),
        ({"linear": [1, 2, 3]}, r"linear must have shape \(2,\)"),
        ({"basis": "gauss"}, "basis must be one of 'gaussian'.*but is 'gauss'"),
        ({"basis": None}, "basis must be a string"),
        ({"norm": "l2"}, "norm must be one of"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": [1, -1, 1]}, "sigma must be positive.*-1"),
        ({"sigma": np.inf}, "sigma must be finite"),
        ({"sigma": [1, 1]}, r"sigma must be.*\(1, 2\) per feature.*has shape \(2,\)"),
        ({"sigma": "auto"}, "sigma must be numeric"),
        ({"inv_cov": np.eye(3)}, r"inv_cov must have shape \(2, 2\) or \(3, 2, 2\)"),
        ({"inv_cov": [[1, 0.5], [0, 1]]}, "inv_cov must be symmetric"),
        ({"inv_cov": [[1, 2], [2, 1]]}, "inv_cov must be positive semi-definite"),
        ({"inv_cov": [[1, 0], [0, -1e-20]]}, "inv_cov must be positive semi-definite"),
        ({"inv_cov": [np.eye(2), np.eye(2), -np.eye(2)]}, r"inv_cov\[2\] must be positive semi-definite"),
        ({"normalize": "yes"}, "normalize must be False, True or 'counts'"),
        ({"normalize": "counts"}, "needs counts"),
        ({"normalize": True, "basis": "thin_plate"}, "normalize.*thin_plate"),
        ({"normalize": True, "counts": [1, 0, 1]}, "counts must be positive"),
        ({"counts": [1, 2, 3]}, "counts.*normalize is False"),
    ],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rbfnet.Model(**{"centers": np.eye(3, 2), "weights": [1, 2, 3]} | change)
