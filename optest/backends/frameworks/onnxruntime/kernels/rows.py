"""Reductions, softmax, norms and losses."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Composed,
    Function,
    Kernels,
    every_axis,
)
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.backends.frameworks.onnxruntime.kernels.shared import node
from optest.data.dtypes import DTYPES
from optest.model.programs import Shape

_NO_EPS = 1e-12
"""PyTorch's default, which only keeps a row of zeros from dividing by 0."""


def _reduction(op: str) -> Function:
    return lambda x, axis, keepdims: x.into(
        op, x.constant(every_axis(axis, len(x.shape)), "int64"), keepdims=int(keepdims)
    )


def _place(op: str) -> Function:
    def kernel(x: Value, axis: int | None, keepdims: bool) -> Any:
        if axis is not None:
            return x.into(op, axis=axis, keepdims=keepdims)
        place = x.graph.node(op, x.into("Reshape", x.constant([-1], "int64")))
        return x.graph.node("Reshape", place, x.constant([1] * len(x.shape) * keepdims, "int64"))

    return kernel


def _truth(op: str) -> Function:
    """The least of some truths is their `all`, and the greatest their `any`."""

    def kernel(x: Value, **attrs: Any) -> Any:
        if x.dtype != "bool":
            raise Skip("ONNX reduces only bool to a truth")
        return _reduction(op)(x, **attrs)

    return kernel


def _p_norm(x: Value, p: float, **attrs: Any) -> Any:
    if p not in (1, 2):
        raise Skip("ONNX has only the norms of order 1 and 2")
    return _reduction(f"ReduceL{p:g}")(x, **attrs)


def _segments(reduction: str) -> Function:
    def kernel(x: Value, segment_ids: Value, num_segments: int) -> Any:
        """A negative id counts from the end, where it finds a spare segment."""
        dtype, graph = DTYPES[x.dtype], x.graph
        empty = 0 if reduction == "add" else -math.inf if dtype.is_float else dtype.lowest
        start = x.constant(np.full((num_segments + 1, *x.shape[1:]), empty, dtype.numpy))
        ids = segment_ids.into("Max", segment_ids.constant(-1))
        index = graph.node("Unsqueeze", ids, segment_ids.constant([1]))
        y = graph.node("ScatterND", start, index, x, reduction=reduction)
        return graph.node("Slice", y, segment_ids.constant([0]), segment_ids.constant([-1]))

    return kernel


def _over_classes(op: str) -> Function:
    def kernel(x: Value, target: Value, weight: Value | None = None, **attrs: Any) -> Any:
        if len(x.shape) < 2:
            raise Skip(f"ONNX's {op} needs a batch axis")
        return x.into(op, target, *filter(None, [weight]), **attrs)

    return kernel


def _or_filled(parameter: Value | None, value: int, shape: Shape, x: Value) -> Value | str:
    return parameter or x.constant(np.full(shape, value))


def _layer_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    eps: float,
    axis: int = -1,
    mean: bool = False,
    rstd: bool = False,
) -> Any:
    affine = (_or_filled(weight, 1, x.shape[axis:], x), *filter(None, [bias]))
    if not (mean or rstd):
        return x.into("LayerNormalization", *affine, epsilon=eps, axis=axis)
    if x.dtype == "float64":
        raise Skip("ONNX's LayerNormalization has no float64 statistics")
    y, *both = x.into("LayerNormalization", *affine, epsilon=eps, axis=axis, outputs=3)
    axes = x.constant(range(len(x.shape))[axis:], "int64")
    wanted = both[: 1 * mean] + both[1 : 1 + rstd]
    return [y, *(x.graph.node("Squeeze", each, axes) for each in wanted)]


def _rms_norm(x: Value, weight: Value | None, eps: float, axis: int = -1) -> Any:
    gain = _or_filled(weight, 1, x.shape[axis:], x)
    return x.into("RMSNormalization", gain, epsilon=eps, axis=axis)


def _fused_add_rms_norm(x: Value, residual: Value, weight: Value, eps: float, offset: float) -> Any:
    h = replace(x, name=x.into("Add", residual))
    gain = replace(weight, name=weight.into("Add", weight.constant(offset)))
    return [_rms_norm(h, gain, eps), h.name]


def _instance_norm(x: Value, weight: Value | None, bias: Value | None, eps: float) -> Any:
    affine = (_or_filled(weight, 1, x.shape[1:2], x), _or_filled(bias, 0, x.shape[1:2], x))
    return x.into("InstanceNormalization", *affine, epsilon=eps)


def _batch_norm_train(x: Value, *others: Value, eps: float, momentum: float) -> Any:
    """ONNX's momentum weighs the old value, and its running variance is the biased one."""
    *rest, var = others
    count = x.shape[0] * math.prod(x.shape[2:])
    shrunk = var.into("Mul", var.constant((count - 1) / count))
    settings = {"epsilon": eps, "momentum": 1.0 - momentum, "training_mode": 1}
    y, mean, biased = x.into("BatchNormalization", *rest, shrunk, outputs=3, **settings)
    return [y, mean, x.graph.node("Mul", biased, var.constant(count / (count - 1)))]


def _local_response_norm(x: Value, size: int, alpha: float, beta: float, k: float) -> Any:
    if len(x.shape) != 4 or size % 2 == 0:
        raise Skip("onnxruntime's LRN needs four axes and an odd size")
    return x.into("LRN", size=size, alpha=alpha, beta=beta, bias=k)


def _l2_normalize(x: Value, axis: int, eps: float) -> Any:
    if eps > _NO_EPS:
        raise Skip("ONNX's LpNormalization has no eps")
    return x.into("LpNormalization", axis=axis, p=2)


KERNELS: Kernels = {
    "sum": _reduction("ReduceSum"),
    "mean": _reduction("ReduceMean"),
    "prod": _reduction("ReduceProd"),
    "max": _reduction("ReduceMax"),
    "min": _reduction("ReduceMin"),
    "logsumexp": _reduction("ReduceLogSumExp"),
    "l2_norm": _reduction("ReduceL2"),
    "argmax": _place("ArgMax"),
    "argmin": _place("ArgMin"),
    "cumsum": lambda x, axis: x.into("CumSum", x.constant(axis, "int64")),
    "softmax": node("Softmax"),
    "log_softmax": node("LogSoftmax"),
    "all": _truth("ReduceMin"),
    "any": _truth("ReduceMax"),
    "p_norm": _p_norm,
    "segment_sum": Composed(_segments("add")),
    "segment_max": Composed(_segments("max")),
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "fused_add_rms_norm": Composed(_fused_add_rms_norm),
    "instance_norm": _instance_norm,
    "batch_norm_train": Composed(_batch_norm_train),
    "local_response_norm": _local_response_norm,
    "l2_normalize": _l2_normalize,
    "group_norm": lambda x, *affine, groups, eps: x.into(
        "GroupNormalization", *affine, num_groups=groups, epsilon=eps
    ),
    "batch_norm": lambda x, *others, eps: x.into("BatchNormalization", *others, epsilon=eps),
    "cross_entropy": _over_classes("SoftmaxCrossEntropyLoss"),
    "nll_loss": _over_classes("NegativeLogLikelihoodLoss"),
}
TAKES = {
    **dict.fromkeys(("argmax", "argmin"), ("all_axes",)),
    **dict.fromkeys(("cross_entropy", "nll_loss"), ("weight",)),
    "layer_norm": ("no_weight", "no_bias", "axis", "mean", "rstd"),
    "rms_norm": ("no_weight", "axis"),
    "instance_norm": ("no_weight", "no_bias"),
}
