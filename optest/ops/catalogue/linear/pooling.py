"""The maximum and the mean of each window of an image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.sums import scaled_sum
from optest.ops.catalogue.linear.windows import MARGINS, SIZES, Slide, check_image, pair, sizes
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr, SameAs
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Geometry, Shapes, Split
from optest.ops.core.recipes import NONFINITE, Recipe, Recipes, ordinary, pointwise, sprinkled
from optest.ops.core.record import NUMBERS, Input, Op
from optest.ops.core.templates import IMAGE, Template, templates


def _slides(x: Shape, window: Attrs) -> list[Slide]:
    settings = (pair(window[name]) for name in ("kernel", "stride", "padding"))
    return [
        Slide(size, kernel, stride, padding, ceil_mode=window["ceil_mode"])
        for size, kernel, stride, padding in zip(x[2:], *settings, strict=True)
    ]


class Pooling(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        check_image(x)
        slides = _slides(x, attrs)
        for slide in slides:
            if 2 * slide.padding > slide.kernel:
                raise ValueError(f"padding {slide.padding} is over half of kernel {slide.kernel}")
        return ((*x[:2], *(slide.places for slide in slides)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        planes = (0, 1, None, None)
        return Split(shapes["x"][:2], {"x": planes}, (planes,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        height, width = pair(attrs["kernel"])
        shapes = [(1, 1, height, width), (2, 3, height + 1, width + 4), (2, 4, 8, 8)]
        return [*shapes, (3, 17, 7, 10), (1, 2, 35, 131), (0, 3, height + 2, width + 3)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,H,W", H=IMAGE, W=IMAGE)


def _pooled(x: Array, combine: np.ufunc, start: Any, window: Attrs) -> Array:
    """Down the columns, then along the rows. Padding takes no part."""
    for slide in _slides(x.shape, window):
        y = np.full((*x.shape[:2], slide.places, x.shape[3]), start, x.dtype)
        for _, outputs, inputs in slide.taps():
            y[:, :, outputs] = combine(y[:, :, outputs], x[:, :, inputs])
        x = y.mT
    return x


def _max_pool2d(x: Array, **window: Any) -> Array:
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    return _pooled(x, np.maximum, lowest, window)


def _divisors(x: Array, *, count_include_pad: bool, **window: Any) -> Array:
    counts = []
    for slide in _slides(x.shape, window):
        # What ceil_mode lets hang over the padding is never counted.
        margin = slide.padding * count_include_pad
        starts = np.arange(slide.places) * slide.stride - slide.padding
        counts.append(np.minimum(starts + slide.kernel, slide.size + margin) - starts.clip(-margin))
    return np.asarray(np.outer(*counts))


def _avg_pool2d(x: Array, *, count_include_pad: bool, **window: Any) -> Array:
    divisors = _divisors(x, count_include_pad=count_include_pad, **window)
    y: Array = _pooled(x, np.add, 0, window) / divisors
    if not np.isfinite(y).all():  # perhaps only the sum is too large
        scaled = _pooled(x / 2.0**64, np.add, 0, window) / divisors
        return np.where(np.isfinite(y), y, scaled * 2.0**64)
    return y


def _avg_pool2d_error(precision: Precision, y: Array, x: Array, **window: Any) -> Terms:
    # The divisor's reciprocal, and the product with it of the sum or of each term. A pool that
    # takes one axis after the other does both twice.
    count = math.prod(pair(window["kernel"]))
    terms = scaled_sum(precision, y, _avg_pool2d(np.abs(x), **window), count, 4 * precision.unit)
    if not precision.independent:
        return terms
    squares = _avg_pool2d(x * x, **window) / _divisors(x, **window)
    return terms.plus(0, precision.cancelling(terms.magnitude, squares, 4))


def _by_plane(*patterns: rows.Pattern) -> Recipe:
    return rows.by_row(patterns, lambda site: (2, 3))


def _scattered(*specials: float, share: float) -> rows.Pattern:
    return lambda plane: sprinkled(plane.draw, plane.noise, plane.draw.pick(specials), share)


_NONFINITE = _by_plane(
    _scattered(*NONFINITE, share=0.15), _scattered(-np.inf, share=0.9), *rows.NONFINITE_ROWS
)
_CANDIDATES: Recipes = {
    **pointwise(),
    "edge": _by_plane(
        # Below zero, where padding with zeros or a maximum that starts at 0 wins.
        rows.offset(-10),
        lambda plane: -plane.site.large * (1 - plane.draw.uniform() / 2),
        rows.many_magnitudes,
        rows.ramp,
        rows.constant,
    ),
    "nonfinite": _NONFINITE,
}
_SUMMANDS: Recipes = {
    "random": ordinary,
    "edge": _by_plane(
        rows.offset(100),
        # The mean fits a narrow dtype, and the sum does not.
        lambda plane: plane.site.large * (1 - plane.draw.uniform() / 2),
        rows.whole_numbers(balanced=True),
        rows.many_magnitudes,
        rows.constant,
    ),
    "nonfinite": _NONFINITE,
    "extreme": _by_plane(*rows.EXTREME_ROWS),
}


def _stride(value: Any) -> Any:
    return SameAs("kernel") if value is None else sizes(1)(value)


_WINDOW = (
    Attr("kernel", sizes(1), spellings={"kernel_size": sizes(1)}, examples=(*SIZES, 5), typical=3),
    Attr("stride", _stride, SameAs("kernel"), {"strides": _stride}, SIZES),
    Attr("padding", sizes(0), 0, examples=MARGINS),
    Attr("ceil_mode", attrs.flag, False),
)
max_pool2d = Op(
    "max_pool2d",
    _max_pool2d,
    None,
    (Input("x", _CANDIDATES),),
    attrs=_WINDOW,
    geometry=Pooling(),
    kinds=NUMBERS,
    aliases=("max_pool",),
)
avg_pool2d = Op(
    "avg_pool2d",
    _avg_pool2d,
    _avg_pool2d_error,
    (Input("x", _SUMMANDS),),
    attrs=(*_WINDOW, Attr("count_include_pad", attrs.flag, True)),
    geometry=Pooling(),
    aliases=("avg_pool", "average_pool"),
)
