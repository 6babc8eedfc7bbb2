"""ONNX graphs, written as arithmetic on their tensors."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper


@dataclasses.dataclass(frozen=True, eq=False)
class Tensor:
    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    def op(self, kind: str, *operands: Any, **attributes: Any) -> "Tensor":
        """A node with this as its first input. Python numbers take its type, and arrays keep theirs."""
        return self.graph.node(kind, [self, *map(self.like, operands)], self.dtype, **attributes)

    def like(self, value: Any) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        return self.graph.constant(value if isinstance(value, np.ndarray) else np.asarray(value, self.dtype))

    def cast(self, dtype: Any) -> "Tensor":
        kind = np.dtype(dtype)
        if kind == self.dtype:
            return self
        return self.graph.node("Cast", [self], kind, to=helper.np_dtype_to_tensor_dtype(kind))

    def holds(self, kind: str, *operands: Any) -> "Tensor":
        return dataclasses.replace(self.op(kind, *operands), dtype=np.dtype(bool))

    def unless(self, condition: "Tensor", other: Any) -> "Tensor":
        return self.graph.node("Where", [condition, self.like(other), self], self.dtype)

    def take(self, positions: Any, axis: int) -> "Tensor":
        return self.op(
            "Gather", positions if isinstance(positions, Tensor) else np.array(positions), axis=axis
        )

    def sum(self) -> "Tensor":
        """Of each row, as a column."""
        return self.op("ReduceSum", np.array([1]))

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)

    def __neg__(self) -> "Tensor":
        return self.op("Neg")


class Graph:
    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self._numbers = numbers or itertools.count()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[Any] = []

    def inner(self) -> "Graph":
        """The body of a loop. Its names are its own, and it sees the outer graph's."""
        return Graph(self._numbers)

    def input(self, dtype: Any, shape: list[Any] | None = None, name: str | None = None) -> Tensor:
        tensor = Tensor(self, name or f"input_{next(self._numbers)}", np.dtype(dtype))
        self._inputs.append(_describe(tensor.name, tensor.dtype, shape))
        return tensor

    def constant(self, array: Any) -> Tensor:
        self._constants.append(numpy_helper.from_array(array, f"constant_{next(self._numbers)}"))
        return Tensor(self, self._constants[-1].name, array.dtype)

    def node(self, kind: str, inputs: list[Tensor], dtype: np.dtype[Any], **attributes: Any) -> Tensor:
        name = f"{kind}_{next(self._numbers)}"
        self._nodes.append(helper.make_node(kind, [each.name for each in inputs], [name], name, **attributes))
        return Tensor(self, name, dtype)

    def finish(self, name: str, outputs: dict[str, tuple[Tensor, list[Any] | None]]) -> GraphProto:
        renamings = [
            helper.make_node("Identity", [tensor.name], [key]) for key, (tensor, _) in outputs.items()
        ]
        described = [_describe(key, tensor.dtype, shape) for key, (tensor, shape) in outputs.items()]
        return helper.make_graph([*self._nodes, *renamings], name, self._inputs, described, self._constants)


def _describe(name: str, dtype: np.dtype[Any], shape: list[Any] | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
