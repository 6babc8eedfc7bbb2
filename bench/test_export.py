"""The exported C at plain -O3, so without AVX, against the library's own call for one row from C."""

import ctypes
import functools
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rbfnet.export


@functools.cache
def default_fit(n, d, noise):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(n + 1000, d))
    y = np.sin(Z @ rng.normal(size=(d, 6)) * 1.5 / d**0.5).sum(axis=1) + noise * rng.normal(size=len(Z))
    X = np.where(np.arange(d) % 3 == 0, np.exp(Z), Z)
    return rbfnet.RBFNetwork().fit(X[:n], y[:n]), X[n:].astype(np.float32)


@pytest.mark.parametrize("entrant", ["rbfnet_exported", "library"])
@pytest.mark.parametrize(
    ("n", "d", "noise"), [(60, 3, 0), (300, 6, 0.01), (2000, 4, 0.3), (8000, 8, 0.05), (20_000, 20, 0.1)]
)
def test_single_rows(race, tmp_path, entrant, n, d, noise):
    (net, X), installed, handle = default_fit(n, d, noise), Path(rbfnet.get_library()), ctypes.c_void_p()
    net.save(tmp_path / "net.rbf")
    (tmp_path / "net.c").write_text(source := rbfnet.export.to_c(net))
    flags = [
        "-std=c99",
        "-O3",
        "-shared",
        "-fPIC",
        "-I",
        rbfnet.get_include(),
        f"-Wl,-rpath,{installed.parent}",
    ]
    sources = [Path(__file__).with_name("export.c"), "net.c", installed, "-lm"]
    subprocess.run(["cc", *flags, *sources, "-o", "both.so"], cwd=tmp_path, check=True)
    library, out = ctypes.CDLL(tmp_path / "both.so"), np.empty(len(X), np.float32)
    assert library.rbfnet_load(bytes(tmp_path / "net.rbf"), ctypes.byref(handle)) == 0
    function = library.each_row_library if entrant == "library" else library.each_row_exported
    arguments = ctypes.c_void_p(X.ctypes.data), *X.shape, ctypes.c_void_p(out.ctypes.data), 1, handle

    def job():
        function(*arguments)
        return out

    model, precision = net.model_, "double" if "needs float64" in source else "float"
    race(f"1000 rows d={d} m={len(model.centers)} {model.basis} {precision}", job, net.predict(X))
    library.rbfnet_free(handle)
