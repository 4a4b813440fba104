"""im2col, which lays each window of an image out as a column, and its gradient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.linear.pools import Pooling, kernel_attr, slides_of
from optest.ops.catalogue.linear.windows import NAMED_PADDING, SIDE_PADDING, places_of, size_attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Shapes, Split
from optest.ops.core.record import ANY_KIND, Growth, Input, Op, gradient_of
from optest.ops.core.templates import IMAGE, SOME_ROWS, Template


class Unfolding(Pooling):
    """The output is (batch, channels · window, places)."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        windows.check_image(x := shapes["x"], self.rank)
        slides = slides_of(x, attrs)
        taps = math.prod(slide.kernel for slide in slides)
        return ((x[0], x[1] * taps, math.prod(places_of(slides))),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return Split(shapes["x"][:1], {"x": (0, None, None, None)}, ((0, None, None),))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        usual = Template("B,C,H,W", kinds={"C": SOME_ROWS, "H": IMAGE, "W": IMAGE})
        return [usual, *windows.with_other_paddings(usual, self.rank)]


def _by_tap(x: Shape, window: Attrs) -> Shape:
    slides = slides_of(x, window)
    return (*x[:2], *(slide.kernel for slide in slides), *places_of(slides))


def _unfold(x: Array, **window: Any) -> Array:
    columns = np.zeros(_by_tap(x.shape, window), x.dtype)
    for tap, outputs, inputs in windows.taps_of(slides_of(x.shape, window)):
        columns[(*tap, *outputs[1:])] = x[inputs]
    return columns.reshape(len(x), math.prod(columns.shape[1:4]), math.prod(columns.shape[4:]))


def _fold(x: Array, dy: Array, **window: Any) -> Array:
    dx, columns = np.zeros(x.shape), dy.reshape(_by_tap(x.shape, window))
    for tap, outputs, inputs in windows.taps_of(slides_of(x.shape, window)):
        dx[inputs] += columns[(*tap, *outputs[1:])]
    return dx


def _fold_error(precision: Precision, dx: Array, x: Array, dy: Array, **window: Any) -> Terms:
    count, magnitude, fractions = (
        _fold(x, each, **window) for each in (np.ones_like(dy), np.abs(dy), dy != np.rint(dy))
    )
    return Terms(precision, count, magnitude, dx, np.abs(dx), fractions > 0, np.zeros_like(dx))


_GROWTH = Growth(values=(SIDE_PADDING, NAMED_PADDING))
im2col = Op(
    "im2col",
    _unfold,
    None,
    (Input("x"),),
    attrs=(
        *(kernel_attr(2), size_attr("stride", 2)),
        *(windows.padding_attr(2), size_attr("dilation", 2)),
    ),
    geometry=Unfolding(2),
    kinds=ANY_KIND,
    growth=_GROWTH,
    carry=lambda errors, inputs, **window: _unfold(errors[0], **window),
)
im2col_grad = gradient_of(im2col, "x dy", _fold, _fold_error, growth=_GROWTH)
