"""Products, convolutions, pools and attention."""

from typing import Any

import numpy as np

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Composed,
    Function,
    Kernels,
    pair,
)
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.backends.frameworks.onnxruntime.kernels.shared import node


def _window(stride: Any, padding: Any) -> dict[str, Any]:
    return {"strides": pair(stride), "pads": pair(padding) * 2}


def _pool(op: str) -> Function:
    return lambda x, kernel, stride, padding, **flags: x.into(
        op, kernel_shape=pair(kernel), **_window(stride, padding), **flags
    )


def _rope(x: Value, cos: Value, sin: Value, interleaved: bool) -> Any:
    if len(x.shape) != 4 or cos.shape != sin.shape or cos.shape != (x.shape[2], x.shape[3] // 2):
        raise Skip("ONNX's RotaryEmbedding takes a 4-d x, and an angle for each position and pair")
    positions = x.constant(np.tile(np.arange(x.shape[2]), (x.shape[0], 1)), "int64")
    return x.into("RotaryEmbedding", cos, sin, positions, interleaved=interleaved)


KERNELS: Kernels = {
    "matmul": node("MatMul"),
    "linear": Composed(
        lambda x, weight, bias: bias.into("Add", x.into("MatMul", weight.into("Transpose")))
    ),
    "conv2d": lambda x, weight, dilation, groups, bias=None, **window: x.into(
        "Conv",
        weight,
        *filter(None, [bias]),
        dilations=pair(dilation),
        group=groups,
        **_window(**window),
    ),
    "max_pool2d": _pool("MaxPool"),
    "avg_pool2d": _pool("AveragePool"),
    "attention": lambda q, k, v, causal, scale: q.into(
        "Attention", k, v, is_causal=causal, scale=scale
    ),
    "rope": _rope,
}
TAKES = {"conv2d": ("bias",)}
