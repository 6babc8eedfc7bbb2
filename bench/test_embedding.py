"""The C library against NumPy on single rows, and against the Python package on batches."""

import ctypes
import subprocess
from ctypes import c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest

import rbfnet


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """embedding.c, through which the library's own functions are found too."""
    built, installed = tmp_path_factory.mktemp("c") / "embedding.so", Path(rbfnet.get_library())
    flags = ["-O2", "-shared", "-fPIC", "-I", rbfnet.get_include(), f"-Wl,-rpath,{installed.parent}"]
    subprocess.run(
        ["cc", *flags, Path(__file__).with_name("embedding.c"), installed, "-o", built], check=True
    )
    return ctypes.CDLL(built)


@pytest.fixture
def problem(library, tmp_path):
    """Makes rows, a model, and the same model loaded in C."""
    handle = c_void_p()

    def make(n, d, m):
        rng = np.random.default_rng(0)
        model = rbfnet.Model(rng.normal(size=(m, d)), rng.normal(size=m), sigma=2.0)
        model.save(tmp_path / "net.rbf")
        assert library.rbfnet_load(bytes(tmp_path / "net.rbf"), ctypes.byref(handle)) == 0
        return rng.normal(size=(n, d)), model, handle

    yield make
    library.rbfnet_free(handle)


def c_job(function, handle, X, *more):
    """The arguments are converted once, since that is a cost of ctypes, which a C caller does not have."""
    out = np.empty(len(X), X.dtype)
    arguments = (handle, c_void_p(X.ctypes.data), *map(c_int64, X.shape), c_void_p(out.ctypes.data), *more)

    def job():
        assert function(*arguments) == 0
        return out

    return job


@pytest.mark.parametrize("entrant", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("d", "m"), [(8, 256), (3, 40), (30, 1000)])
def test_single_rows(race, library, problem, entrant, d, m):
    X, model, handle = problem(1000, d, m)
    centers, weights, rows = model.centers, model.weights, list(X[:, None])
    jobs = {
        "rbfnet": c_job(library.predict_each_row, handle, X),
        "numpy": lambda: [np.exp(-((centers - x) ** 2).sum(1) / 8) @ weights for x in rows],
    }
    race(f"1000 single rows from C d={d} m={m}", jobs[entrant], model.predict(X))


@pytest.mark.parametrize("entrant", ["rbfnet", "python"])
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(("n", "d", "m"), [(1000, 8, 256), (50000, 16, 512)])
def test_batches(race, library, problem, entrant, bits, n, d, m):
    X, model, handle = problem(n, d, m)
    X = X.astype(f"float{bits}")
    jobs = {
        "rbfnet": c_job(library[f"rbfnet_predict_f{bits}"], handle, X, c_int64(n), 0),
        "python": lambda: model.predict(X),
    }
    race(f"batch from C float{bits} n={n} d={d} m={m}", jobs[entrant], model.predict(X))
