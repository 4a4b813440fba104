"""Two-dimensional convolution (a correlation, as in every framework) and its gradient."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear.sums import BIAS, factor, with_bias
from optest.ops.catalogue.linear.windows import (
    MARGINS,
    SIZES,
    Slide,
    check_image,
    pair,
    sizes,
    spoilt_pixels,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.flops import products
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import Site
from optest.ops.core.record import Growth, Input, Op, gradient_of
from optest.ops.core.templates import IMAGE, WIDTH, WINDOW, Template
from optest.ops.reference.composition import composed

PADDING_TIMES_NONFINITE = Convention(
    "padding times an infinity or NaN", ("padding_multiplied", "padding_skipped")
)
_Index = tuple[Any, ...]


@dataclass(frozen=True)
class _Filter:
    """The three bilinear maps of a convolution. Each adds up a matrix product for each tap."""

    x: Shape
    weight: Shape
    attrs: Attrs

    @property
    def slides(self) -> list[Slide]:
        settings = (pair(self.attrs[name]) for name in ("stride", "padding", "dilation"))
        return [Slide(*each) for each in zip(self.x[2:], self.weight[2:], *settings, strict=True)]

    @property
    def y(self) -> Shape:
        return (self.x[0], self.weight[0], *(slide.places for slide in self.slides))

    def _taps(self) -> Iterator[tuple[_Index, _Index, _Index]]:
        """Indices into weight, y and x."""
        for down, across in itertools.product(*(slide.taps() for slide in self.slides)):
            tap, outputs, inputs = ((..., *both) for both in zip(down, across, strict=True))
            yield tap, outputs, inputs

    def _pixels(self, images: Array) -> Array:
        """As (batch, group, channel, pixel)."""
        batch, channels, height, width = images.shape
        groups = self.attrs["groups"]
        return images.reshape(batch, groups, channels // groups, height * width)

    def _matrices(self, tap: Array) -> Array:
        """As (group, output channel, input channel)."""
        groups = self.attrs["groups"]
        return np.ascontiguousarray(tap).reshape(groups, len(tap) // groups, tap.shape[1])

    def to_y(self, x: Array, weight: Array) -> Array:
        y = np.zeros(self.y)
        for tap, outputs, inputs in self._taps():
            part = self._matrices(weight[tap]) @ self._pixels(x[inputs])
            y[outputs] += part.reshape(y[outputs].shape)
        return y

    def to_x(self, dy: Array, weight: Array) -> Array:
        dx = np.zeros(self.x)
        for tap, outputs, inputs in self._taps():
            part = self._matrices(weight[tap]).mT @ self._pixels(dy[outputs])
            dx[inputs] += part.reshape(dx[inputs].shape)
        return dx

    def to_weight(self, dy: Array, x: Array) -> Array:
        dweight = np.zeros(self.weight)
        for tap, outputs, inputs in self._taps():
            parts = self._pixels(dy[outputs]) @ self._pixels(x[inputs]).mT
            dweight[tap] = parts.sum(0).reshape(self.weight[:2])
        return dweight


class Convolution(Geometry):
    """`x` is NCHW, and `weight` is (outputs, channels / groups, height, width)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        check_image(main)
        groups = attrs["groups"]
        room = zip(main[2:], pair(attrs["padding"]), pair(attrs["dilation"]), strict=True)
        height, width = ((size + 2 * padding - 1) // apart + 1 for size, padding, apart in room)
        rest = (main[1] // groups, min(3, height), min(2, width))
        known = given.get("weight") or given.get("bias")
        filters = known[0] if known else groups * unlike(4, (*main, *rest, groups))
        return {"weight": (filters, *rest), "bias": (filters,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, weight, groups = shapes["x"], shapes["weight"], attrs["groups"]
        check_image(x)
        if x[1] % groups:
            raise ValueError(f"the {x[1]} channels of x do not divide into {groups} groups")
        if len(weight) != 4 or weight[1] != x[1] // groups or 0 in weight[2:]:
            wanted = f"[outputs, {x[1] // groups}, height, width]"
            raise ValueError(f"weight must be {wanted}, but is {list(weight)}")
        if weight[0] % groups:
            raise ValueError(f"the {weight[0]} filters do not divide into {groups} groups")
        if (bias := shapes.get("bias", weight[:1])) != weight[:1]:
            raise ValueError(f"bias must be [{weight[0]}], but is {list(bias)}")
        return (_Filter(x, weight, attrs).y,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        images = (0, None, None, None)
        maps = {"x": images, "weight": (None,) * 4, "bias": (None,)}
        return Split(shapes["x"][:1], maps, (images,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        # Batch, channels and filters in a group, image, window.
        cases = [(1, 1, 1, (1, 1), (1, 1)), (2, 3, 5, (9, 11), (3, 3)), (2, 4, 4, (8, 8), (3, 3))]
        cases += [(3, 17, 33, (5, 7), (1, 1)), (2, 1, 2, (10, 13), (2, 5))]
        cases += [(1, 3, 4, (5, 4), (5, 4)), (1, 2, 3, (35, 67), (3, 2))]
        cases += [(1, 131, 2, (6, 7), (3, 3)), (0, 3, 5, (6, 7), (3, 3))]
        groups = attrs["groups"]
        return [
            {"x": (n, groups * c, *image), "weight": (groups * filters, c, *window)}
            for n, c, filters, image, window in cases
        ]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        kinds = {"F": WIDTH, "H": IMAGE, "W": IMAGE, "R": WINDOW, "S": WINDOW}
        any_window = Template("x=B,groups*C,H,W weight=groups*F,C,R,S", kinds=kinds)
        depthwise = Template("x=B,32,H,W weight=32*G,1,R,S", {"groups": 32}, kinds)
        return [any_window, replace(any_window, same={"W": "H", "S": "R"}), depthwise]


def _conv2d(
    x: Array, weight: Array, *, follow: Choices, bias: Array | None = None, **window: Any
) -> Array:
    maps = _Filter(x.shape, weight.shape, window)
    y = maps.to_y(x, weight) if bias is None else maps.to_y(x, weight) + bias[:, None, None]
    if (spoilt := ~np.isfinite(weight) * 1.0).any():
        in_padding = maps.to_y(np.ones(x.shape), spoilt) < spoilt.sum((1, 2, 3))[:, None, None]
        return _with_padding(y, in_padding, follow)
    return y


def _conv2d_grad(
    x: Array, weight: Array, dy: Array, *, follow: Choices, **window: Any
) -> tuple[Array, Array]:
    maps = _Filter(x.shape, weight.shape, window)
    dweight = maps.to_weight(dy, x)
    if (spoilt := ~np.isfinite(dy) * 1.0).any():
        total = spoilt.sum((0, 2, 3))[:, None, None, None]
        dweight = _with_padding(dweight, maps.to_weight(spoilt, np.ones(x.shape)) < total, follow)
    return maps.to_x(dy, weight), dweight


def _with_padding(skipped: Array, in_padding: Array, follow: Choices) -> Array:
    multiplied = np.where(in_padding, np.nan, skipped)
    return follow.patch(PADDING_TIMES_NONFINITE, in_padding, multiplied, padding_skipped=skipped)


def _conv2d_error(
    precision: Precision,
    y: Array,
    x: Array,
    weight: Array,
    bias: Array | None = None,
    **window: Any,
) -> Terms:
    maps, depth = _Filter(x.shape, weight.shape, window), math.prod(weight.shape[1:])
    if bias is None:
        return precision.contraction(maps.to_y, x, weight, y, depth)
    product = y - bias[:, None, None]
    return with_bias(
        precision.contraction(maps.to_y, x, weight, product, depth), bias[:, None, None]
    )


def _conv2d_grad_error(
    precision: Precision,
    gradients: tuple[Array, Array],
    x: Array,
    weight: Array,
    dy: Array,
    **window: Any,
) -> tuple[Terms, Terms]:
    maps, (dx, dweight) = _Filter(x.shape, weight.shape, window), gradients
    per_pixel = len(weight) // window["groups"] * math.prod(weight.shape[2:])
    per_tap = len(dy) * math.prod(dy.shape[2:])
    return (
        precision.contraction(maps.to_x, dy, weight, dx, per_pixel),
        precision.contraction(maps.to_weight, dy, x, dweight, per_tap),
    )


def _past_the_first(site: Site) -> tuple[int, ...]:
    return tuple(range(1, len(site.shape)))


def _filter_size(step: Step) -> int:
    return math.prod(step.inputs["weight"].shape[1:])


conv2d = Op(
    "conv2d",
    _conv2d,
    _conv2d_error,
    (
        Input("x", {**factor(_past_the_first, first=True), "nonfinite": spoilt_pixels}),
        Input("weight", factor(_past_the_first, first=False)),
    ),
    attrs=(
        Attr("stride", sizes(1), 1, examples=SIZES),
        Attr("padding", sizes(0), 0, examples=MARGINS),
        Attr("dilation", sizes(1), 1, examples=SIZES),
        Attr("groups", attrs.positive_count, 1, {"group": attrs.positive_count}, (1, 2, 3, 4)),
    ),
    geometry=Convolution(),
    conventions=(PADDING_TIMES_NONFINITE,),
    aliases=("conv",),
    flops=products("y", _filter_size),
    growth=Growth(inputs=(Input("bias", BIAS),)),
)
conv2d_grad = gradient_of(
    conv2d,
    "x weight dy",
    _conv2d_grad,
    _conv2d_grad_error,
    conventions=conv2d.conventions,
    flops=products("dy", lambda step: 2 * _filter_size(step)),
    growth=Growth(
        outputs=(composed("dbias", {"dbias": "sum(dy, axis=(0, 2, 3))"}, gradient=False),)
    ),
)
