"""Norms, the variance and the standard deviation."""

import math
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.reduction import moments
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.moments import Axes
from optest.ops.catalogue.reduction.reducing import AT_EACH_ELEMENT, Selecting, reduction
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Merge, Reducing, Shapes, Whole, normalise_axes


def length_of(x: Array, axes: Axes) -> Array:
    """The Euclidean norm."""
    scale = moments.scale_of(x, axes)
    return np.asarray(np.sqrt(np.square(x / scale).sum(axes, keepdims=True)) * scale)


def _lost_under_root(y: Array, lost: Any) -> Array:
    return np.asarray(np.fmin(lost / y, np.sqrt(lost)))


def length_error(
    precision: Precision, y: Array, x: Array, axes: Axes, whole: Whole | None = None
) -> Array:
    count = moments.length(x, axes)
    # The root halves the error of the squares and their sum. A chain of hypots gets no such help.
    rounding = (precision.unit + ((whole.count if whole else count) + 4) * precision.work) * y
    return np.asarray(rounding + _lost_under_root(y, count * precision.tiny))


l2_norm = reduction(
    "l2_norm",
    length_of,
    length_error,
    samples.squared(),
    geometry=Reducing(merge=np.hypot),
    aliases=("reduce_l2", "vector_norm"),
    derivative={**AT_EACH_ELEMENT, "x": "up * where(x == 0, 0, x / result)"},
)


def _order(value: Any) -> float:
    return float(value) if value in (math.inf, -math.inf) else attrs.real(value)


class _Measuring(Reducing):
    """Of nothing, only a finite order that is not negative has a norm."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        rule = Reducing() if 0 <= attrs["p"] < math.inf else Selecting()
        return rule.infer(shapes, attrs)

    def merge_for(self, attrs: Attrs) -> Merge | None:
        def merge(one: Array, other: Array) -> Array:
            return np.asarray(_p_norm(np.stack([one, other]), (0,), p=attrs["p"])[0])

        return merge if attrs["p"] >= 1 else None


def _p_norm(x: Array, axes: Axes, *, p: float) -> Array:
    sizes = np.abs(x)
    if p == 0:
        return np.asarray((x != 0).sum(axes, float, keepdims=True))
    peak = sizes.max(axes, keepdims=True, initial=0) if p > 0 else sizes.min(axes, keepdims=True)
    if math.isinf(p):
        return np.asarray(peak)
    scale = np.where(np.isfinite(peak) & (peak > 0), peak, 1)
    return np.asarray(((sizes / scale) ** p).sum(axes, keepdims=True) ** (1 / p) * scale)


def _p_norm_error(
    precision: Precision, y: Array, x: Array, axes: Axes, *, p: float, whole: Whole | None = None
) -> Array:
    if p == 0 or math.isinf(p):
        return np.zeros_like(y)
    count = whole.count if whole else moments.length(x, axes)
    # The powers and their sum, whose error the root divides by p.
    of_sum = (2 * precision.unit + (count + 8) * precision.work) / abs(p)
    # A power is exp2(p·log2|x|), and 1/p may be rounded: both grow with the logarithm.
    logarithm = np.abs(np.log(np.where(y > 0, y, 1))) + math.log(count + 1) / abs(p)
    of_exponents = (precision.unit + 6 * precision.work) * logarithm * (p not in (1, 2))
    rounding = np.expm1(of_sum + of_exponents + precision.unit + 4 * precision.work) * y
    lost = np.float64(moments.length(x, axes) * precision.tiny)
    underflow = np.fmin(y * lost / y**p / min(abs(p), 1), lost ** (1 / p) if p > 1 else y)
    return np.asarray(rounding + underflow)


p_norm = reduction(
    "p_norm",
    _p_norm,
    _p_norm_error,
    samples.squared(),
    Attr("p", _order, 2.0, {"ord": _order}, (1, math.inf, 1.5, 0, -math.inf), typical=3),
    geometry=_Measuring(),
    aliases=("lp_norm",),
    derivative={
        **AT_EACH_ELEMENT,
        "peaks": "max_grad(abs(x) if p > 0 else -abs(x), dy, axis=axis, keepdims=keepdims)"
        " if p in (inf, -inf) else null",
        "x": "up * 0 if p == 0 else sign(x) * (up if p == 1 else peaks if p in (inf, -inf)"
        " else up * where(x == 0, 0, (abs(x) / result) ** (p - 1)))",
    },
)


def _correcting(x: Array, axes: Axes, correction: int) -> Array:
    count = moments.length(x, axes)
    return np.asarray(np.divide(count, max(count - correction, 0)))


def variance(x: Array, axes: Axes, *, correction: int) -> Array:
    scale = moments.scale_of(x, axes)
    biased = moments.mean(np.square(moments.centred(x / scale, axes)), axes)
    return np.asarray(biased * _correcting(x, axes, correction) * scale * scale)


def variance_error(
    precision: Precision, y: Array, x: Array, axes: Axes, *, correction: int
) -> Array:
    scale = moments.scale_of(x, axes)
    x = x / scale
    error = moments.variance_error(precision, moments.centred(x, axes), moments.mean(x, axes), axes)
    biased = np.maximum(error.above, error.below) * scale * scale + precision.tiny
    return np.asarray(biased * _correcting(x, axes, correction) + precision.unit * y)


def _std(x: Array, axes: Axes, *, correction: int) -> Array:
    scale = moments.scale_of(x, axes)
    return np.asarray(np.sqrt(variance(x / scale, axes, correction=correction)) * scale)


def _std_error(precision: Precision, y: Array, x: Array, axes: Axes, *, correction: int) -> Array:
    scale, correcting = moments.scale_of(x, axes), _correcting(x, axes, correction)
    x, root = x / scale, y / scale
    error = moments.variance_error(precision, moments.centred(x, axes), moments.mean(x, axes), axes)
    above = error.above * correcting / (np.sqrt(root * root + error.above * correcting) + root)
    moved = np.fmax(above, _lost_under_root(root, error.below * correcting)) * scale
    underflow = _lost_under_root(y, 2 * precision.tiny * correcting)
    return np.asarray(moved + underflow + (2 * precision.unit + 4 * precision.work) * y)


def _has_enough_values(step: Step, data: str) -> bool:
    """With fewer than the correction, libraries give NaN, an infinity or -0."""
    shape = step.inputs["x"].shape
    count = math.prod(shape[axis] for axis in normalise_axes(step.attrs["axis"], shape))
    return bool(count >= step.attrs["correction"])


_CORRECTION = Attr("correction", attrs.count, 1, {"ddof": attrs.count}, (0, 1, 2))
_ABOUT_THE_MEAN = {
    "count": "x.size // (y.size or 1)",
    "share": "mean_grad(x, dy, axis=axis, keepdims=keepdims)"
    " * (count / (count - correction) if count > correction else inf)",
    "deviation": "x - mean(x, axis=axis, keepdims=true)",
}
var = reduction(
    "var",
    variance,
    variance_error,
    samples.squared(),
    _CORRECTION,
    aliases=("variance", "reduce_variance"),
    is_worth_drawing=_has_enough_values,
    derivative={**_ABOUT_THE_MEAN, "x": "2 * share * deviation"},
)
std = reduction(
    "std",
    _std,
    _std_error,
    samples.squared(),
    _CORRECTION,
    aliases=("standard_deviation",),
    is_worth_drawing=_has_enough_values,
    derivative={
        **AT_EACH_ELEMENT,
        **_ABOUT_THE_MEAN,
        "x": "share * where(result == 0, 0, deviation / result)",
    },
)
