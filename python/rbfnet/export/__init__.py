"""A fitted model as one C file or as an ONNX graph, to run where the library does not."""

from ._c import to_c
from ._onnx import to_onnx

__all__ = ["to_c", "to_onnx"]
