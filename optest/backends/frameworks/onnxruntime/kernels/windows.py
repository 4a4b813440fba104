"""Convolutions and pools."""

import math
from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Function, Kernels
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.ops.catalogue.linear.windows import per_axis

_NAMES = {
    "stride": "strides",
    "dilation": "dilations",
    "kernel": "kernel_shape",
    "output_padding": "output_padding",
}


def _window(rank: int, padding: Any, **window: Any) -> dict[str, Any]:
    attrs = {_NAMES.get(n, n): per_axis(v, rank) if n in _NAMES else v for n, v in window.items()}
    if padding == "same" and max(attrs.get("dilations", [1])) > 1:
        raise Skip("onnxruntime's padding cannot be same under a dilation")
    if any(map(int.__ge__, attrs.get("output_padding", ()), attrs["strides"])):
        raise Skip("onnxruntime's output_padding must be below the stride")
    if isinstance(padding, str):
        return attrs | {"auto_pad": "SAME_UPPER" if padding == "same" else "VALID"}
    listed = per_axis(padding, rank)
    return attrs | {"pads": listed * 2 if len(listed) == rank else listed[::2] + listed[1::2]}


def _conv(op: str) -> Function:
    return lambda x, weight, groups, bias=None, **window: x.into(
        op, weight, *filter(None, [bias]), group=groups, **_window(len(x.shape) - 2, **window)
    )


def _max_pool(x: Value, indices: bool = False, **window: Any) -> Any:
    made = x.into("MaxPool", outputs=1 + indices, **_window(len(x.shape) - 2, **window))
    if not indices:
        return made
    # ONNX counts over the whole tensor.
    return [made[0], x.graph.node("Mod", made[1], x.constant(math.prod(x.shape[2:]), "int64"))]


def _avg_pool(x: Value, **window: Any) -> Any:
    return x.into("AveragePool", **_window(len(x.shape) - 2, **window))


def _col2im(x: Value, dy: Value, kernel: Any, **window: Any) -> Any:
    sizes = (x.constant(each, "int64") for each in (x.shape[2:], per_axis(kernel, 2)))
    return dy.into("Col2Im", *sizes, **_window(2, **window))


KERNELS: Kernels = {"im2col_grad": _col2im}
TAKES: dict[str, tuple[str, ...]] = {"im2col_grad": ("side_padding",)}
for _rank in (1, 2, 3):
    for _stem, _kernel, _takes in (
        ("conv", _conv("Conv"), ("bias",)),
        ("conv_transpose", _conv("ConvTranspose"), ("bias",)),
        ("max_pool", _max_pool, ("dilation", "indices")),
        ("avg_pool", _avg_pool, ()),
    ):
        KERNELS[f"{_stem}{_rank}d"] = _kernel
        TAKES[f"{_stem}{_rank}d"] = (*_takes, "side_padding", "named_padding")
