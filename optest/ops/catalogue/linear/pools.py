"""The shapes, attrs and data that the pools share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.linear.windows import SIZES, Slide, per_axis, sizes
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr, SameAs
from optest.ops.core.geometry import Geometry, Shapes, Split
from optest.ops.core.recipes import NONFINITE, Recipe, Recipes, ordinary, sprinkled
from optest.ops.core.templates import Template


def slides_of(x: Shape, window: Attrs) -> list[Slide]:
    return windows.slides_over(x[2:], window["kernel"], window)


def by_planes(shapes: Shapes) -> Split:
    """Each channel of each image stands alone."""
    planes = (0, 1, *[None] * (len(shapes["x"]) - 2))
    return Split(shapes["x"][:2], {"x": planes}, (planes,))


def _sees_only_padding(slide: Slide) -> bool:
    starts = np.arange(slide.places) * slide.stride - slide.padding
    firsts = np.where(starts < 0, starts % slide.dilation, starts)
    return bool((firsts >= np.minimum(starts + slide.span, slide.size)).any())


class Pooling(Geometry):
    def __init__(self, rank: int) -> None:
        self.rank = rank

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, padding = shapes["x"], attrs["padding"]
        windows.check_image(x, self.rank)
        slides = slides_of(x, attrs)
        is_even = padding != "same" and len(per_axis(padding, self.rank)) == self.rank
        for slide in slides:
            if is_even and 2 * slide.padding > slide.kernel:
                raise ValueError(f"padding {slide.padding} is over half of kernel {slide.kernel}")
            if _sees_only_padding(slide):
                raise ValueError("a window holds nothing but padding")
        return ((*x[:2], *windows.places_of(slides)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return by_planes(shapes)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        window = np.array(per_axis(attrs["kernel"], self.rank))
        larger, empty = (window + each[-self.rank :] for each in ((2, 1, 4), (1, 2, 3)))
        images = [window, larger, (8, 8, 8), (4, 7, 10), (3, 35, 131), empty]
        planes = [(1, 1), (2, 3), (2, 4), (3, 17), (1, 2), (0, 3)]
        return [(*a, *map(int, b[-self.rank :])) for a, b in zip(planes, images, strict=True)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        image = windows.IMAGE_SIZES[self.rank]
        usual = Template(f"B,C,{','.join(image)}", kinds=image)
        return [usual, *windows.with_other_paddings(usual, self.rank)]


def pooled(x: Array, combine: np.ufunc, start: Any, slides: Sequence[Slide]) -> Array:
    """One axis after the other. Padding takes no part."""
    for slide in slides:
        y = np.full((*x.shape[:2], slide.places, *x.shape[3:]), start, x.dtype)
        for _, outputs, inputs in slide.taps():
            y[:, :, outputs] = combine(y[:, :, outputs], x[:, :, inputs])
        x = np.moveaxis(y, 2, -1)
    return x


def kernel_attr(rank: int) -> Attr:
    convert = sizes(rank, 1)
    spellings = dict.fromkeys(("kernel_size", "kernel_shape"), convert)
    return Attr("kernel", convert, spellings=spellings, examples=(*SIZES[rank], 5), typical=3)


def window_attrs(rank: int) -> tuple[Attr, ...]:
    def stride(value: Any) -> Any:
        return SameAs("kernel") if value is None else sizes(rank, 1)(value)

    return (
        kernel_attr(rank),
        Attr("stride", stride, SameAs("kernel"), {"strides": stride}, SIZES[rank]),
        windows.padding_attr(rank),
        Attr("ceil_mode", attrs.flag, False),
    )


def by_plane(*patterns: rows.Pattern) -> Recipe:
    return rows.by_row(patterns, lambda site: tuple(range(2, len(site.shape))))


def scattered(*specials: float, share: float) -> rows.Pattern:
    return lambda plane: sprinkled(plane.draw, plane.noise, plane.draw.pick(specials), share)


NONFINITE_PLANES = by_plane(
    scattered(*NONFINITE, share=0.15), scattered(-np.inf, share=0.9), *rows.NONFINITE_ROWS
)
SUMMANDS: Recipes = {
    "random": ordinary,
    "edge": by_plane(
        rows.offset(100),
        # The mean fits a narrow dtype, and the sum does not.
        lambda plane: plane.site.large * (1 - plane.draw.uniform() / 2),
        rows.whole_numbers(balanced=True),
        rows.many_magnitudes,
        rows.constant,
    ),
    "nonfinite": NONFINITE_PLANES,
    "extreme": by_plane(*rows.EXTREME_ROWS),
}
