"""Ops that move or pick elements."""

from functools import partial
from typing import Any

import numpy as np

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Composed,
    Kernels,
    every_axis,
    pads_by_axis,
)
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.backends.frameworks.onnxruntime.kernels.shared import node
from optest.backends.frameworks.slices import kept_by_axis, part_sizes


def _pad(x: Value, pads: Any, value: float, mode: str = "constant") -> Any:
    ends = pads_by_axis(pads, len(x.shape))
    flat = [each[side] for side in (0, 1) for each in ends]
    return x.into("Pad", x.constant(flat, "int64"), x.constant(value), mode=mode)


def _scatter(x: Value, index: Value, src: Value, axis: int, reduction: str = "none") -> Any:
    if src.shape != index.shape:
        raise Skip("ONNX's ScatterElements needs src and index of one shape")
    return x.into("ScatterElements", index, src, axis=axis, reduction=reduction)


def _topk(x: Value, k: int, axis: int, largest: bool = True) -> Any:
    return x.into("TopK", x.constant([k], "int64"), outputs=2, axis=axis, largest=largest)


def _longs(x: Value, values: Any) -> str:
    return x.constant(list(values), "int64")


def _argsort(x: Value, axis: int, descending: bool, stable: bool) -> Any:
    """TopK puts the lower index first among equals."""
    return _topk(x, x.shape[axis], axis, descending)[1]


def _slice(x: Value, **attrs: Any) -> Any:
    kept = kept_by_axis(x.shape, **attrs)
    starts, steps = [each.start for each in kept.values()], [each.step for each in kept.values()]
    ends = [each.stop if each.stop >= 0 else -x.shape[axis] - 1 for axis, each in kept.items()]
    return x.into("Slice", *(_longs(x, each) for each in (starts, ends, kept, steps)))


def _flip(x: Value, axis: Any) -> Any:
    if not (axes := every_axis(axis, len(x.shape))):
        return x.into("Identity")
    return _slice(
        x, begin=[None] * len(axes), end=[None] * len(axes), strides=[-1] * len(axes), axes=axes
    )


def _split(x: Value, axis: int, **parts: Any) -> Any:
    sizes = part_sizes(x.shape[axis], **parts)
    return x.into("Split", _longs(x, sizes), outputs=len(sizes), axis=axis)


def _tile(x: Value, reps: Any) -> Any:
    added = len(reps) - len(x.shape)
    raised = x.into("Unsqueeze", _longs(x, range(added))) if added > 0 else x
    return x.graph.node("Tile", raised, _longs(x, (1,) * -added + reps))


def _stack(*parts: Value, axis: int) -> Any:
    layers = (part.into("Unsqueeze", _longs(part, [axis])) for part in parts)
    return parts[0].graph.node("Concat", *layers, axis=axis)


def _space_to_depth(x: Value, block: int, mode: str) -> Any:
    if mode != "DCR":
        raise Skip("ONNX's SpaceToDepth has only the order DCR")
    return x.into("SpaceToDepth", blocksize=block)


def _one_hot(index: Value, classes: int, axis: int, on: Any, off: Any, to: str) -> Any:
    if not index.shape:
        raise Skip("ONNX's OneHot needs an axis")
    return index.into(
        "OneHot", index.constant(classes, "int64"), index.constant([off, on], to), axis=axis
    )


def _masked_select(x: Value, mask: Value) -> Any:
    shape = _longs(x, np.broadcast_shapes(x.shape, mask.shape))
    spread = (each.into("Expand", shape) for each in (x, mask))
    return x.graph.node("Compress", *(x.graph.node("Reshape", a, _longs(x, [-1])) for a in spread))


def _unique(x: Value) -> Any:
    values, _, inverse, counts = x.into("Unique", outputs=4)
    return [values, x.graph.node("Reshape", inverse, _longs(x, x.shape), allowzero=1), counts]


KERNELS: Kernels = {
    "transpose": lambda x, axes: x.into("Transpose", perm=every_axis(axes, len(x.shape)) or None),
    "concat": node("Concat"),
    "pad": _pad,
    "tril": lambda x, k: x.into("Trilu", x.constant(k, "int64"), upper=0),
    "take": node("Gather"),
    "scatter_add": partial(_scatter, reduction="add"),
    "sort": lambda x, axis, descending: _topk(x, x.shape[axis], axis, descending),
    "topk": _topk,
    "argsort": _argsort,
    "triu": lambda x, k: x.into("Trilu", x.constant(k, "int64"), upper=1),
    "reshape": lambda x, shape: x.into("Reshape", _longs(x, shape), allowzero=int(0 in shape)),
    "broadcast_to": lambda x, shape: x.into("Expand", _longs(x, map(abs, shape))),
    "tile": _tile,
    "space_to_depth": _space_to_depth,
    "flip": _flip,
    "slice": _slice,
    "split": _split,
    "stack": Composed(_stack),
    "gather": node("GatherElements"),
    "gather_nd": node("GatherND"),
    "one_hot": _one_hot,
    "scatter": _scatter,
    "scatter_nd": node("ScatterND"),
    "masked_select": Composed(_masked_select),
    "nonzero": lambda x: x.graph.node("Transpose", x.into("NonZero")),
    "unique": _unique,
    "embedding": lambda index, weight, padding_idx: weight.into("Gather", index),
}
TAKES = {
    **dict.fromkeys(("concat", "stack"), ("more_inputs",)),
    "split": ("more_outputs",),
    "pad": ("mode",),
}
