"""Sums, means and products over some axes."""

from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.moments import Axes
from optest.ops.catalogue.reduction.reducing import OVER_AXES, reduction
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.flops import one_for_each
from optest.ops.core.geometry import Reducing, Whole, collapsed, normalise_axes
from optest.ops.core.recipes import ordinary
from optest.ops.core.record import NUMBERS, Input, Op, gradient_of

_MANTISSAS_AT_ONCE = 512
"""The product of this many numbers between ½ and 1 cannot underflow."""


def _sum_error(precision: Precision, y: Array, x: Array, *, axis: Any, keepdims: bool) -> Terms:
    return precision.sum(x, normalise_axes(axis, x.shape))


def scaled_mean(x: Array, axes: Axes) -> Array:
    scale = moments.scale_of(x, axes)
    return np.asarray(moments.mean(x / scale, axes) * scale)


def scaled_mean_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    scale = moments.scale_of(x, axes)
    # The finished sum and the count may each be rounded before the division.
    division = 2 * precision.unit * np.abs(y)
    underflow = moments.length(x, axes) * precision.dtype.working.smallest_normal
    return np.asarray(moments.mean_error(precision, x / scale, axes) * scale + division + underflow)


def _mean_error(
    precision: Precision, y: Array, x: Array, axes: Axes, whole: Whole | None = None
) -> Array | Terms:
    if whole is None:
        return scaled_mean_error(precision, y, x, axes)
    return precision.sum(x / whole.count, axes).divided(1)  # or the sum could overflow


def _prod(x: Array, axes: Axes) -> Array:
    if x.dtype.kind != "f":
        return np.asarray(x.prod(axes, keepdims=True))
    # Exponents are added apart from the mantissas, so that no partial product leaves the range.
    x, exponents = map(np.asarray, np.frexp(x))
    exponent = exponents.sum(axes, keepdims=True, dtype=np.int64)
    for axis in axes:
        while x.shape[axis] > 1:
            starts = np.arange(0, x.shape[axis], _MANTISSAS_AT_ONCE)
            x, exponents = np.frexp(np.multiply.reduceat(x, starts, axis))
            exponent = exponent + exponents.sum(axes, keepdims=True)
    return np.asarray(np.ldexp(x.prod(axes, keepdims=True), np.clip(exponent, -4096, 4096)))


def _prod_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    return np.asarray(max(moments.length(x, axes) - 1, 0) * precision.work * np.abs(y))


def _logsumexp(x: Array, axes: Axes) -> Array:
    peak = logits.peak_of(x, axes)
    return np.where(np.isfinite(peak), peak + logits.log_total(x - peak, axes), peak)


def _logsumexp_error(
    precision: Precision, y: Array, x: Array, axes: Axes, whole: Whole | None = None
) -> Array:
    weights = logits.weight_errors(precision, x, axes, whole.count if whole else None)
    # The last addition, in natural units or in powers of two.
    return np.asarray(weights.log_total + 3 * precision.work * np.abs(y))


sum_ = Op(
    "sum",
    np.sum,
    _sum_error,
    (Input("x", samples.SUMMANDS),),
    attrs=OVER_AXES,
    geometry=Reducing(additive=True),
    kinds=NUMBERS,
    aliases=("reduce_sum",),
    flops=one_for_each("x"),
    derivative={"x": "spread(dy, x, axis, keepdims)"},
)
mean = reduction(
    "mean",
    scaled_mean,
    _mean_error,
    samples.SUMMANDS,
    share=lambda x, axes, whole: (x / whole.count).sum(axes, keepdims=True),
    geometry=Reducing(merge=np.add),
    aliases=("reduce_mean",),
    flops=one_for_each("x"),
    derivative={"x": "spread(dy * (y.size / (x.size or 1)), x, axis, keepdims)"},
)
prod = reduction(
    "prod",
    _prod,
    _prod_error,
    samples.FACTORS,
    aliases=("reduce_prod",),
    kinds=NUMBERS,
    flops=one_for_each("x"),
    # The product of the others, which is 0 if any of them is.
    derivative={
        "zero": "where(x == 0, 1, 0)",
        "is_spared": "sum(zero, axis=axis, keepdims=true) - zero < 0.5",
        "others": "prod(x + zero, axis=axis, keepdims=true) / (x + zero)",
        "x": "spread(dy, x, axis, keepdims) * where(is_spared, others, 0)",
    },
)
logsumexp = reduction(
    "logsumexp",
    _logsumexp,
    _logsumexp_error,
    samples.logits(),
    geometry=Reducing(merge=np.logaddexp),
    aliases=("reduce_logsumexp",),
    masks=True,
    derivative={"x": "spread(dy, x, axis, keepdims) * exp(x - spread(y, x, axis, keepdims))"},
)


def _mean_grad(
    x: Array, dy: Array, *, axis: Any, keepdims: bool, whole: Whole | None = None
) -> Array:
    axes = normalise_axes(axis, x.shape)
    count = whole.count if whole else moments.length(x, axes)
    return np.broadcast_to(dy.reshape(collapsed(x.shape, axes)) / count, x.shape)


def _mean_grad_error(
    precision: Precision, dx: Array, x: Array, dy: Array, *, axis: Any, **attrs: Any
) -> Array:
    """The count or its reciprocal is rounded, and the reciprocal may be subnormal."""
    whole = attrs.get("whole")
    count = whole.count if whole else moments.length(x, normalise_axes(axis, x.shape))
    return np.asarray((2 * precision.unit + count * precision.tiny) * np.abs(dx))


mean_grad = gradient_of(mean, "x dy", _mean_grad, _mean_grad_error)
mean_grad = replace(
    mean_grad, inputs=(Input("x", {"random": ordinary}, role="shape"), mean_grad.inputs[1])
)
