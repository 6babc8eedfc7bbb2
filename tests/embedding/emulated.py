"""The library cross-compiled, and run under QEMU or Wine, against this machine's package and NumPy.

Run only by name: `pytest tests/embedding/emulated.py`, after `tests/embedding/cross` for either target.
"""

from pathlib import Path

import numpy as np
import pytest

import rbfnet
from tests import reference
from tests.embedding.test_embedding import HOST_CASES, PROGRAMS, STRICT, run

ROOT = Path(__file__).parents[2]
FILES_WITH_A_MODEL = [f for f in sorted(ROOT.glob("tests/files/*.rbf")) if b"model/centers" in f.read_bytes()]
# Each target's library, and what runs its programs.
TARGETS = {
    "aarch64-linux-gnu": ("librbfnet.so", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
    "x86_64-windows-gnu": ("librbfnet.dll.a", ["wine"]),
}


@pytest.fixture(scope="module", params=TARGETS)
def target(request):
    """Its name, once the test programs have been built beside its library."""
    build, (library, _) = ROOT / "build" / request.param, TARGETS[request.param]
    if not (build / library).exists():
        pytest.skip(f"run tests/embedding/cross {request.param} first")
    for compiler, source in ("cc", "host.c"), ("c++", "evaluate.cpp"):
        options = [*STRICT, "-O1", "-I", ROOT / "cpp/include", "-o", build / f"{Path(source).stem}.exe"]
        run(build / compiler, *options, PROGRAMS / source, build / library, "-lm", "-pthread")
    return request.param


@pytest.fixture
def emulate(target, tmp_path):
    def lines(name, argument, numbers=()):
        build = ROOT / "build" / target
        command = *TARGETS[target][1], build / f"{name}.exe", argument
        environment = {"LD_LIBRARY_PATH": build, "WINEDEBUG": "-all", "WINEPREFIX": build / "wine"}
        printed = run(*command, numbers=numbers, cwd=tmp_path, **environment)
        return [line.split() for line in printed.splitlines()]

    return lines


@pytest.mark.parametrize("case", ["allocations", "traps", "threads", *HOST_CASES])
def test_in_a_demanding_host(target, emulate, case):
    if "windows" in target and case in ("allocations", "traps"):
        pytest.skip("counting allocations and trapping need glibc")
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
