"""The exported C and ONNX, compiled or run in ONNX Runtime, against the library in float64."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import rbfnet
from rbfnet.export import to_c, to_onnx
from tests import reference
from tests.embedding.test_embedding import needs, run
from tests.export.targets import PEDANTIC, Compiled, run_onnx
from tests.io.test_storage import FILES
from tests.models import mixed_model, mixed_rows, random_model


def assert_within(actual, expected, scale):
    """The library's guarantee for float32, and nearly all digits for float64."""
    is_single = actual.dtype == np.float32
    tolerance = {"rtol": 2e-7, "atol": 1e-4 * scale} if is_single else {"rtol": 1e-11, "atol": 1e-11 * scale}
    np.testing.assert_allclose(actual, expected.reshape(actual.shape), **tolerance, equal_nan=False)


@pytest.fixture
def check(tmp_path):
    def both(net, X, dtype, scale=1.0, level="-O0"):
        X = np.asarray(X, dtype).astype(float)
        model, compiled = getattr(net, "model_", net), Compiled(net, dtype, tmp_path, level)
        expected = net.predict_proba(X) if hasattr(net, "classes_") else model.predict(X)
        outputs = run_onnx(net, X, dtype)
        assert (outputs[0].shape, outputs[0].dtype) == (expected.shape, dtype)
        for actual in compiled.predict(X), outputs[0]:
            assert_within(actual, expected, scale)
        for actual, wanted in zip(compiled.value_and_gradient(X), model.value_and_gradient(X), strict=True):
            assert_within(actual, wanted, max(scale, abs(wanted).max()))
        return compiled, outputs

    return both


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize(
    ("basis", "normalize"),
    [(basis, False) for basis in reference.BASES] + [(basis, True) for basis in reference.NORMALIZABLE],
)
def test_every_basis(check, rng, basis, normalize, norm):
    model = random_model(rng, 37, 3, 2, "per_center", basis=basis, normalize=normalize, norm=norm)
    on_centers = model.centers[: 3 * (norm == "euclidean")]  # float32 would round them to just beside a kink
    X = np.r_[rng.normal(size=(20, 3)), on_centers, 300 * rng.normal(size=(3, 3))]
    scale = abs(model.predict(X)).max() if basis in ("thin_plate", "cubic", "quintic") else 1.0
    check(model, X, np.float64 if norm == "euclidean" else np.float32, scale)


@pytest.mark.parametrize("inv_cov", reference.INV_COV_FORMS)
@pytest.mark.parametrize("sigma", reference.SIGMA_FORMS)
def test_every_metric(check, rng, sigma, inv_cov):
    turn = reference.SIGMA_FORMS.index(sigma) + reference.INV_COV_FORMS.index(inv_cov)
    model = random_model(rng, 1 + 9 * turn, 4, None, sigma, inv_cov, norm=reference.NORMS[turn % 2])
    check(model, rng.normal(size=(15, 4)), np.float32 if turn % 3 else np.float64)


@pytest.mark.parametrize("link", ["identity", "log"])
def test_an_encoder(check, rng, dtype, link):
    model, X = mixed_model(rng, link=link), np.r_[mixed_rows(rng, 60), [[0.25, 3, 2, 2], [0, 0, 0, -1]]]
    compiled, _ = check(model, X, dtype, max(1, model.predict(X).max()), "-O3")
    bad = [[np.inf, 0, 0, 0], [0, 0, 0.5, 0], [0, 0, 0, -np.inf]]
    assert np.isnan(compiled.predict(bad)).all() and np.isnan(run_onnx(model, bad, dtype)[0]).all()


def test_a_row_that_is_not_finite_gives_nan(rng, dtype, tmp_path):
    model, X = rbfnet.Model(rng.normal(size=(5, 2)), np.ones(5)), [[np.nan, 0], [0, np.inf]]
    compiled = Compiled(model, dtype, tmp_path, "-O3")
    for result in compiled.predict(X), *compiled.value_and_gradient(X), run_onnx(model, X, dtype)[0]:
        assert np.isnan(result).all()


def test_float32_is_used_only_where_it_keeps_the_guarantee(check, rng):
    X, shift = rng.uniform(-1, 1, (300, 2)), np.array([2e4, 0])
    for sigma, ridge, is_needed in (0.3, 1e-2, False), (3.0, 1e-13, True):
        net = rbfnet.RBFNetwork(centers=X[:40] + shift, sigma=sigma, ridge=ridge, degree=1)
        net.fit(X + shift, y := np.sin(4 * X[:, 0]) * X[:, 1])
        compiled, _ = check(net, np.r_[X, 1e3 * X[:9]] + shift, np.float32, np.ptp(y), "-O3")
        assert (
            ("needs float64" in compiled.source) == ("needs float64" in to_onnx(net).doc_string) == is_needed
        )


