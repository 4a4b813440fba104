"""The three bilinear maps of a convolution, and the shapes that it takes, plain or transposed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.linear.windows import AXES, Slide, per_axis, slides_over, taps_of
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.templates import ONE, WIDTH, WINDOW, SizeKind, Template


@dataclass(frozen=True)
class Filter:
    """Each map adds up a matrix product for each tap. A transposed convolution swaps x and y."""

    batch: int
    weight: Shape
    groups: int
    slides: Sequence[Slide]

    @classmethod
    def over(cls, x: Shape, weight: Shape, attrs: Attrs) -> "Filter":
        return cls(x[0], weight, attrs["groups"], slides_over(x[2:], weight[2:], attrs))

    @classmethod
    def giving(cls, y: Shape, weight: Shape, attrs: Attrs) -> "Filter":
        slides, extras = [], per_axis(attrs["output_padding"], len(y) - 2)
        for slide, extra in zip(slides_over(y[2:], weight[2:], attrs), extras, strict=True):
            if extra >= max(slide.stride, slide.dilation):
                raise ValueError(f"output_padding {extra} must be below the stride or the dilation")
            reach = (slide.size - 1) * slide.stride + slide.span
            if (size := reach + extra - (slide.padded - slide.size)) < 1:
                raise ValueError(f"the padding leaves nothing of an output of {reach + extra}")
            slides.append(replace(slide, size=size, surplus=slide.surplus - extra))
        return cls(y[0], weight, attrs["groups"], slides)

    @property
    def x(self) -> Shape:
        return (self.batch, self.weight[1] * self.groups, *(slide.size for slide in self.slides))

    @property
    def y(self) -> Shape:
        return (self.batch, self.weight[0], *windows.places_of(self.slides))

    def _pixels(self, images: Array) -> Array:
        """As (batch, group, channel, pixel)."""
        batch, channels, *image = images.shape
        return images.reshape(batch, self.groups, channels // self.groups, math.prod(image))

    def _matrices(self, tap: Array) -> Array:
        """As (group, output channel, input channel)."""
        return np.ascontiguousarray(tap).reshape(self.groups, len(tap) // self.groups, tap.shape[1])

    def to_y(self, x: Array, weight: Array) -> Array:
        y = np.zeros(self.y)
        for tap, outputs, inputs in taps_of(self.slides):
            part = self._matrices(weight[tap]) @ self._pixels(x[inputs])
            y[outputs] += part.reshape(y[outputs].shape)
        return y

    def to_x(self, y: Array, weight: Array) -> Array:
        x = np.zeros(self.x)
        for tap, outputs, inputs in taps_of(self.slides):
            part = self._matrices(weight[tap]).mT @ self._pixels(y[outputs])
            x[inputs] += part.reshape(x[inputs].shape)
        return x

    def to_weight(self, y: Array, x: Array) -> Array:
        weight = np.zeros(self.weight)
        for tap, outputs, inputs in taps_of(self.slides):
            parts = self._pixels(y[outputs]) @ self._pixels(x[inputs]).mT
            weight[tap] = parts.sum(0).reshape(self.weight[:2])
        return weight

    @property
    def terms_of_y(self) -> int:
        return math.prod(self.weight[1:])

    @property
    def terms_of_x(self) -> int:
        return self.weight[0] // self.groups * math.prod(self.weight[2:])

    @property
    def terms_of_weight(self) -> int:
        return self.batch * math.prod(self.y[2:])


_SMALL_WINDOW: SizeKind = (replace(WINDOW[0], values=(3,)), replace(WINDOW[1], values=(2,)), ONE)
_WINDOW_SIZES = {
    1: {"S": WINDOW},
    2: {"R": WINDOW, "S": WINDOW},
    3: dict.fromkeys("QRS", _SMALL_WINDOW),
}
# Batch, channels and filters in a group, image, window.
_EDGES: tuple[tuple[int, int, int, Shape, Shape], ...] = (
    *((1, 1, 1, (1, 1, 1), (1, 1, 1)), (2, 3, 5, (4, 9, 11), (3, 3, 3))),
    *((2, 4, 4, (8, 8, 8), (3, 3, 3)), (3, 17, 33, (2, 5, 7), (1, 1, 1))),
    *((2, 1, 2, (5, 10, 13), (3, 2, 5)), (1, 3, 4, (2, 5, 4), (2, 5, 4))),
    *((1, 2, 3, (3, 35, 67), (1, 3, 2)), (1, 131, 2, (3, 6, 7), (2, 3, 3))),
    (0, 3, 5, (4, 6, 7), (3, 3, 3)),
)


class Convolution(Geometry):
    """`x` is (batch, channels, *image), and `weight` is (outputs, channels / groups, *window)."""

    def __init__(self, rank: int) -> None:
        self.rank = rank

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        windows.check_image(main, self.rank)
        groups, window = attrs["groups"], (3, 2, 4)[: self.rank]
        slides = slides_over(main[2:], window, attrs)
        fitting = (min(each.kernel, (each.padded - 1) // each.dilation + 1) for each in slides)
        rest = (main[1] // groups, *fitting)
        known = given.get("weight") or given.get("bias")
        filters = known[0] if known else groups * unlike(4, (*main, *rest, groups))
        return {"weight": (filters, *rest), "bias": (filters,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, weight, groups = shapes["x"], shapes["weight"], attrs["groups"]
        windows.check_image(x, self.rank)
        if x[1] % groups:
            raise ValueError(f"the {x[1]} channels of x do not divide into {groups} groups")
        y = self._output(x, weight, attrs)
        if (bias := shapes.get("bias", y[1:2])) != y[1:2]:
            raise ValueError(f"bias must be [{y[1]}], but is {list(bias)}")
        return (y,)

    def _output(self, x: Shape, weight: Shape, attrs: Attrs) -> Shape:
        groups = attrs["groups"]
        if len(weight) != len(x) or weight[1] != x[1] // groups or 0 in weight[2:]:
            wanted = f"[outputs, {x[1] // groups}, {AXES[self.rank]}]"
            raise ValueError(f"weight must be {wanted}, but is {list(weight)}")
        if weight[0] % groups:
            raise ValueError(f"the {weight[0]} filters do not divide into {groups} groups")
        return Filter.over(x, weight, attrs).y

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        whole = (None,) * (self.rank + 2)
        images = (0, *whole[1:])
        return Split(shapes["x"][:1], {"x": images, "weight": whole, "bias": (None,)}, (images,))

    def _channels(self, groups: int, channels: int, filters: int) -> Shape:
        return groups * filters, channels

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        groups = attrs["groups"]
        return [
            {
                "x": (n, groups * c, *image[-self.rank :]),
                "weight": (*self._channels(groups, c, filters), *window[-self.rank :]),
            }
            for n, c, filters, image, window in _EDGES
        ]

    def _templates(self, channels: str, depthwise: str) -> list[Template]:
        """From the first two sizes of `weight`."""
        image, window = windows.IMAGE_SIZES[self.rank], _WINDOW_SIZES[self.rank]
        kinds, pixels, taps = {"F": WIDTH, **image, **window}, ",".join(image), ",".join(window)
        any_window = Template(f"x=B,groups*C,{pixels} weight={channels},{taps}", kinds=kinds)
        same = {other: first for first, *others in (image, window) for other in others}
        return [
            any_window,
            *([replace(any_window, same=same)] if same else []),
            Template(f"x=B,32,{pixels} weight={depthwise},{taps}", {"groups": 32}, kinds),
            *windows.with_other_paddings(any_window, self.rank),
        ]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return self._templates("groups*F,C", "32*G,1")


class TransposedConvolution(Convolution):
    """`weight` is (channels, outputs / groups, *window)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        windows.check_image(main, self.rank)
        groups, window = attrs["groups"], (3, 2, 4)[: self.rank]
        known = given.get("weight", ())[1:] or [size // groups for size in given.get("bias", ())]
        filters = known[0] if known else unlike(4, (*main, *window, groups))
        return {"weight": (main[1], filters, *window), "bias": (groups * filters,)}

    def _output(self, x: Shape, weight: Shape, attrs: Attrs) -> Shape:
        if len(weight) != len(x) or weight[0] != x[1] or 0 in weight[2:]:
            wanted = f"[{x[1]}, outputs / groups, {AXES[self.rank]}]"
            raise ValueError(f"weight must be {wanted}, but is {list(weight)}")
        return Filter.giving(x, weight, attrs).x

    def _channels(self, groups: int, channels: int, filters: int) -> Shape:
        return groups * channels, filters

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return self._templates("groups*C,F", "32,G")
