"""Running sums, products and peaks along an axis."""

from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.reduction import logits
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.selections import PICKED, points_at
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.flops import one_for_each
from optest.ops.core.geometry import Rowwise, Shapes, Split
from optest.ops.core.record import NUMBERS, Input, Op

_ALONG = (attrs.axis_attr(-1),)
_EXP_RANGE = 100
"""How far below a row's peak a kernel that shifts the whole row by it can still be right."""


def _from_the_end(scan: str, terms: str) -> str:
    return f"flip({scan}(flip({terms}, axis=axis), axis=axis), axis=axis)"


def _places(x: Array, axis: int) -> Array:
    return np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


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


cumsum = Op(
    "cumsum",
    np.cumsum,
    _cumsum_error,
    (Input("x", samples.SUMMANDS),),
    attrs=_ALONG,
    geometry=Rowwise(),
    kinds=NUMBERS,
    aliases=("cumulative_sum",),
    flops=one_for_each("x"),
    derivative={"x": _from_the_end("cumsum", "dy")},
)


def _cumprod_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Array:
    sizes, count = np.abs(y), _places(x, axis) + 1
    # Later factors scale what an earlier product lost by underflow.
    smallest = precision.dtype.working.smallest_normal
    lost = np.fmin(smallest * count / np.minimum.accumulate(sizes, axis), 1)
    return np.asarray(sizes * (count * precision.work + lost))


cumprod = Op(
    "cumprod",
    np.cumprod,
    _cumprod_error,
    (Input("x", samples.FACTORS),),
    attrs=_ALONG,
    geometry=Rowwise(),
    kinds=NUMBERS,
    aliases=("cumulative_prod",),
    flops=one_for_each("x"),
    derivative={
        "zero": "where(x == 0, 1, 0)",
        "is_first_zero": "where(x == 0, cumsum(zero, axis=axis), 2) < 1.5",
        "past_it": "dy * cumprod(where(is_first_zero, 1, x), axis=axis)",
        "x": f"where(is_first_zero, {_from_the_end('cumsum', 'past_it')},"
        f" {_from_the_end('cumsum', 'dy * y')} / (x + zero))",
    },
)


class _WithIndices(Rowwise):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return super().infer(shapes, attrs) * 2

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = Rowwise().split(shapes, attrs)
        return split and replace(split, outputs=split.outputs * 2)


_EQUAL_PEAKS = Convention("the index among equal peaks", ("last", "first"))


def _cummax(x: Array, *, axis: int, follow: Choices) -> tuple[Array, Array]:
    values, places = np.maximum.accumulate(x, axis), _places(x, axis)
    reaches = (x == values) | (x != x)
    last = np.maximum.accumulate(np.where(reaches, places, 0), axis)
    passes = reaches & (values != np.roll(values, 1, axis))
    first = np.maximum.accumulate(np.where(passes, places, 0), axis)
    return values, follow.patch(_EQUAL_PEAKS, first != last, last, first=first)


def _any_peak_so_far(
    actual: Any, expected: Any, slack: Any, x: Array, *, axis: int
) -> dict[str, Array]:
    if (indices := actual[1]) is None or not x.size:
        return {}
    is_peak = points_at(x, indices, expected[0], slack[0], axis)
    return {"indices": is_peak & (indices <= _places(x, axis))}


_PEAKS = samples.ranked(1)
cummax = Op(
    "cummax",
    _cummax,
    None,
    (Input("x", {**_PEAKS, "rising": samples.with_integers(samples.RISING, _PEAKS["edge"])}),),
    PICKED,
    _ALONG,
    _WithIndices(),
    NUMBERS,
    conventions=(_EQUAL_PEAKS,),
    accepts=_any_peak_so_far,
    aliases=("cumulative_max",),
    derivative={"x": "scatter_add(spread(0, x, null, false), indices, dvalues, axis=axis)"},
)


def _logcumsumexp(x: Array, *, axis: int) -> Array:
    return np.logaddexp.accumulate(x, axis)


def _logcumsumexp_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Array:
    """A scan of logaddexp rounds at the size of y in each step, and later terms dilute that."""
    size = np.where(np.isfinite(y), np.abs(y), 0)
    carried = np.exp(np.logaddexp.accumulate(y + np.log(2 * size + 8), axis) - y)
    below = np.fmin(np.fmax.reduce(x, axis, keepdims=True, initial=-np.inf) - y, _EXP_RANGE)
    reach = np.maximum(below, 0) + np.log(_places(x, axis) + 1)
    of_terms = logits.exp_error(precision, reach) + precision.unit * (3 + 2 * reach)
    return np.asarray(precision.work * (carried + 2 * size) + of_terms)


def _masked_after_the_first(block: rows.Rows) -> Array:
    """Where all so far is masked, the gradient has no value."""
    return np.where((block.column > 0) & (2 * block.column < block.length), -np.inf, block.noise)


logcumsumexp = Op(
    "logcumsumexp",
    _logcumsumexp,
    _logcumsumexp_error,
    (Input("x", samples.logits() | {"masked": rows.by_row((_masked_after_the_first,))}),),
    attrs=_ALONG,
    geometry=Rowwise(),
    aliases=("cumulative_logsumexp", "cumlogsumexp"),
    masks=True,
    # The sums are taken as logarithms, so each sign of dy needs its own.
    derivative={
        "gains": _from_the_end("logcumsumexp", "log(relu(dy)) - y"),
        "losses": _from_the_end("logcumsumexp", "log(relu(-dy)) - y"),
        "x": "exp(x + gains) - exp(x + losses)",
    },
)