@pytest.mark.parametrize(
    "name",
    "classifier-default classifier-binary classifier-one-class grnn-outputs pnn network-projection".split(),  # noqa: SIM905
)
def test_released_estimators(check, rng, name):
    net = rbfnet.load(FILES / f"v1-{name}.rbf")
    X = rng.normal(size=(30, net.n_features_in_)).astype(np.float32)
    _, outputs = check(net, X, np.float32)
    if hasattr(net, "classes_"):
        assert list(map(str, outputs[1])) == list(map(str, net.predict(X.astype(float))))


def test_users_text_stays_text(check, rng):
    names = ['*/ #error "x" /*', "größe\n??/", "$@ \\x41"]
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=names)
    labels = np.array(["%s\\", "é1" * 3000, ""])[np.digitize(frame.iloc[:, 0], [-0.5, 0.5])]
    net = rbfnet.RBFClassifier(5, refine=False).fit(frame, labels)
    compiled, outputs = check(net, frame, np.float32)
    assert (compiled.texts("columns"), compiled.texts("classes")) == (names, net.classes_.tolist())
    assert outputs[1].tolist() == net.predict(frame).tolist()
    assert json.loads({entry.key: entry.value for entry in to_onnx(net).metadata_props}["columns"]) == names


def test_what_cannot_be_exported_says_so(rng):
    model = random_model(rng, 3, 2, None)
    for export in to_c, to_onnx:
        with pytest.raises(TypeError, match="but is a Shepard"):
            export(rbfnet.Shepard())
        with pytest.raises(ValueError, match="not fitted"):
            export(rbfnet.RBFNetwork())
        with pytest.raises(ValueError, match="dtype must be"):
            export(model, dtype="float16")
    with pytest.raises(ValueError, match="name must be"):
        to_c(model, "net(void); int x")


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("cpu", [["-mcpu=cortex-m0"], ["-mcpu=cortex-m4", "-mfloat-abi=hard"]], ids=str)
def test_a_microcontroller_needs_no_heap_and_little_stack(rng, tmp_path, cpu):
    (tmp_path / "net.c").write_text(to_c(mixed_model(rng, basis="matern52")))
    compiler = ["arm-none-eabi-gcc", *PEDANTIC, *cpu, "-mthumb", "-Os", "-fstack-usage"]
    run(*compiler, "-c", "net.c", cwd=tmp_path)
    frames = [line.split("\t") for line in (tmp_path / "net.su").read_text().splitlines()]
    assert {kind for *_, kind in frames} == {"static"} and sum(int(size) for _, size, _ in frames) < 2500
    run(*compiler, "net.o", "-nostartfiles", "-Wl,-e,net_predict", "-lm", "-o", "net.elf", cwd=tmp_path)
    assert not re.search("alloc|sbrk", run("arm-none-eabi-nm", "net.elf", cwd=tmp_path))
    assert not re.search(
        r" [bBdD] ", run("arm-none-eabi-nm", "net.o", cwd=tmp_path)
    )  # all tables are in flash


@pytest.mark.parametrize("n_rows", [120, 1500])
@pytest.mark.parametrize("kind", [rbfnet.RBFNetwork, rbfnet.RBFClassifier])
def test_the_default_fit_of_a_mixed_table(rng, tmp_path, kind, n_rows):
    towns = rng.choice(["Oslo", 'the "other"', "Tromsø"], n_rows)
    frame = pd.DataFrame(
        {"income": rng.lognormal(10, 1, n_rows), "town": towns, "age": rng.normal(size=n_rows)}
    )
    y = np.log(frame.income) + (towns == "Oslo") * np.sin(2 * frame.age) + 0.1 * rng.normal(size=n_rows)
    frame = frame.astype({"income": np.float32, "age": np.float32}).mask(rng.random(frame.shape) < 0.05)
    is_regression = kind is rbfnet.RBFNetwork
    net = kind().fit(frame, y if is_regression else np.digitize(y, [9.5, 10.5]))
    compiled = Compiled(net, np.float32, tmp_path, "-O3")
    frame.loc[0, "town"], levels = "unseen", compiled.texts("levels_1")
    assert levels == net.categories_["town"].tolist()
    positions = frame.town.map({"unseen": -1} | {level: i for i, level in enumerate(levels)})
    X, exact = frame.assign(town=positions).to_numpy(float), frame.astype({"income": float, "age": float})
    expected = net.predict(exact) if is_regression else net.predict_proba(exact)
    for actual in compiled.predict(X), run_onnx(net, X, np.float32)[0]:
        assert_within(actual, expected, np.ptp(y) if is_regression else 5)
