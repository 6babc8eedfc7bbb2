"""Derivatives by the inputs, and the training loss's by every parameter, against central differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfnet import Model, RBFClassifier, RBFNetwork, _core
from tests import reference
from tests.reference import BASES, INV_COV_FORMS, NORMALIZABLE, NORMS, SIGMA_FORMS

pytestmark = pytest.mark.kernel

STEP = 1e-6
SMOOTH = [basis for basis in BASES if basis != "hypersphere"]


def differences(function, X, step=STEP):
    steps = step * np.eye(X.shape[1])
    return np.stack([(function(X + h) - function(X - h)) / (2 * step) for h in steps], axis=-1)


def assert_derivative(actual, expected, dtype=np.float64):
    assert actual.shape == expected.shape
    tolerance = 2e-4 if dtype == np.float32 else 1e-7
    assert np.abs(actual - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=1)


def check_model(rng, dtype, n=7, m=9, d=3, outputs=(), sigma="number", inv_cov="none", tail=False, **options):
    X = rng.normal(size=(n, d)).astype(dtype)
    arguments = dict(
        centers=rng.normal(size=(m, d)),
        weights=rng.normal(size=(m, *outputs)),
        bias=0.5,
        linear=rng.normal(size=(d, *outputs)) if tail else None,
        sigma=reference.random_sigma(rng, sigma, m, d),
        inv_cov=reference.random_inv_cov(rng, inv_cov, m, d),
        counts=rng.integers(1, 9, m) if options.get("normalize") == "counts" else None,
        **options,
    )
    model, expected = Model(**arguments), reference.predict(X, **arguments)
    values, gradients = model.value_and_gradient(X)
    scale = np.abs(arguments["weights"]).sum() + np.abs(expected).max(initial=0)
    reference.assert_close(values, expected, dtype, scale)
    assert gradients.dtype == dtype
    assert_derivative(gradients, differences(lambda X: reference.predict(X, **arguments), X), dtype)
    np.testing.assert_array_equal(model.gradient(X), gradients)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("basis", BASES)
def test_every_basis(rng, dtype, basis, norm):
    for normalize in (False, True, "counts") if basis in NORMALIZABLE else (False,):
        check_model(rng, dtype, basis=basis, norm=norm, normalize=normalize)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("inv_cov", INV_COV_FORMS)
def test_every_metric(rng, dtype, inv_cov, norm):
    for sigma in SIGMA_FORMS:
        check_model(rng, dtype, outputs=(2,), sigma=sigma, inv_cov=inv_cov, norm=norm, tail=True)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("n", "m", "d", "k"),
    [
        (0, 3, 2, 1),
        (1, 1, 1, 1),
        (49, 5, 2, 3),
        (25, 49, 5, 2),
        (3, 300, 1, 1),
        (2, 13, 51, 1),
        (5, 4, 2, 27),
    ],
)
def test_sizes_that_leave_part_of_a_panel(rng, dtype, n, m, d, k, normalize):
    check_model(rng, dtype, n, m, d, (k,), sigma="each", tail=True, normalize=normalize)


@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 30),
    m=st.integers(1, 70),
    d=st.integers(1, 6),
    outputs=st.sampled_from([(), (1,), (4,)]),
    basis=st.sampled_from(NORMALIZABLE),
    norm=st.sampled_from(NORMS),
    sigma=st.sampled_from(SIGMA_FORMS),
    inv_cov=st.sampled_from(INV_COV_FORMS),
    normalize=st.sampled_from([False, True, "counts"]),
    tail=st.booleans(),
)
def test_any_model(seed, **options):
    check_model(np.random.default_rng(seed), np.float64, **options)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("inv_cov", ["none", "full", "local_diagonal", "local_full"])
def test_a_unit_adds_nothing_to_the_gradient_at_its_own_center(rng, dtype, inv_cov, norm):
    centers, weights = rng.normal(size=(5, 3)).astype(dtype), rng.normal(size=5)
    metric = dict(sigma=1.7, inv_cov=reference.random_inv_cov(rng, inv_cov, 5, 3), norm=norm)
    for basis in BASES:
        gradients = Model(centers, weights, basis=basis, **metric).gradient(centers)
        for j in range(5):
            others = Model(centers, weights * (np.arange(5) != j), basis=basis, **metric)
            assert_derivative(gradients[[j]], differences(others.predict, centers[[j]].astype(float)), dtype)


@pytest.mark.parametrize("basis", SMOOTH)
def test_offsets_and_units_change_only_the_gradients_units(rng, basis):
    X, centers = (rng.integers(-(2**12), 2**12, (n, 3)) / 2**11 for n in (20, 9))
    weights, scale, offset = rng.normal(size=9), np.array([2.0**-20, 1, 2.0**20]), np.array([0, 2.0**30, 0])
    moved = Model(centers * scale + offset, weights, basis=basis, sigma=[scale])
    expected = Model(centers, weights, basis=basis).gradient(X)
    assert_derivative(moved.gradient(X * scale + offset) * scale, expected)


def test_a_normalised_network_is_flat_far_from_its_centers(dtype):
    model = Model([[0.0], [1.0]], [2.0, 5.0], normalize=True)
    values, gradients = model.value_and_gradient(np.array([[-1000], [1000]], dtype))
    np.testing.assert_allclose(values, [2, 5], rtol=1e-6)
    np.testing.assert_allclose(gradients, 0, atol=1e-6)


def test_gradients_have_the_same_bits_on_any_thread_count(rng):
    model, X = Model(rng.normal(size=(200, 4)), rng.normal(size=(200, 2))), rng.normal(size=(5000, 4))
    np.testing.assert_array_equal(model.gradient(X, n_threads=1), model.gradient(X, n_threads=3))


@pytest.mark.parametrize("covariance", ["auto", "local_full"])
@pytest.mark.parametrize(
    ("estimator", "method", "target"),
    [
        (RBFNetwork, "predict", lambda X: np.sin(X.sum(axis=1))),
        (RBFNetwork, "predict", lambda X: np.sin(X[:, :2])),
        (RBFClassifier, "decision_function", lambda X: X[:, 0] > X[:, 1] ** 2),
        (RBFClassifier, "decision_function", lambda X: X.argmax(axis=1)),
    ],
)
def test_estimators(rng, estimator, method, target, covariance):
    X, queries = rng.normal(size=(120, 3)), rng.normal(size=(9, 3))
    net = estimator(8, covariance=covariance, degree=1, ridge=1e-3, max_iter=20, n_threads=1).fit(
        X, target(X)
    )
    values, gradients = net.value_and_gradient(queries)
    np.testing.assert_allclose(values, getattr(net, method)(queries), atol=1e-10)
    assert_derivative(gradients, differences(getattr(net, method), queries, 1e-5))
    assert_derivative(net.gradient(queries.astype(np.float32)), gradients, np.float32)


# The kinds of parameter in the core's order, and where each lies among the arrays of a network in training.
KINDS = [
    ("centers", np.s_[:]),
    ("shapes", np.s_[:, :1]),
    ("shapes", np.s_[:, 1:]),
    ("weights", np.s_[:]),
    ("log_ard", np.s_[:]),
    ("projection", np.s_[:]),
    ("tail", np.s_[:, :-1]),
    ("tail", np.s_[:, -1:]),
]
FORMS = [("scalar", False), ("scalar", True), ("diagonal", False), ("diagonal", True), ("full", False)]


def training_loss(network, X, y, sample_weight, n_classes):
    delta = (X[:, None] - network["centers"]) * np.exp(network["log_ard"])
    if network["projection"].size:
        delta = delta @ network["projection"].T
    scales, shapes = network["shapes"][:, 0], network["shapes"][:, 1:]
    if network["local"] == "diagonal":
        delta = delta * np.exp(shapes)
    elif network["local"] == "full":
        delta = delta + np.einsum("jab,ijb->ija", shapes.reshape(-1, X.shape[1], X.shape[1]), delta)
    rho = np.exp(scales) * np.linalg.norm(delta, 1 if network["norm"] == "manhattan" else 2, axis=-1)
    phi = reference.FORMULAS[network["basis"]](rho)
    if network["normalize"]:
        phi = phi * (network["counts"] or 1)
        phi /= phi.sum(axis=1, keepdims=True)
    outputs = phi @ network["weights"] + X @ network["tail"][:, :-1].T + network["tail"][:, -1]
    if n_classes is None:
        return np.average(((outputs - y) ** 2).sum(axis=1), weights=sample_weight)
    scores = np.column_stack([np.zeros(len(X)), outputs]) if n_classes == 2 else outputs
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(X)), y.astype(int)]
    return np.average(losses, weights=sample_weight)


def random_step(rng, network, name, part):
    """Manhattan matrices are symmetric square roots, and only ever take symmetric steps."""
    step = np.zeros_like(network[name])
    step[part] = rng.normal(size=step[part].shape)
    is_matrix = name == "projection" or (part == KINDS[2][1] and network["local"] == "full")
    if network["norm"] == "manhattan" and is_matrix:
        d = network["centers"].shape[1]
        matrices = step[part].reshape(-1, d, d)
        step[part] = (matrices + matrices.swapaxes(1, 2)).reshape(step[part].shape) / 2
    return step


def check_training(
    rng, dtype, form, basis="gaussian", norm="euclidean", normalize=False, n_classes=None, n=53, m=5, d=3, k=2
):
    local, has_projection = form
    k = {None: k, 2: 1}.get(n_classes, n_classes)
    rank = d if norm == "manhattan" or not has_projection else max(d - 1, 1)
    network = dict(
        basis=basis,
        norm=norm,
        local=local,
        normalize=bool(normalize),
        counts=rng.integers(1, 9, m).tolist() if normalize == "counts" else [],
        centers=rng.normal(size=(m, d)),
        shapes=np.zeros((m, 1 + {"scalar": 0, "diagonal": rank, "full": rank**2}[local])),
        weights=np.zeros((m, k)),
        log_ard=np.full((1, d), -np.log(2 * (d if norm == "manhattan" else np.sqrt(d)))),
        projection=np.eye(rank * has_projection, d),
        tail=np.zeros((k, d + 1)),
    )
    for name, part in KINDS:
        network[name] += 0.3 / np.sqrt(d) * random_step(rng, network, name, part)
    X = rng.normal(size=(n, d)).astype(dtype)
    y = rng.integers(n_classes, size=n).astype(float) if n_classes else rng.normal(size=(n, k))
    data = (X, y, rng.uniform(0.5, 2, n), n_classes)

    loss, together = _core.training_loss(network, [True] * len(KINDS), *data)
    assert loss == pytest.approx(training_loss(network, *data), rel=1e-4 if dtype == np.float32 else 1e-11)
    for kind, (name, part) in enumerate(KINDS):
        step = random_step(rng, network, name, part)
        up, down = (training_loss(network | {name: network[name] + h * step}, *data) for h in (STEP, -STEP))
        alone = _core.training_loss(network, [other == kind for other in range(len(KINDS))], *data)[1]
        for gradient in (together, alone):
            terms = (gradient[name] * step)[part]
            tolerance = (1e-3 if dtype == np.float32 else 1e-6) * (np.abs(terms).sum() + 0.01 * loss)
            assert terms.sum() == pytest.approx((up - down) / (2 * STEP), abs=tolerance), (name, part)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("basis", SMOOTH)
def test_training_gradient_of_every_basis(rng, dtype, basis, norm):
    for normalize in (False, True) if basis in NORMALIZABLE else (False,):
        check_training(rng, dtype, ("diagonal", False), basis, norm, normalize)


@pytest.mark.parametrize("n_classes", [None, 2, 4])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_training_gradient_of_every_form_and_loss(rng, dtype, form, norm, n_classes):
    for normalize in (False, "counts"):
        check_training(rng, dtype, form, "gaussian", norm, normalize, n_classes)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(("n", "m", "d", "k"), [(1, 1, 1, 1), (150, 50, 2, 1), (5, 3, 50, 1), (9, 4, 2, 50)])
def test_training_gradient_at_sizes_that_leave_part_of_a_panel(rng, dtype, n, m, d, k, form, norm):
    check_training(rng, dtype, form, "matern52", norm, normalize=m == 50, n=n, m=m, d=d, k=k)
