"""The mean of each window of an image, and its gradient."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.pools import SUMMANDS, Pooling, pooled, slides_of, window_attrs
from optest.ops.catalogue.linear.sums import scaled_sum
from optest.ops.catalogue.linear.windows import NAMED_PADDING, SIDE_PADDING, Slide
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.record import Growth, Input, Op, gradient_of


def _divisors(x: Shape, window: Attrs) -> Array:
    counts = []
    for slide in slides_of(x, window):
        # What ceil_mode lets hang over the padding is never counted.
        low, high = 0, slide.size
        if window["count_include_pad"]:
            low, high = -slide.padding, slide.padded - slide.padding
        starts = np.arange(slide.places) * slide.stride - slide.padding
        counts.append(np.minimum(starts + slide.kernel, high) - starts.clip(low))
    return np.asarray(reduce(np.multiply.outer, counts))


def _average(x: Array, **window: Any) -> Array:
    divisors, slides = _divisors(x.shape, window), slides_of(x.shape, window)
    y: Array = pooled(x, np.add, 0, slides) / divisors
    if not np.isfinite(y).all():  # perhaps only the sum is too large
        scaled = pooled(x / 2.0**64, np.add, 0, slides) / divisors
        return np.where(np.isfinite(y), y, scaled * 2.0**64)
    return y


def _handed_back(y: Array, slides: Sequence[Slide]) -> Array:
    """For each pixel, the sum over the windows that hold it."""
    for slide in slides:
        x = np.zeros((*y.shape[:2], slide.size, *y.shape[3:]))
        for _, outputs, inputs in slide.taps():
            x[:, :, inputs] += y[:, :, outputs]
        y = np.moveaxis(x, 2, -1)
    return y


def _average_back(x: Array, dy: Array, **window: Any) -> Array:
    return _handed_back(dy / _divisors(x.shape, window), slides_of(x.shape, window))


def _error(
    precision: Precision, y: Array, magnitude: Array, squares: Callable[[], Array], count: int
) -> Terms:
    # The divisor's reciprocal, and the product with it of the sum or of each term. A pool that
    # takes one axis after the other does both for each.
    roundings = 2 * max(y.ndim - 2, 2)
    terms = scaled_sum(precision, y, magnitude, count, roundings * precision.unit)
    if not precision.independent:
        return terms
    return terms.plus(0, precision.cancelling(magnitude, squares(), roundings))


def _average_error(precision: Precision, y: Array, x: Array, **window: Any) -> Terms:
    def squares() -> Array:
        return np.asarray(_average(x * x, **window) / _divisors(x.shape, window))

    count = math.prod(slide.kernel for slide in slides_of(x.shape, window))
    return _error(precision, y, _average(np.abs(x), **window), squares, count)


def _average_back_error(
    precision: Precision, dx: Array, x: Array, dy: Array, **window: Any
) -> Terms:
    slides, shares = slides_of(x.shape, window), np.abs(dy) / _divisors(x.shape, window)
    count = math.prod(-(-slide.kernel // slide.stride) for slide in slides)
    squares = partial(_handed_back, shares * shares, slides)
    return _error(precision, dx, _handed_back(shares, slides), squares, count)


def _records(rank: int, *aliases: str) -> tuple[Op, Op]:
    growth = Growth(values=(SIDE_PADDING, NAMED_PADDING))
    forward = Op(
        f"avg_pool{rank}d",
        _average,
        _average_error,
        (Input("x", SUMMANDS),),
        attrs=(*window_attrs(rank), Attr("count_include_pad", attrs.flag, True)),
        geometry=Pooling(rank),
        aliases=aliases,
        growth=growth,
    )
    return forward, gradient_of(forward, "x dy", _average_back, _average_back_error, growth=growth)


avg_pool1d, avg_pool1d_grad = _records(1)
avg_pool2d, avg_pool2d_grad = _records(2, "avg_pool", "average_pool")
avg_pool3d, avg_pool3d_grad = _records(3)
