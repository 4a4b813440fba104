"""Ops that move or pick elements."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Kernels,
    every_axis,
    pads_by_axis,
)
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.backends.frameworks.onnxruntime.kernels.shared import node


def _pad(x: Value, pads: Any, value: float) -> Any:
    ends = pads_by_axis(pads, len(x.shape))
    flat = [each[side] for side in (0, 1) for each in ends]
    return x.into("Pad", x.constant(flat, "int64"), x.constant(value))


def _scatter_add(x: Value, index: Value, src: Value, axis: int) -> Any:
    if src.shape != index.shape:
        raise Skip("ONNX's ScatterElements needs src and index of one shape")
    return x.into("ScatterElements", index, src, axis=axis, reduction="add")


def _topk(x: Value, k: int, axis: int, largest: bool = True) -> Any:
    return x.into("TopK", x.constant([k], "int64"), outputs=2, axis=axis, largest=largest)


KERNELS: Kernels = {
    "transpose": lambda x, axes: x.into("Transpose", perm=every_axis(axes, len(x.shape)) or None),
    "concat": node("Concat"),
    "pad": _pad,
    "tril": lambda x, k: x.into("Trilu", x.constant(k, "int64"), upper=0),
    "take": node("Gather"),
    "scatter_add": _scatter_add,
    "sort": lambda x, axis, descending: _topk(x, x.shape[axis], axis, descending),
    "topk": _topk,
}
TAKES = {"concat": ("more_inputs",)}
