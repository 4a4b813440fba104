"""Builds an ONNX model one node at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from optest.backends.contract import Skip
from optest.data.dtypes import DTYPES
from optest.model.programs import Shape, Tensor

_OPSET, _IR_VERSION = 23, 11


def element_type(dtype: str) -> int:
    return int(helper.np_dtype_to_tensor_dtype(DTYPES[dtype].numpy))


@dataclass(frozen=True)
class Value:
    """An input of an op, as its entry in `KERNELS` sees it."""

    graph: "Graph"
    name: str
    shape: Shape
    dtype: str

    def constant(self, values: Any, dtype: str | None = None) -> str:
        """Of this value's dtype, unless another is given."""
        return self.graph.constant(np.array(values, DTYPES[dtype or self.dtype].numpy))

    def into(self, op: str, *others: "Value | str", outputs: int = 1, **attrs: Any) -> Any:
        for name, value in attrs.items() if self.dtype == "float64" else ():
            if isinstance(value, float) and float(np.float32(value)) != value:
                raise Skip(f"ONNX would round the attribute {name} to float32")
        return self.graph.node(op, self, *others, outputs=outputs, **attrs)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.opset = _OPSET

    def constant(self, array: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def node(self, op: str, *inputs: Value | str, outputs: int = 1, **attrs: Any) -> Any:
        """The name of its output, or a list of several. Attrs that are None are left out."""
        names = [f"node{len(self.nodes)}_{i}" for i in range(outputs)]
        operands = [each if isinstance(each, str) else each.name for each in inputs]
        self.nodes.append(helper.make_node(op, operands, names, **attrs))
        return names if outputs > 1 else names[0]

    def model(self, inputs: Sequence[Tensor], outputs: Sequence[tuple[str, Tensor]]) -> bytes:
        """Outputs have no declared shape, so that a wrong one reaches the verdict."""
        graph = helper.make_graph(
            self.nodes,
            "optest",
            [helper.make_tensor_value_info(t.name, element_type(t.dtype), t.shape) for t in inputs],
            [helper.make_tensor_value_info(n, element_type(t.dtype), None) for n, t in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())
