"""Arrays on disk that are larger than the memory allowed."""

import numpy as np
import pytest

from rbfnet import RBFClassifier, RBFNetwork

# RLIMIT_DATA counts the heap and anonymous maps, but not a file that is mapped.
LIMITED = """
    import resource, numpy as np, rbfnet
    X, y = (np.load(f"{folder}/{{name}}.npy", mmap_mode="r") for name in "Xy")
    out = np.lib.format.open_memmap("{folder}/out.npy", "w+", "{dtype}", y.shape)
    used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + {room}, resource.RLIM_INFINITY))
    rbfnet.{estimator}(n_threads=2).fit(X, y).predict(X, out=out)
    out.flush()
"""


@pytest.mark.parametrize(
    ("estimator", "stored_as", "dtype"), [("RBFNetwork", "f8", "f8"), ("RBFClassifier", "i2", "i1")]
)
@pytest.mark.unsanitized("caps memory")
def test_a_default_fit_of_sorted_rows_needs_less_memory_than_they_do(
    estimator, stored_as, dtype, tmp_path, run_python
):
    n, rng = 8_000_000, np.random.default_rng(0)
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", stored_as, (n, 3))
    X[:, 0], X[:, 1:] = np.linspace(-1000, 1000, n), rng.integers(-1000, 1000, (n, 2), np.int16)
    y = np.tanh(X[:, 0] / 500) + 0.1 * rng.standard_normal(n, np.float32) if dtype == "f8" else X[:, 0] > 300
    np.save(tmp_path / "y.npy", y.astype(dtype))
    X.flush()
    run_python(LIMITED.format(folder=tmp_path, dtype=dtype, room=n * 3 * 8 * 2 // 3, estimator=estimator))
    error = np.sqrt(np.mean((np.load(tmp_path / "out.npy") - y) ** 2))
    assert error < (0.101 if dtype == "f8" else 0.1)
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.mark.parametrize("stored_as", ["?", "u1", "i1", ">i2", "u4", ">u8", "i8", "f2", ">f2", ">f4", ">f8"])
def test_any_numeric_type_gives_the_fit_of_its_values(stored_as, rng):
    values = rng.normal(size=(3, 200)) * [[30], [1e-5], [3]] + 2
    stored = (
        (np.abs(values) if "u" in stored_as else values.round() if stored_as == "?" else values)
        .astype(stored_as)
        .T
    )
    stored, clean = stored[::-1], stored[::-1].astype(np.float64)
    net = RBFNetwork(centers=clean[:9], sigma=5.0, ridge=0.1)
    expected = net.fit(clean, clean[:, 0]).weights_
    np.testing.assert_array_equal(net.fit(stored, stored[:, 0]).weights_, expected)


def test_an_infinity_far_down_a_converted_array_is_named_by_its_row():
    X = np.zeros((700_000, 2), np.float16)
    X[::2] = 1
    net, classifier = RBFNetwork(2).fit(X[:9], X[:9, 0]), RBFClassifier(2).fit(X[:9], X[:9, 0])
    X[600_001, 1] = np.inf
    for call in net.predict, classifier.predict, lambda X: net.fit(X, X[:, 0]):
        with pytest.raises(ValueError, match="infinity in row 600001, column 1"):
            call(X)
