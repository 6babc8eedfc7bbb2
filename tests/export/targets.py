"""Runs what the exporters write."""

import ctypes
import itertools

import numpy as np
import onnx
import onnxruntime

import rbfnet.export
from tests.embedding.test_embedding import CC, run

PEDANTIC = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wdouble-promotion", "-Werror"]
_numbers = itertools.count()  # a library is loaded once for each path


class Compiled:
    def __init__(self, net, dtype, folder, *options):
        self.source, self.dtype, path = (
            rbfnet.export.to_c(net, "my_net", dtype),
            dtype,
            folder / f"{next(_numbers)}.c",
        )
        path.write_text(self.source, encoding="ascii")
        run(*CC, *PEDANTIC, *options, "-shared", "-fPIC", path, "-o", path.with_suffix(".so"), "-lm")
        self.library = ctypes.CDLL(path.with_suffix(".so"))

    def size(self, what):
        return int(self.source.partition(f"#define MY_NET_N_{what} ")[2].split()[0])

    def _call(self, function, X, *shapes):
        X, results = np.array(X, self.dtype, order="C"), [np.empty((len(X), *s), self.dtype) for s in shapes]
        for rows in zip(X, *results, strict=True):
            function(*(ctypes.c_void_p(row.ctypes.data) for row in rows))
        return results

    def predict(self, X):
        return self._call(self.library.my_net_predict, X, [self.size("OUTPUTS")])[0]

    def value_and_gradient(self, X):
        k, d = self.size("SCORES"), self.size("FEATURES")
        return self._call(self.library.my_net_value_and_gradient, X, [k], [k, d])

    def texts(self, what):
        pointers = ctypes.cast(getattr(self.library, f"my_net_{what}"), ctypes.POINTER(ctypes.c_char_p))
        return [text.decode() for text in itertools.takewhile(lambda text: text is not None, pointers)]


def run_onnx(net, X, dtype):
    model, options = rbfnet.export.to_onnx(net, dtype), onnxruntime.SessionOptions()
    onnx.checker.check_model(model, full_check=True)
    assert [entry.domain for entry in model.opset_import] == [""]
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {"X": np.asarray(X, dtype)})
