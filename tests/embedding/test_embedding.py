"""The installed library, called by the programs in examples/ and tests/embedding/."""

import os
import platform
import re
import runpy
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rbfnet

EXAMPLES, PROGRAMS = Path(__file__).parents[2] / "examples", Path(__file__).parent
CC, CXX = shlex.split(os.environ.get("CC", "cc")), shlex.split(os.environ.get("CXX", "c++"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
HOST_CASES = ["bad_arrays", "bad_models", "bad_fits", "other_versions", "messages", "files"]


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def run(*command, numbers=(), cwd=None, **environment):
    """What a command prints, given rows of numbers. CMake and Ninja may be in this Python's own folder."""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    text = "".join(" ".join(map(repr, row.tolist())) + "\n" for row in numbers)
    environment = os.environ | {"PATH": path} | environment
    done = subprocess.run(
        command, input=text, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_project(source, folder, cmake_dir):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-Drbfnet_DIR={cmake_dir}")
    run("cmake", "--build", folder)


def link_flags():
    return [rbfnet.get_library(), f"-Wl,-rpath,{Path(rbfnet.get_library()).parent}"]


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A copy of the installed tree in another place."""
    prefix = tmp_path_factory.mktemp("moved")
    shutil.copytree(rbfnet.get_include(), prefix / "include")
    shutil.copytree(Path(rbfnet.get_library()).parent, prefix / "lib")
    return prefix


@pytest.fixture
def check_example(rng, tmp_path):
    """Compares the program `predict` with a network trained here."""

    def check():
        X = rng.normal(size=(200, 3))
        net = rbfnet.RBFNetwork(10).fit(X, np.sin(X[:, :2]))
        net.save(tmp_path / "net.rbf")
        printed = run(tmp_path / "predict", tmp_path / "net.rbf", numbers=X)
        assert_allclose(np.array(printed.split(), float), net.predict(X).ravel(), rtol=0, atol=1e-11)

    return check


@needs("pkg-config")
def test_c_example(moved, tmp_path, check_example):
    flags = run("pkg-config", "--cflags", "--libs", "rbfnet", PKG_CONFIG_PATH=moved / "lib/pkgconfig")
    assert all(str(moved) in flag for flag in flags.split() if "/" in flag)
    run(*CC, "-std=c99", *STRICT, EXAMPLES / "c/predict.c", *flags.split(), "-o", tmp_path / "predict")
    check_example()


@needs("pkg-config")
def test_the_static_library(moved, tmp_path, check_example):
    if not (moved / "lib/librbfnet.a").exists():
        pytest.skip("built without RBFNET_STATIC")
    shutil.copytree(moved, tmp_path / "tree", ignore=shutil.ignore_patterns("*.so", "*.dylib"))
    folder = tmp_path / "tree/lib/pkgconfig"
    flags = run("pkg-config", "--static", "--cflags", "--libs", "rbfnet", PKG_CONFIG_PATH=folder)
    run(*CC, EXAMPLES / "c/predict.c", *flags.split(), "-o", tmp_path / "predict")
    check_example()


def test_cpp_example(tmp_path, check_example):
    build_project(EXAMPLES / "cpp", tmp_path, rbfnet.get_cmake_dir())
    check_example()


@needs("gfortran")
def test_fortran_example(tmp_path, check_example):
    options = ["-std=f2008", "-ffpe-trap=invalid,zero,overflow", "-o", "predict"]
    run("gfortran", *options, EXAMPLES / "fortran/predict.f90", *link_flags(), cwd=tmp_path)
    check_example()


def test_numba_example():
    example = runpy.run_path(EXAMPLES / "numba_loop.py")
    angle, speed = 1.0, 0.0
    for _ in range(1000):
        speed += 0.01 * example["net"].predict([[angle, speed]])[0]
        angle += 0.01 * speed
    assert_allclose(example["end"], [angle, speed], rtol=1e-9)


def test_minimize_example():
    result = runpy.run_path(EXAMPLES / "minimize.py")["result"]
    assert result.success
    assert_allclose(result.x, [0.5, -1], atol=0.02)


def test_expected_improvement_example():
    """As many calls at random places leave a median excess of about 1."""
    values = runpy.run_path(EXAMPLES / "expected_improvement.py")["y"]
    assert values.min() - 5 / (4 * np.pi) < 0.02


def test_only_the_header_is_exported():
    header = Path(rbfnet.get_include(), "rbfnet/rbfnet.h").read_text(encoding="utf-8")
    symbols = run("nm", "--dynamic", "--defined-only", rbfnet.get_library())
    assert {line.split()[-1] for line in symbols.splitlines()} == set(re.findall(r"(rbfnet_\w+)\(", header))


@pytest.fixture(scope="module")
def host(moved, tmp_path_factory):
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("counting allocations and trapping need glibc")
    folder = tmp_path_factory.mktemp("host")
    build_project(PROGRAMS, folder, moved / "lib/cmake/rbfnet")
    return folder / "host"


@pytest.mark.parametrize("isa", rbfnet.info()["available_isas"])
@pytest.mark.parametrize(
    "case",
    [pytest.param("allocations", marks=pytest.mark.unsanitized("replaces malloc")), "traps", "threads"],
)
def test_in_a_demanding_host(host, case, isa, tmp_path):
    run(host, case, cwd=tmp_path, RBFNET_ISA=isa)


@pytest.mark.parametrize("case", HOST_CASES)
def test_arguments_from_c(host, case, tmp_path):
    run(host, case, cwd=tmp_path)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    program = tmp_path_factory.mktemp("results") / "results"
    options = ["-std=c++17", *STRICT, "-I", rbfnet.get_include(), "-o", program]
    run(*CXX, *options, PROGRAMS / "results.cpp", *link_flags())
    return program


def python_fits(X, y, weights):
    labels = (y[:, 0] > 0).astype(int) + (y[:, 0] > 0.5)
    names = {"centers": "random", "sigma": "neighbors", "basis": "cauchy", "norm": "manhattan"}
    numbers = {"n_neighbors": 3, "ridge": 0.1, "degree": 1, "random_state": 5}
    net = rbfnet.RBFNetwork(6, **names, **numbers, covariance="spherical", normalize="counts", refine=False)
    return {
        "fit": rbfnet.RBFNetwork(6).fit(X, y, weights).predict(X),
        "fit_classes": rbfnet.RBFClassifier(6).fit(X, labels, weights).decision_function(X),
        "fit_options": net.fit(X, y).predict(X),
    }


def test_cpp_gives_the_same_bits_as_python(results, rng, dtype, tmp_path):
    X64, weights = rng.normal(size=(100, 3)), rng.uniform(0.5, 2, 100)
    X, y = X64.astype(dtype), np.sin(X64[:, :2]).astype(dtype)
    centers, first = X64[:7], X64.ravel()
    metric = {"inv_cov": [[2, 1, 0], [1, 2, 0], [0, 0, 1]]}
    units = {**metric, "sigma": weights[:7], "basis": "matern32"}
    readout = first[:14].reshape(7, 2), first[:2], first[:6].reshape(3, 2)
    model = rbfnet.Model(centers, *readout, **units, normalize=True, counts=weights[:7])
    classifier = rbfnet.RBFClassifier(5).fit(X, np.where(y[:, 0] > 0, "high", "low"))
    classifier.save(tmp_path / "classifier.rbf")
    network = rbfnet.RBFNetwork().fit(X, y)
    network.save(tmp_path / "network.rbf")
    clusters = rbfnet.kmeans(X, 4, sample_weight=weights, random_state=3)
    expected = {
        "distances": rbfnet.distances(X, centers, **metric),
        "squares": rbfnet.distances(X, centers, **metric, squared=True),
        "activations": rbfnet.activations(X, centers, **units),
        "shape": [7, 3, 2],
        "predict": model.predict(X),
        "values": model.value_and_gradient(X)[0],
        "gradients": model.gradient(X),
        "hessians": model.hessian(X),
        "spreads": network.predict(X, return_std=True)[1],
        "scores": classifier.decision_function(X),
        **{name: getattr(clusters, name) for name in ("centers", "labels", "counts")},
        "progress": [clusters.inertia, clusters.n_iter],
        "lstsq": rbfnet.lstsq(X, y, 0.5),
        **python_fits(X, y, weights),
        **{"missing": 3, "ragged": 1, "negative": 1, "short": 1},
    }

    printed = run(results, dtype.__name__, numbers=[*X64, *y, weights], cwd=tmp_path)
    about, *lines = (line.split() for line in printed.splitlines())
    assert about == [rbfnet.__version__, rbfnet.info()["isa"]]
    assert [name for name, *_ in lines] == list(expected)
    for name, *values in lines:
        assert_array_equal(np.array(values, float), np.ravel(expected[name]), err_msg=name)
    assert_array_equal(rbfnet.load(tmp_path / "made.rbf").predict(X), expected["predict"])
