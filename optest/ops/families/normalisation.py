"""Ops that rescale each row by a statistic of that row, and their gradients."""

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops import attrs
from optest.ops import row_samples as rows
from optest.ops.attrs import Attr
from optest.ops.bounds import Precision
from optest.ops.conventions import Choices, Convention
from optest.ops.geometry import Rowwise, normalise_axes
from optest.ops.record import Input, Op, gradient_of
from optest.ops.samples import Site, ordinary

MASKED_ROW = Convention("a row that is all -inf", ("masked_nan", "masked_zero"))
LOGITS = {
    "random": lambda draw, site: ordinary(draw, site, 2),
    "edge": rows.by_row(
        (
            rows.offset(1000),
            rows.offset(-1000),
            rows.spike(-1, 12),
            rows.constant,
            lambda block: 30 * block.noise,
            rows.spike(0, 800),
            rows.ramp,
            rows.spike(-1, 800),
        )
    ),
    "nonfinite": rows.by_row(rows.NONFINITE_ROWS[1:] + rows.NONFINITE_ROWS[:1]),
    "extreme": rows.by_row(rows.EXTREME_ROWS),
}


def _peak(x: Array, axis: int) -> Array:
    peak: Array = x.max(axis, keepdims=True, initial=-np.inf)
    return peak


def _softmax(x: Array, *, axis: int, follow: Choices) -> Array:
    peak = _peak(x, axis)
    weights = np.exp(x - peak)
    y = weights / weights.sum(axis, keepdims=True)
    return follow.patch(MASKED_ROW, (peak == -np.inf) & (x.size > 0), y, masked_zero=0)


def _softmax_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Array:
    peak, length = _peak(x, axis), x.shape[axis]
    # An error in the exponent is a relative error of the weight. Forms that scale x by log2(e)
    # first, or subtract the logsumexp, round at the size of x and not of x − max.
    distance = np.where(y > 0, peak - x, 0)
    size = np.minimum(np.abs(peak), 2.0**14) + np.log(length + 1)
    weight = precision.unit * (distance + 1) + precision.work * (2 * distance + 2 * size + 8)
    # The denominator may be a running sum, rescaled at each step.
    total = (y * weight).sum(axis, keepdims=True) + length * (2 * precision.work + precision.tiny)
    error: Array = y * (weight + total + 3 * precision.unit)
    return error


def _softmax_grad(y: Array, dy: Array, *, axis: int) -> Array:
    dx: Array = y * (dy - (y * dy).sum(axis, keepdims=True))
    return dx


def _softmax_grad_error(
    precision: Precision, dx: Array, y: Array, dy: Array, *, axis: int
) -> Array:
    dot = precision.sum(y * dy, normalise_axes(axis, y.shape), roundings=1)
    rounding = 3 * precision.unit * (np.abs(dy) + np.abs(dot.total))
    error: Array = np.abs(y) * (dot.bound() + rounding)
    return error


def _probabilities(draw: Draw, site: Site) -> Array:
    """Positive, with rows that sum to about 1."""
    share = draw.uniform()
    return np.asarray(3 * share * share / site.shape[site.attrs["axis"]])


_AXIS = Attr("axis", attrs.integer, -1)
softmax = Op(
    "softmax",
    _softmax,
    _softmax_error,
    (Input("x", LOGITS),),
    attrs=(_AXIS,),
    geometry=Rowwise(),
    conventions=(MASKED_ROW,),
)
_PROBABILITIES = {
    "random": _probabilities,
    "edge": rows.by_row(
        (
            lambda block: np.where(block.column == block.length - 1, 0.75, 0.25 / block.length),
            lambda block: np.full_like(block.noise, 1 / block.length),
            lambda block: (block.column == 0) * 1.0,
            lambda block: np.abs(block.noise) / block.length,
        )
    ),
}
softmax_grad = gradient_of(
    softmax, "y dy", _softmax_grad, _softmax_grad_error, data={"y": _PROBABILITIES}
)
