"""fake_quantize: rounds to a grid and back, with the gradient passed straight through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.binary.quotients import either_side, is_power_of_two, quotient_error
from optest.ops.catalogue.quantised import blocks, recipes
from optest.ops.catalogue.quantised.blocks import counted, extents_of, spread
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.geometry import Geometry, Shapes, Split, align, normalise_axes
from optest.ops.core.record import DomainError, Growth, Input, Op, gradient_of
from optest.ops.core.templates import SOME_ROWS, Template, along_axes


def _scale_shape(x: Shape, settings: Attrs) -> Shape:
    if settings.get("block"):
        return counted(x, extents_of(x, settings))
    return () if settings["axis"] is None else (x[normalise_axes(settings["axis"], x)[0]],)


class Simulating(Geometry):
    """One scale, or one for each index along `axis`, or one for each block of a row."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return dict.fromkeys(("scale", "zero_point"), _scale_shape(main, attrs))

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if attrs["quant_min"] > attrs["quant_max"]:
            raise ValueError("quant_min must not be above quant_max")
        if attrs.get("block") and attrs["axis"] is not None:
            raise ValueError("block cuts the last axis, so axis must be null")
        for name, wanted in self.derive(shapes["x"], {}, attrs).items():
            if shapes[name] != wanted:
                cause = f"{name} must be {list(wanted)}, but is {list(shapes[name])}"
                raise ValueError(cause + "; for one to a channel, set `axis`" * (not wanted))
        return (shapes["x"],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        if attrs.get("block"):
            return blocks.split_between(extents_of(x, attrs), x, shapes, [x])
        along = align(x, x)
        own = () if attrs["axis"] is None else (along[attrs["axis"]],)
        return Split(x, {"x": along, "scale": own, "zero_point": own}, (along,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(1, 1), (5, 67), (7, 7), (2, 3, 5, 37), (3, 1031), (0, 4)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return along_axes({"M,N": None, "N": None, "G,N": 0, "B,C,M,N": 1, "M,C": -1}, M=SOME_ROWS)


@dataclass(frozen=True)
class _Grid:
    """The scale, the zero point and the range less the zero point, at each place of x."""

    scale: Array
    zero_point: Array
    low: Array
    high: Array

    def level(self, quotient: Array) -> Array:
        return np.asarray(np.clip(np.rint(quotient), self.low, self.high))

    def is_inside(self, quotient: Array) -> Array:
        return np.asarray(self.level(quotient) == np.rint(quotient))

    def doubt(self, precision: Precision, quotient: Array) -> Array:
        """An exact tie goes to the even side, if adding the zero point first keeps it so."""
        error = quotient_error(precision, quotient)
        error = error + precision.unit * np.abs(quotient + self.zero_point)
        is_tie = is_power_of_two(self.scale) & (quotient % 1 == 0.5) & (self.zero_point % 2 == 0)
        return np.where((is_tie & (error < 0.5)) | np.isinf(quotient), 0, error)


def _grid(x: Array, scale: Array, zero_point: Array, settings: Attrs) -> _Grid:
    low, high = settings["quant_min"], settings["quant_max"]
    if not (scale > 0).all():
        raise DomainError(f"scale must be above 0, but holds {scale.min()}")
    if (outside := zero_point[(zero_point < low) | (zero_point > high)]).size:
        raise DomainError(f"zero_point holds {outside[0]}, outside quant_min to quant_max")
    parts = [scale, zero_point]
    if settings.get("block"):
        parts = [spread(each, x.shape, extents_of(x.shape, settings)) for each in parts]
    elif (axis := settings["axis"]) is not None:
        parts = [each.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) for each in parts]
    return _Grid(parts[0], parts[1], low - parts[1], high - parts[1])


def _fake_quantize(x: Array, scale: Array, zero_point: Array, **settings: Any) -> Array:
    grid = _grid(x, scale, zero_point, settings)
    return np.asarray(grid.level(x / grid.scale) * grid.scale)


def _fake_quantize_error(
    precision: Precision, y: Array, x: Array, scale: Array, zero_point: Array, **settings: Any
) -> Either:
    grid = _grid(x, scale, zero_point, settings)
    quotient = x / grid.scale
    level = grid.level(quotient)
    steps = either_side(level, grid.level, quotient, grid.doubt(precision, quotient))
    terms = np.abs(level) + np.abs(level + grid.zero_point) + np.abs(grid.zero_point)
    other = np.where(np.isnan(x), grid.low, steps.other)  # as fmax gives it
    return Either((steps.error + 2 * precision.unit * terms) * grid.scale, other * grid.scale)


def _passed(x: Array, scale: Array, zero_point: Array, dy: Array, **settings: Any) -> Array:
    grid = _grid(x, scale, zero_point, settings)
    return np.asarray(dy * grid.is_inside(x / grid.scale))


def _passed_error(
    precision: Precision,
    dx: Array,
    x: Array,
    scale: Array,
    zero_point: Array,
    dy: Array,
    **settings: Any,
) -> Either:
    grid = _grid(x, scale, zero_point, settings)
    quotient = x / grid.scale
    doubt, inside = grid.doubt(precision, quotient), grid.is_inside(quotient)
    flips = (grid.is_inside(quotient - doubt) != inside) | (
        grid.is_inside(quotient + doubt) != inside
    )
    # Outside the range, a kernel that selects gives 0 for a dy that is not finite.
    return Either(0.0, np.where(inside ^ flips, dy, 0))


_BLOCK = blocks.block_attr(None, 32, 128)
fake_quantize = Op(
    "fake_quantize",
    _fake_quantize,
    _fake_quantize_error,
    (
        Input("x", recipes.TO_FAKE),
        Input("scale", recipes.FAKE_SCALES, "float32"),
        Input("zero_point", recipes.FAKE_ZERO_POINTS, "int32"),
    ),
    attrs=(
        Attr("quant_min", attrs.integer, -128, examples=(0, -8)),
        Attr("quant_max", attrs.integer, 127, examples=(255, 7)),
        Attr("axis", attrs.or_null(attrs.integer), None, role="axis"),
    ),
    geometry=Simulating(),
    aliases=("fake_quantize_per_tensor_affine", "fake_quantize_per_channel_affine"),
    growth=Growth(attrs=(_BLOCK,)),
)
fake_quantize_grad = gradient_of(
    fake_quantize,
    "x scale zero_point dy",
    _passed,
    _passed_error,
    wrt="x",
    growth=fake_quantize.growth,
)
