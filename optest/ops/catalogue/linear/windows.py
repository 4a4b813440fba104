"""A window that slides over the last axes of an image, and data that lies at its borders."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.recipes import NONFINITE, Site, ordinary
from optest.ops.core.record import Feature
from optest.ops.core.templates import IMAGE, LENGTH, SizeKind, Template

Index = tuple[Any, ...]
AXES = {1: "length", 2: "height, width", 3: "depth, height, width"}
"""By an image's rank, which is its number of spatial axes."""
SIZES: dict[int, tuple[Any, ...]] = {
    1: (1, 2, 3),
    2: (1, 2, 3, (1, 2), (2, 1), (3, 2), (2, 3)),
    3: (1, 2, (1, 2, 3), (3, 1, 2)),
}
_MARGINS = {1: (0, 1, 2), 2: (0, 1, 2, (0, 1), (1, 0), (2, 1)), 3: (0, 1, (0, 1, 2), (1, 1, 0))}
_SIDES = {1: (0, 1), 2: (0, 1, 1, 0), 3: (0, 1, 1, 0, 0, 2)}
_LINE: SizeKind = (
    IMAGE[0],
    *(each for each in LENGTH[1:] if 0 < each.values[0] < 1000 and each.values[-1] < 1000),
    *(each for each in LENGTH if each.name == "a long axis"),
)
_VOLUME: SizeKind = (
    replace(IMAGE[0], values=(4, 5, 6, 7)),
    replace(IMAGE[1], values=(8, 16)),
    replace(IMAGE[2], values=(9, 17)),
    IMAGE[3],
)
IMAGE_SIZES: dict[int, dict[str, SizeKind]] = {
    1: {"W": _LINE},
    2: {"H": IMAGE, "W": IMAGE},
    3: {"D": _VOLUME, "H": _VOLUME, "W": _VOLUME},
}


def sizes(rank: int, least: int) -> attrs.Converter:
    """One number for all axes, or one for each."""

    def convert(value: Any) -> Any:
        listed = value if isinstance(value, tuple) else (value,) * rank
        if len(listed) != rank:
            raise ValueError(f"must be one number or [{AXES[rank]}]")
        if min(whole := tuple(map(attrs.integer, listed))) < least:
            raise ValueError(f"must be at least {least}")
        return whole if isinstance(value, tuple) else whole[0]

    return convert


def size_attr(name: str, rank: int) -> Attr:
    return Attr(name, sizes(rank, 1), 1, examples=SIZES[rank])


def padding_attr(rank: int, names: Sequence[str] = ("same", "valid")) -> Attr:
    """As `sizes`, or a size before and a size after each axis, or one of the names."""

    def convert(value: Any) -> Any:
        if value in names:
            return value
        if isinstance(value, tuple) and len(value) == 2 * rank:
            return tuple(map(attrs.count, value))
        if isinstance(value, str) or (isinstance(value, tuple) and len(value) != rank):
            options = ("one number", f"[{AXES[rank]}]", *names)
            raise ValueError(f"must be {', '.join(options)}, or a size before and after each axis")
        return sizes(rank, 0)(value)

    return Attr("padding", convert, 0, {"pad_list": convert}, _MARGINS[rank])


def _pads_by_side(step: Step) -> bool:
    padding = step.attrs["padding"]
    return isinstance(padding, tuple) and len(padding) != len(step.inputs["x"].shape) - 2


SIDE_PADDING = Feature("side_padding", "padding is given before and after each axis", _pads_by_side)
NAMED_PADDING = Feature(
    "named_padding", "padding is same or valid", lambda step: isinstance(step.attrs["padding"], str)
)


def with_other_paddings(template: Template, rank: int) -> list[Template]:
    return [replace(template, attrs={"padding": each}) for each in (_SIDES[rank], "same", "valid")]


def per_axis(value: Any, rank: int) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else (value,) * rank


def check_image(x: Shape, rank: int) -> None:
    if len(x) != rank + 2:
        raise ValueError(f"x must be [batch, channels, {AXES[rank]}], but is {list(x)}")
    if 0 in x[2:]:
        raise ValueError(f"the images of x {list(x)} have no pixels")


@dataclass(frozen=True)
class Slide:
    """The window's way along one axis."""

    size: int
    kernel: int
    stride: int
    padding: int
    dilation: int = 1
    ceil_mode: bool = False
    surplus: int = 0
    """How much more padding there is at the far end than at the near one."""

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    @property
    def padded(self) -> int:
        return self.size + 2 * self.padding + self.surplus

    @property
    def places(self) -> int:
        """The size of the output. Raises ValueError where the window does not fit."""
        places = (self.padded - self.span + self.ceil_mode * (self.stride - 1)) // self.stride + 1
        if places < 1:
            cause = f"the window spans {self.span}, but the padded image only {self.padded}"
            raise ValueError(cause)
        # With ceil_mode, the last window must still start before the padding at the far end.
        beyond = self.ceil_mode and (places - 1) * self.stride >= self.size + self.padding
        return places - beyond

    def taps(self) -> Iterator[tuple[int, slice, slice]]:
        """Each element of the window, the outputs where it is on the image, and their inputs."""
        places = self.places
        for tap in range(self.kernel):
            shift = tap * self.dilation - self.padding
            first = max(0, -(shift // self.stride))
            last = min(places - 1, (self.size - 1 - shift) // self.stride)
            if first <= last:
                start, end = first * self.stride + shift, last * self.stride + shift
                yield tap, slice(first, last + 1), slice(start, end + 1, self.stride)


def slides_over(image: Shape, kernel: Any, window: Attrs) -> list[Slide]:
    rank, padding, slides = len(image), window["padding"], []
    settings = (per_axis(v, rank) for v in (kernel, window["stride"], window.get("dilation", 1)))
    for axis, (size, taps, stride, dilation) in enumerate(zip(image, *settings, strict=True)):
        slide = Slide(size, taps, stride, 0, dilation, window.get("ceil_mode", False))
        if padding == "same":
            total = max((size - 1) // stride * stride + slide.span - size, 0)
            slide = replace(slide, padding=total // 2, surplus=total % 2)
        elif padding != "valid":
            listed = per_axis(padding, rank)
            before, after = listed[2 * axis :][:2] if len(listed) > rank else [listed[axis]] * 2
            slide = replace(slide, padding=before, surplus=after - before)
        slides.append(slide)
    return slides


def places_of(slides: Sequence[Slide]) -> Shape:
    return tuple(slide.places for slide in slides)


def taps_of(slides: Sequence[Slide]) -> Iterator[tuple[Index, Index, Index]]:
    """For each element of the window, in row order: indices into it, the output and the image."""
    for along_each in itertools.product(*(slide.taps() for slide in slides)):
        tap, outputs, inputs = ((..., *each) for each in zip(*along_each, strict=True))
        yield tap, outputs, inputs


def spoilt_pixels(draw: Draw, site: Site) -> Array:
    """NaN and infinities at a few pixels, the first and last among them. Most windows miss them."""
    share = draw.uniform() * site.shape[1]
    at_an_end = (draw.position == 0) | (draw.position == site.size - 1)
    specials = np.where(draw.position == site.size - 1, np.nan, draw.pick(NONFINITE))
    return np.where(at_an_end | (share < 0.04), specials, ordinary(draw, site))
