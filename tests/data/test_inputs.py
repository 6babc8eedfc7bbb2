"""Data as users hold it gives the clean array's result, and bad data a clear error."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import rbfnet

CENTERS = np.random.default_rng(1).random((29, 9))
FUNCTIONS = {
    "predict": rbfnet.Model(CENTERS, CENTERS[:, 0], linear=CENTERS[0]).predict,
    "predict_columns": rbfnet.Model(CENTERS, CENTERS, normalize=True).predict,
    "distances": lambda X, **options: rbfnet.distances(X, CENTERS, **options),
    "activations": lambda X, **options: rbfnet.activations(X, CENTERS, **options),
}


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return FUNCTIONS[request.param]


@pytest.fixture
def X(rng, dtype):
    return rng.random((61, 9)).astype(dtype)


def unaligned(X):
    moved = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


def packed_field(X):
    records = np.zeros(len(X), [("values", X.dtype, X.shape[1]), ("flag", np.uint8)])
    records["values"] = X
    return records["values"]


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


HOLDERS = {
    "fortran": np.asfortranarray,
    "negative_strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "fortran_reversed": lambda X: np.asfortranarray(X[:, ::-1])[:, ::-1],
    "sliced": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "big_endian": lambda X: X.astype(X.dtype.newbyteorder()),
    "unaligned": unaligned,
    "packed_field": packed_field,
    "read_only": lambda X: np.broadcast_to(X, X.shape),
    "nothing_masked": lambda X: np.ma.array(X, mask=False),
    "memoryview": memoryview,
    "tensor": Tensor,
    "pandas": pd.DataFrame,
    "pandas_odd_names": lambda X: pd.DataFrame(X, columns=["tocsr", "recordmask", *"abcdefg"]),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


@pytest.mark.kernel
def test_any_layout_or_container(function, X):
    expected, original = function(X), X.copy()
    for name, holder in HOLDERS.items():
        np.testing.assert_array_equal(function(holder(X)), expected, name, strict=True)
    np.testing.assert_array_equal(X, original)


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float16, np.longdouble, object])
def test_other_dtypes_give_float64(rng, function, kind):
    X = rng.integers(2, size=(30, 9))
    np.testing.assert_array_equal(function(X.astype(kind)), function(X.astype(float)), strict=True)


def test_lists_and_mixed_frames(rng, function):
    X = rng.integers(2, size=(30, 9)).astype(float)
    frame = pd.DataFrame(X).astype(
        {0: bool, 1: "Int64", 2: object, 3: "category", 4: "boolean", 5: "Float32"}
    )
    for held in (X.tolist(), frame, pl.DataFrame(X, orient="row").cast({"column_0": pl.Boolean})):
        np.testing.assert_array_equal(function(held), function(X), strict=True)


def test_memory_map(function, X, tmp_path):
    np.save(tmp_path / "X.npy", X)
    result = function(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, function(X), strict=True)


def test_no_rows(function, X):
    np.testing.assert_array_equal(function(X[:0]), function(X)[:0], strict=True)


def test_offsets_past_2_to_the_31(function, rng, tmp_path):
    step = 2**30 + 8
    hollow = np.memmap(tmp_path / "hollow", np.float32, "w+", shape=(4, step))  # takes no room on disk
    X, expected = hollow[:, :9], function(CENTERS[:4].astype(np.float32))
    X[...] = CENTERS[:4]
    out = hollow[:, 9] if expected.ndim == 1 else hollow[:, 9 : 9 + expected.shape[1]]
    np.testing.assert_array_equal(function(X, out=out), expected)
    (tmp_path / "hollow").unlink()


@pytest.mark.parametrize("order", "CF")
def test_rows_are_not_copied(dtype, order):
    X = np.ones((100_000, 9), dtype, order)
    tracemalloc.start()
    FUNCTIONS["predict"](X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.kernel
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_first_bad_row_is_named(function, dtype, value, name):
    for n, row in [(1, 0), (50, 49), (20_000, 9_999)]:
        X = np.zeros((n, 9), dtype)
        X[row:, 4] = value
        with pytest.raises(ValueError, match=f"X must be finite, but has {name} in row {row}, column 4"):
            function(X)


def test_nan_in_a_feature_that_the_metric_ignores():
    with pytest.raises(ValueError, match="NaN in row 0"):
        rbfnet.distances([[0, np.nan]], [[0, 0]], np.diag([1, 0]))


def with_cell(value):
    X = np.zeros((4, 9), object)
    X[2, 1] = value
    return X


BAD_ROWS = {
    "none": (None, "X must be an array"),
    "number": (1.0, r"X must be 2-D.*shape \(\)"),
    "vector": (np.zeros(9), r"X must be 2-D.*shape \(9,\)"),
    "cube": (np.zeros((2, 9, 1)), "X must be 2-D"),
    "features": (np.zeros((2, 8)), "X has 8 features.* 9"),
    "features_without_rows": (np.zeros((0, 8)), "X has 8 features.* 9"),
    "ragged": ([[0] * 9, [0]], "X must be a rectangular"),
    "complex": (np.zeros((2, 9), complex), "X must be real"),
    "complex_cell": (with_cell(1j), "X must be real"),
    "numpy_complex_cell": (with_cell(np.complex128(1j)), "X must be real"),
    "text": (np.full((2, 9), "1"), "X must be numeric"),
    "text_cell": (with_cell("n/a"), "X must be numeric.*'n/a' in row 2"),
    "huge_integer": (with_cell(10**400), "X must fit in float64"),
    "dates": (np.zeros((2, 9), "datetime64[s]"), "X must be numeric"),
    "none_cell": (with_cell(None), "X must be.*row 2"),
    "masked": (np.ma.masked_equal(with_cell(1).astype(float), 1), "X must have no masked.*row 2"),
    "masked_rows": (list(np.ma.masked_equal(with_cell(1).astype(float), 1)), "X must have no masked.*row 2"),
    "sparse": (sparse.csr_array(np.eye(9)), "X must be dense"),
    "pandas_missing": (pd.DataFrame(with_cell(None)).astype("Float64"), "X must be.*row 2"),
    "polars_missing": (pl.DataFrame(with_cell(None).tolist(), orient="row"), "X must be.*row 2"),
}


@pytest.mark.parametrize("case", BAD_ROWS)
def test_bad_rows_are_explained(case):
    X, message = BAD_ROWS[case]
    for function in FUNCTIONS.values():
        with pytest.raises((ValueError, TypeError), match=message):
            function(X)


@pytest.mark.kernel
def test_out_may_have_any_strides(function, X):
    expected = function(X)
    spaced = np.full((*expected.shape, 2), -7, X.dtype)
    for out in (np.empty_like(expected), np.empty_like(expected, order="F"), spaced[::-1, ..., 0]):
        assert function(X, out=out) is out
        np.testing.assert_array_equal(out, expected)
    assert np.all(spaced[..., 1] == -7)


def test_bad_out_is_explained(function, X):
    good = function(X)
    for out, message in [
        (good.tolist(), "out must be a plain NumPy array"),
        (good[1:], "out must have shape"),
        (good.astype(np.float16), "out must have shape.*dtype"),
        (good.astype(good.dtype.newbyteorder()), "out must have shape.*dtype"),
        (np.broadcast_to(good, good.shape), "out must be writeable"),
        (unaligned(good), "out must be aligned"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            function(X, out=out)


def test_out_may_lie_beside_the_rows_but_not_on_them(X):
    predict, table = FUNCTIONS["predict"], np.column_stack([X, X[:, 0]])
    np.testing.assert_array_equal(predict(table[:, :9], out=table[:, 9]), predict(X))
    with pytest.raises(ValueError, match="out must not overlap X"):
        predict(X, out=X[:, 3])


@pytest.mark.parametrize("n_threads", [0, -1, 1.5, "2", True, 10**6, 10**30])
def test_bad_thread_count(n_threads):
    with pytest.raises((ValueError, TypeError), match=f"n_threads must be.*{n_threads}"):
        FUNCTIONS["predict"](CENTERS, n_threads=n_threads)


def test_oversized_result_is_refused_before_allocating():
    X = np.broadcast_to(0.0, (10**9, 1))
    with pytest.raises(MemoryError, match=r"needs 2400000.0 GB.*fewer rows"):
        rbfnet.distances(X, X[:300_000])
