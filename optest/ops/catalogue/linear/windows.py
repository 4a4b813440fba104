"""A window that slides over the last two axes of an image, and data that lies at its borders."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Shape
from optest.ops.core import attrs
from optest.ops.core.recipes import NONFINITE, Site, ordinary

Sizes = int | tuple[int, int]
"""One number for both axes, or the height and the width."""
SIZES = (1, 2, 3, (1, 2), (2, 1), (3, 2), (2, 3))
MARGINS = (0, 1, 2, (0, 1), (1, 0), (2, 1))


def sizes(least: int) -> attrs.Converter:
    def convert(value: Any) -> Any:
        listed = value if isinstance(value, tuple) else (value, value)
        if len(listed) != 2:
            raise ValueError("must be one number or a pair")
        height, width = map(attrs.integer, listed)
        if min(height, width) < least:
            raise ValueError(f"must be at least {least}")
        return (height, width) if isinstance(value, tuple) else height

    return convert


def pair(value: Sizes) -> tuple[int, int]:
    return value if isinstance(value, tuple) else (value, value)


def check_image(x: Shape) -> None:
    if len(x) != 4:
        raise ValueError(f"x must be [batch, channels, height, width], but is {list(x)}")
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

    @property
    def places(self) -> int:
        """The size of the output. Raises ValueError where the window does not fit."""
        span, padded = self.dilation * (self.kernel - 1) + 1, self.size + 2 * self.padding
        places = (padded - span + self.ceil_mode * (self.stride - 1)) // self.stride + 1
        if places < 1:
            raise ValueError(f"the window spans {span}, but the padded image only {padded}")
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


def spoilt_pixels(draw: Draw, site: Site) -> Array:
    """NaN and infinities at a few pixels, the first and last among them. Most windows miss them."""
    share = draw.uniform() * site.shape[1]
    at_an_end = (draw.position == 0) | (draw.position == site.size - 1)
    specials = np.where(draw.position == site.size - 1, np.nan, draw.pick(NONFINITE))
    return np.where(at_an_end | (share < 0.04), specials, ordinary(draw, site))
