"""A global interpolator's second derivatives, and its answers from C, from exported C and from ONNX."""

import ctypes

import numpy as np
import pytest

import rbfnet
from rbfnet import RBFInterpolator
from tests.export.targets import Compiled, run_onnx
from tests.io.test_storage import FILES

SHAPED = ["gaussian", "multiquadric", "inverse_quadratic", "matern1_2", "matern5_2", "wendland_c2"]
OPTIONS = [
    *({"kernel": kernel} for kernel in ("thin_plate_spline", "linear", "cubic", "quintic")),
    *({"kernel": kernel, "epsilon": 0.08} for kernel in SHAPED),
    {"kernel": "matern3_2", "epsilon": 0.1, "degree": -1},
    {"kernel": "cubic", "degree": 3, "inv_cov": [[2, 1, 0], [1, 2, 0], [0, 0, 5]]},
    {"kernel": "linear", "period": [None, 70, 100]},
    {"kernel": "cubic", "coordinates": "lonlat", "inv_cov": np.diag([1, 1, 4])},
    {"smoothing": np.tile([0.0, 30.0], (40, 1))},
]


@pytest.fixture(params=OPTIONS, ids=lambda options: options.get("kernel", "parts"))
def problem(request, rng):
    points, X = (rng.uniform(-30, 30, (n, 3)) + np.array([0, 0, 1000]) for n in (40, 12))
    return RBFInterpolator(points, np.sin(points[:, :2] / 15 + points[:, 2:] / 40), **request.param), X


@pytest.fixture(scope="module")
def library():
    library = ctypes.CDLL(rbfnet.get_library())
    library.rbfnet_last_error.restype = ctypes.c_char_p
    return library


def test_hessians_match_differences_of_gradients(problem):
    f, X = problem
    expected = np.stack([(f.gradient(X + h) - f.gradient(X - h)) / 2e-4 for h in 1e-4 * np.eye(3)], axis=-1)
    np.testing.assert_allclose(f.hessian(X), expected, rtol=0, atol=1e-6 * abs(expected).max())


def test_hessians_have_the_shape_and_type_of_the_values(rng):
    points = rng.random((30, 2))
    values = (points[:, 0] * points[:, 1])[:, None, None] * np.array([[1 + 2j, 3]])
    hessians = RBFInterpolator(points, values, kernel="quintic").hessian([[0.5, 0.5], [np.nan, 0]])
    np.testing.assert_allclose(
        hessians[0], np.array([[1 + 2j, 3]])[..., None, None] * [[0, 1], [1, 0]], atol=1e-8
    )
    assert np.isnan(hessians[1]).all()
    with pytest.raises(ValueError, match="needs a global interpolant"):
        RBFInterpolator(points, values, neighbors=9).hessian(points)


def test_from_c(problem, library, tmp_path):
    (f, X), handle, size = problem, ctypes.c_void_p(), ctypes.c_int64
    f.save(tmp_path / "f.rbf")
    assert library.rbfnet_load(bytes(tmp_path / "f.rbf"), ctypes.byref(handle)) == 0
    for name, expected in {
        "predict": [f(X)],
        "value_and_gradient": [f(X), f.gradient(X)],
        "hessian": [f.hessian(X)],
    }.items():
        outs = [np.empty(each.shape) for each in expected]
        arrays = [each for out in outs for each in (out.ctypes, size(out.size))]
        assert library[f"rbfnet_{name}_f64"](handle, X.ctypes, *map(size, X.shape), *arrays, 0) == 0
        for out, each in zip(outs, expected, strict=True):
            np.testing.assert_allclose(out, each, atol=1e-9)
    assert library.rbfnet_save(handle, bytes(tmp_path / "again.rbf")) == 1
    library.rbfnet_free(handle)


def test_exported(problem, dtype, tmp_path):
    f, X = problem[0], problem[1].astype(dtype)
    compiled, tolerance = Compiled(f, dtype, tmp_path), 1e-4 if dtype == np.float32 else 1e-9
    for values in compiled.predict(X), run_onnx(f, X, dtype)[0]:
        np.testing.assert_allclose(values, f(X), atol=tolerance)
    np.testing.assert_allclose(compiled.value_and_gradient(X)[1], f.gradient(X), atol=tolerance)


def test_what_only_python_can_run_says_so(library, rng, tmp_path):
    local = RBFInterpolator(rng.random((20, 2)), rng.random(20), neighbors=9)
    local.save(tmp_path / "local.rbf")
    with pytest.raises(ValueError, match="cannot be exported: it has `neighbors`"):
        rbfnet.export.to_c(local)
    others = [file for file in FILES.glob("*.rbf") if b"model/centers" not in file.read_bytes()]
    for file in tmp_path / "local.rbf", *others:
        assert library.rbfnet_load(bytes(file), ctypes.byref(ctypes.c_void_p())) == 2
        message = library.rbfnet_last_error().decode()
        assert "only Python can run" in message and type(rbfnet.load(file)).__name__ in message
