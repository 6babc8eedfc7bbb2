"""The library cross-compiled for 64-bit Arm and run under QEMU, against this machine's package and NumPy.

Run only by name: `pytest tests/embedding/arm64.py`, after building as docs/platforms.md shows.
"""

import os
from pathlib import Path

import numpy as np
import pytest

import rbfnet
from tests import reference
from tests.embedding.test_embedding import PROGRAMS, STRICT, run

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build/arm64")).resolve()
FILES_WITH_A_MODEL = [f for f in sorted(ROOT.glob("tests/files/*.rbf")) if b"model/centers" in f.read_bytes()]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm64")
    for source in "host.c", "evaluate.cpp":
        compiler = "aarch64-linux-gnu-" + ("gcc" if source.endswith(".c") else "g++")
        options = [*STRICT, "-I", ROOT / "cpp/include", "-o", folder / Path(source).stem]
        run(compiler, *options, PROGRAMS / source, BUILD / "librbfnet.so", f"-Wl,-rpath,{BUILD}", "-lm")
    return folder


@pytest.fixture
def emulate(programs, tmp_path):
    def lines(name, argument, numbers=()):
        command = "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", programs / name, argument
        return [line.split() for line in run(*command, numbers=numbers, cwd=tmp_path).splitlines()]

    return lines


@pytest.mark.parametrize(
    "case",
    ["allocations", "traps", "threads", "bad_arrays", "bad_models", "bad_fits", "other_versions", "messages"],
)
def test_in_a_demanding_host(emulate, case):
    emulate("host", case)


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize(
    ("basis", "normalize"),
    [(basis, False) for basis in reference.BASES] + [(basis, True) for basis in reference.NORMALIZABLE],
)
def test_every_basis(emulate, rng, tmp_path, basis, normalize, norm):
    X, centers = rng.normal(size=(2, 101, 5)).astype(np.float32).astype(float)
    options = {"basis": basis, "normalize": normalize, "norm": norm, "sigma": rng.uniform(2, 5, 101)}
    weights = rng.normal(size=(101, 1 + normalize))
    model = rbfnet.Model(centers, weights, **options)
    model.save(tmp_path / "model.rbf")
    values = reference.predict(X, centers, weights, **options).ravel()
    lines = iter(emulate("evaluate", "model.rbf", X))
    for dtype in np.float32, np.float64:
        for expected in values, values, model.gradient(X).ravel():
            reference.assert_close(np.array(next(lines), dtype), expected, dtype)


@pytest.mark.parametrize("file", FILES_WITH_A_MODEL, ids=lambda file: file.name)
def test_released_files(emulate, rng, file):
    loaded = rbfnet.load(file)
    model = getattr(loaded, "model_", loaded)
    X = rng.normal(size=(50, model.centers.shape[1]))
    predicted = np.array(emulate("evaluate", file, X)[3], float)
    reference.assert_close(predicted, model.predict(X).ravel(), np.float64)
