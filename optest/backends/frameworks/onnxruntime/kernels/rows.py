"""Reductions, softmax, norms and losses."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Function,
    Kernels,
    every_axis,
)
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.backends.frameworks.onnxruntime.kernels.shared import node


def _reduction(op: str) -> Function:
    return lambda x, axis, keepdims: x.into(
        op, x.constant(every_axis(axis, len(x.shape)), "int64"), keepdims=int(keepdims)
    )


def _cross_entropy(x: Value, target: Value, **attrs: Any) -> Any:
    if len(x.shape) < 2:
        raise Skip("ONNX's SoftmaxCrossEntropyLoss needs a batch axis")
    return x.into("SoftmaxCrossEntropyLoss", target, **attrs)


KERNELS: Kernels = {
    "sum": _reduction("ReduceSum"),
    "mean": _reduction("ReduceMean"),
    "prod": _reduction("ReduceProd"),
    "max": _reduction("ReduceMax"),
    "min": _reduction("ReduceMin"),
    "logsumexp": _reduction("ReduceLogSumExp"),
    "l2_norm": _reduction("ReduceL2"),
    "argmax": node("ArgMax"),
    "argmin": node("ArgMin"),
    "cumsum": lambda x, axis: x.into("CumSum", x.constant(axis, "int64")),
    "softmax": node("Softmax"),
    "log_softmax": node("LogSoftmax"),
    "layer_norm": lambda x, *affine, eps: x.into("LayerNormalization", *affine, epsilon=eps),
    "rms_norm": lambda x, weight, eps: x.into("RMSNormalization", weight, epsilon=eps),
    "group_norm": lambda x, *affine, groups, eps: x.into(
        "GroupNormalization", *affine, num_groups=groups, epsilon=eps
    ),
    "batch_norm": lambda x, *others, eps: x.into("BatchNormalization", *others, epsilon=eps),
    "cross_entropy": _cross_entropy,
}
