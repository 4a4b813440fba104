"""Images brought to another size: by their nearest pixels, linearly, or by adaptive windows."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.images import blends
from optest.ops.catalogue.images.blends import PIXELS, UPSTREAM_PIXELS, Resampling, Taps
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.linear.pools import SUMMANDS, by_planes
from optest.ops.catalogue.linear.windows import IMAGE_SIZES, per_axis
from optest.ops.catalogue.movement.settings import one_of
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Geometry, Shapes, Split
from optest.ops.core.record import Growth, Input, Op, gradient_of
from optest.ops.core.templates import IMAGE, SOME_ROWS, Template

_POSITION_ROUNDINGS = 4
"""The ratio of the sizes, perhaps its reciprocal, a product and a sum."""
_ROUNDINGS = {
    # Each is floor(sign · position + offset) · sign.
    "floor": (1, 0.0),
    "ceil": (-1, 0.0),
    "round_prefer_ceil": (1, 0.5),
    "round_prefer_floor": (-1, 0.5),
}


class Resizing(Geometry):
    """The attr of this name gives the output's spatial sizes."""

    def __init__(self, size: str, ranks: Sequence[int]) -> None:
        self.size = size
        self.ranks = ranks

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        windows.check_image(x, rank := len(x) - 2 if len(x) - 2 in self.ranks else 2)
        if len(sizes := per_axis(attrs[self.size], rank)) != rank:
            raise ValueError(f"{self.size} is {list(sizes)}, but x has {rank} spatial axes")
        return ((*x[:2], *sizes),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return by_planes(shapes)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        size = attrs[self.size]
        rank = len(size) if isinstance(size, tuple) else 2
        images = [(1, 1, 1), per_axis(size, rank), (4, 8, 8), (2, 7, 10), (3, 35, 131), (2, 3, 4)]
        planes = [(1, 1), (2, 3), (2, 4), (3, 17), (1, 2), (0, 3)]
        return [(*plane, *image[-rank:]) for plane, image in zip(planes, images, strict=True)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        usual = Template("B,C,H,W", kinds=IMAGE_SIZES[2])
        found = [usual, replace(usual, same={"W": "H"})]
        # Exact doubling and halving often have kernels of their own.
        found += [Template(f"B,C,{image}", {self.size: (6, 10)}) for image in ("3,5", "12,20")]
        if len(self.ranks) > 1:
            found.append(Template("B,C,W", kinds={"C": SOME_ROWS, **IMAGE_SIZES[1]}))
            found.append(
                Template("B,C,3,H,5", {self.size: (4, 7, 2)}, {"C": SOME_ROWS, "H": IMAGE})
            )
        return found


def _positions(old: int, new: int, work: float, corners: str) -> tuple[Array, Array, float]:
    """Of the new pixels among the old; how far off they may be; and the step between them."""
    places, step, half = np.arange(new), (old, new), corners == "half_pixel"
    if corners == "align_corners":
        step = (old - 1, max(new - 1, 1))
    # Rounded just once, so that a tie is exact.
    positions = ((2 * places + half) * step[0] - half * step[1]) / (2 * step[1])
    return positions, _POSITION_ROUNDINGS * work * (np.abs(positions) + half), step[0] / step[1]


def _nearest(old: int, new: int, work: float, settings: Attrs) -> list[Array]:
    """The right pixels, and the lowest and the highest that a kernel may take for them."""
    positions, shift, step = _positions(old, new, work, corners := settings["corners"])
    usual = "floor" if corners == "asymmetric" else "round_prefer_ceil"
    sign, offset = _ROUNDINGS[settings.get("nearest_mode") or usual]
    # Every kernel gets the positions exactly where the step is a power of two.
    shift = shift * (np.frexp(step)[0] not in (0, 0.5))
    pixels = (sign * np.floor(sign * (positions + by) + offset) for by in (0, -shift, shift))
    return [each.clip(0, old - 1).astype(np.int64) for each in pixels]


def _resize_taps(old: int, new: int, work: float, unit: float, settings: Attrs) -> Taps:
    if settings["mode"] == "nearest":
        return blends.nearest_taps(*_nearest(old, new, work, settings))
    positions, shift, _ = _positions(old, new, work, settings["corners"])
    return blends.linear_taps(positions.clip(0, old - 1), shift, unit).within(old)


def _resizing(work: float, unit: float, x: Shape, *, size: Any, **settings: Any) -> Resampling:
    sizes = zip(x[2:], target := per_axis(size, len(x) - 2), strict=True)
    taps = [_resize_taps(old, new, work, unit, settings) for old, new in sizes]
    return Resampling(blends.along_each_axis(x, taps), x, (*x[:2], *target))


_resize, _blend_error = blends.forward_of(_resizing)


def _resize_error(precision: Precision, y: Array, x: Array, **settings: Any) -> Any:
    if settings["mode"] == "linear" or not np.isfinite(x).all():
        return _blend_error(precision, y, x, **settings)
    sizes, error = zip(x.shape[2:], y.shape[2:], strict=True), np.zeros(y.shape)
    ends = [_nearest(old, new, precision.work, settings)[1:] for old, new in sizes]
    for pixels in itertools.product(*ends):
        index: windows.Index = (..., *np.ix_(*pixels))
        error = np.maximum(error, np.abs(x[index] - y))
    return error


def _window_taps(old: int, new: int) -> Taps:
    starts, ends = np.arange(new) * old // new, -(-np.arange(1, new + 1) * old // new)
    pixels = starts[:, None] + np.arange((ends - starts).max())
    weights = (pixels < ends[:, None]) / (ends - starts)[:, None]
    return Taps(pixels, weights, np.zeros_like(weights))


def _adapting(work: float, unit: float, x: Shape, *, output_size: Any) -> Resampling:
    sizes = per_axis(output_size, 2)
    taps = list(map(_window_taps, x[2:], sizes))
    return Resampling(blends.along_each_axis(x, taps), x, (*x[:2], *sizes))


def _any_sizes(value: Any) -> Any:
    if isinstance(value, tuple) and not 1 <= len(value) <= 3:
        raise ValueError("must be one number, or one for each of up to three spatial axes")
    return windows.sizes(len(value) if isinstance(value, tuple) else 1, 1)(value)


def interpolation(value: Any) -> str:
    if value not in ("nearest", "linear", "bilinear", "trilinear"):
        raise ValueError("must be nearest or linear")
    return "nearest" if value == "nearest" else "linear"


def _from_flag(value: Any) -> str:
    return "align_corners" if attrs.flag(value) else "half_pixel"


_CORNERS = ("half_pixel", "align_corners", "asymmetric")
_CORNER_RULE = one_of(*_CORNERS)
_GROWTH = Growth(
    attrs=(Attr("nearest_mode", attrs.or_null(one_of(*_ROUNDINGS)), None, examples=(*_ROUNDINGS,)),)
)
resize = Op(
    "resize",
    _resize,
    _resize_error,
    (Input("x", PIXELS),),
    attrs=(
        Attr("size", _any_sizes, examples=(1, 4, 16, 23, (13, 6), (1, 34)), typical=11),
        Attr("mode", interpolation, "nearest", examples=("nearest", "linear"), typical="linear"),
        Attr(
            "corners",
            _CORNER_RULE,
            "half_pixel",
            {"align_corners": _from_flag, "coordinate_transformation_mode": _CORNER_RULE},
            _CORNERS,
        ),
    ),
    geometry=Resizing("size", (1, 2, 3)),
    growth=_GROWTH,
    is_worth_drawing=lambda step, data: (
        step.attrs["mode"] == "nearest" or "nearest_mode" not in step.attrs
    ),
)
resize_grad = gradient_of(
    resize, "x dy", *blends.backward_of(_resizing), data={"dy": UPSTREAM_PIXELS}, growth=_GROWTH
)

adaptive_avg_pool2d = Op(
    "adaptive_avg_pool2d",
    *blends.forward_of(_adapting),
    (Input("x", SUMMANDS),),
    attrs=(
        Attr("output_size", windows.sizes(2, 1), examples=(1, 2, 7, (4, 3), (1, 11)), typical=3),
    ),
    geometry=Resizing("output_size", (2,)),
)
adaptive_avg_pool2d_grad = gradient_of(adaptive_avg_pool2d, "x dy", *blends.backward_of(_adapting))
