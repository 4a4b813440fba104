"""Ops that reduce `x` over some axes, and the running sum."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.moments import Axes
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.flops import one_for_each
from optest.ops.core.geometry import Reducing, Rowwise, Shapes, normalise_axes
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import NUMBERS, Feature, Growth, Input, Op, Output

_KEEPDIMS = Attr("keepdims", attrs.flag, False, {"keepdim": attrs.flag, "keep_dims": attrs.flag})
_ONE_AXIS = attrs.axis_attr(-1)
_OVER_AXES = (
    Attr("axis", attrs.axes, None, {"dim": attrs.axes, "axes": attrs.axes}, role="axis"),
    _KEEPDIMS,
)
_MANTISSAS_AT_ONCE = 512
"""The product of this many numbers between ½ and 1 cannot underflow."""


class Selecting(Reducing):
    """A reduction with no identity."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        for axis in normalise_axes(attrs["axis"], x):
            if x[axis] == 0:
                raise ValueError(f"axis {axis} of {list(x)} is empty, so there is nothing to pick")
        return super().infer(shapes, attrs)


def _reduction(
    name: str,
    value: Callable[..., Array],
    error: Callable[..., Array],
    data: Recipes,
    *own_attrs: Attr,
    aliases: tuple[str, ...],
    **rest: Any,
) -> Op:
    """From `value(x, axes)` and `error(precision, y, x, axes)`, where reduced axes have size 1."""

    def reference(x: Array, *, axis: Any, keepdims: bool, **own: Any) -> Array:
        axes = normalise_axes(axis, x.shape)
        y = np.asarray(value(x, axes, **own))
        return y if keepdims else y.squeeze(axes)

    def model(
        precision: Precision, y: Array, x: Array, *, axis: Any, keepdims: bool, **own: Any
    ) -> Array:
        axes = normalise_axes(axis, x.shape)
        kept = y if keepdims else np.expand_dims(y, axes)
        return np.asarray(error(precision, kept, x, axes, **own)).reshape(y.shape)

    inputs, all_attrs = (Input("x", data),), (*_OVER_AXES, *own_attrs)
    return Op(
        name,
        reference,
        model,
        inputs,
        attrs=all_attrs,
        geometry=Reducing(),
        aliases=aliases,
        **rest,
    )


def _sum_error(precision: Precision, y: Array, x: Array, *, axis: Any, keepdims: bool) -> Terms:
    return precision.sum(x, normalise_axes(axis, x.shape))


def _mean(x: Array, axes: Axes) -> Array:
    scale = moments.scale_of(x, axes)
    return np.asarray(moments.mean(x / scale, axes) * scale)


def _mean_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    scale = moments.scale_of(x, axes)
    # The finished sum and the count may each be rounded before the division.
    division = 2 * precision.unit * np.abs(y)
    underflow = moments.length(x, axes) * precision.dtype.working.smallest_normal
    return np.asarray(moments.mean_error(precision, x / scale, axes) * scale + division + underflow)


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


def _logsumexp_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    # The last addition, in natural units or in powers of two.
    return np.asarray(
        logits.weight_errors(precision, x, axes).log_total + 3 * precision.work * np.abs(y)
    )


def _l2_norm(x: Array, axes: Axes) -> Array:
    scale = moments.scale_of(x, axes)
    return np.asarray(np.sqrt(np.square(x / scale).sum(axes, keepdims=True)) * scale)


def _l2_norm_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    count = moments.length(x, axes)
    # The root halves the error of the squares and their sum. A chain of hypots gets no such help.
    rounding = (precision.unit + (count + 4) * precision.work) * y
    underflow = count * precision.tiny
    return np.asarray(rounding + np.fmin(underflow / y, np.sqrt(underflow)))


def _correcting(x: Array, axes: Axes, correction: int) -> Array:
    count = moments.length(x, axes)
    return np.asarray(np.divide(count, max(count - correction, 0)))


def _var(x: Array, axes: Axes, *, correction: int) -> Array:
    scale = moments.scale_of(x, axes)
    biased = moments.mean(np.square(moments.centred(x / scale, axes)), axes)
    return np.asarray(biased * _correcting(x, axes, correction) * scale * scale)


def _var_error(precision: Precision, y: Array, x: Array, axes: Axes, *, correction: int) -> Array:
    scale = moments.scale_of(x, axes)
    x = x / scale
    error = moments.variance_error(precision, moments.centred(x, axes), moments.mean(x, axes), axes)
    biased = np.maximum(error.above, error.below) * scale * scale + precision.tiny
    return np.asarray(biased * _correcting(x, axes, correction) + precision.unit * y)


def _cumsum_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Terms:
    """Each element is a sum of its own."""
    return Terms(
        precision,
        count=np.ones_like(x).cumsum(axis),
        magnitude=np.abs(x).cumsum(axis),
        total=y,
        drift=np.maximum.accumulate(np.abs(y), axis),
        fractional=np.logical_or.accumulate(x != np.rint(x), axis),
        inherited=np.zeros_like(x),
    )


def _one_or_all(value: Any) -> int | None:
    return None if value is None else attrs.integer(value)


_OVER_ALL = Growth(
    values=(
        Feature(
            "all_axes",
            "axis is null, and the index is flat",
            lambda step: step.attrs["axis"] is None,
        ),
    )
)


def _selections(
    name: str, value: Callable[..., Any], place: Callable[..., Any], sign: int
) -> tuple[Op, Op]:
    x = (Input("x", samples.ranked(sign)),)
    aliases = (f"reduce_{name}", f"a{name}")
    index = (Output("y", "int64"),)
    axis = Attr("axis", _one_or_all, -1, {"dim": _one_or_all}, role="axis")
    return (
        Op(name, value, None, x, (Output("y"),), _OVER_AXES, Selecting(), NUMBERS, aliases=aliases),
        Op(
            f"arg{name}",
            place,
            None,
            x,
            index,
            (axis, _KEEPDIMS),
            Selecting(),
            NUMBERS,
            growth=_OVER_ALL,
        ),
    )


sum_ = Op(
    "sum",
    np.sum,
    _sum_error,
    (Input("x", samples.SUMMANDS),),
    attrs=_OVER_AXES,
    geometry=Reducing(additive=True),
    kinds=NUMBERS,
    aliases=("reduce_sum",),
    flops=one_for_each("x"),
    derivative={"x": "spread(dy, x, axis, keepdims)"},
)
mean = _reduction(
    "mean",
    _mean,
    _mean_error,
    samples.SUMMANDS,
    aliases=("reduce_mean",),
    flops=one_for_each("x"),
    derivative={"x": "spread(dy * (y.size / (x.size or 1)), x, axis, keepdims)"},
)
prod = _reduction(
    "prod",
    _prod,
    _prod_error,
    samples.FACTORS,
    aliases=("reduce_prod",),
    kinds=NUMBERS,
    flops=one_for_each("x"),
)
max_, argmax = _selections("max", np.max, np.argmax, 1)
min_, argmin = _selections("min", np.min, np.argmin, -1)
logsumexp = _reduction(
    "logsumexp",
    _logsumexp,
    _logsumexp_error,
    samples.logits(),
    aliases=("reduce_logsumexp",),
    masks=True,
    derivative={"x": "spread(dy, x, axis, keepdims) * exp(x - spread(y, x, axis, keepdims))"},
)
l2_norm = _reduction(
    "l2_norm", _l2_norm, _l2_norm_error, samples.squared(), aliases=("reduce_l2", "vector_norm")
)


def _has_enough_values(step: Step, data: str) -> bool:
    """With fewer than the correction, libraries give NaN, an infinity or -0."""
    shape = step.inputs["x"].shape
    count = math.prod(shape[axis] for axis in normalise_axes(step.attrs["axis"], shape))
    return bool(count >= step.attrs["correction"])


var = _reduction(
    "var",
    _var,
    _var_error,
    samples.squared(),
    Attr("correction", attrs.count, 1, {"ddof": attrs.count}, (0, 1, 2)),
    aliases=("variance", "reduce_variance"),
    is_worth_drawing=_has_enough_values,
)
cumsum = Op(
    "cumsum",
    np.cumsum,
    _cumsum_error,
    (Input("x", samples.SUMMANDS),),
    attrs=(_ONE_AXIS,),
    geometry=Rowwise(),
    kinds=NUMBERS,
    aliases=("cumulative_sum",),
    flops=one_for_each("x"),
)
