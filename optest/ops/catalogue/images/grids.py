"""grid_sample, which reads images at the points of a grid, and its gradient."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.images import blends
from optest.ops.catalogue.images.blends import PIXELS, Blend, Resampling, Taps
from optest.ops.catalogue.images.resizing import interpolation
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.movement.settings import one_of
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import UPSTREAM, Recipes, Site, ordinary, sprinkled
from optest.ops.core.record import DomainError, Input, Op, gradient_of
from optest.ops.core.templates import IMAGE, SOME_ROWS, Template

_POSITION_ROUNDINGS = 4


class Sampling(Geometry):
    """`grid` is (batch, *the output's image, rank), and lists a point's last axis first."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        places: Shape = ()
        for _ in main[2:]:
            places += (unlike(4, (*main, *places)),)
        return {"grid": (*main[:1], *places, len(places))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, grid = shapes["x"], shapes["grid"]
        windows.check_image(x, rank := 3 if len(x) == 5 else 2)
        if len(grid) != len(x) or (grid[0], grid[-1]) != (x[0], rank):
            wanted = f"[{x[0]}, {windows.AXES[rank]}, {rank}]"
            raise ValueError(f"grid must be {wanted}, but is {list(grid)}")
        return ((*x[:2], *grid[1:-1]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        images = (0, *[None] * (len(shapes["x"]) - 1))
        return Split(shapes["x"][:1], {"x": images, "grid": images}, (images,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shapes = [(1, 1, 1, 1), (2, 3, 7, 10), (2, 17, 8, 8), (0, 3, 5, 6), (2, 2, 3, 5, 7)]
        return [*shapes, {"x": (1, 2, 35, 131), "grid": (1, 3, 67, 2)}]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        kinds = {"C": SOME_ROWS, "P": SOME_ROWS, **dict.fromkeys("HWQ", IMAGE)}
        texts = ("x=B,C,H,W grid=B,P,Q,2", "x=B,C,H,W grid=B,H,W,2", "x=B,C,4,H,6 grid=B,2,3,Q,3")
        return [Template(text, kinds=kinds) for text in texts]


def _located(along: Array, size: int, work: float, settings: Attrs) -> tuple[Array, Array, Array]:
    """In pixels, before any clipping: the positions, their slopes, and how far off they may be."""
    low, span = (0.0, size - 1) if settings["align_corners"] else (-0.5, size)
    positions, slopes = (along + 1) * span / 2, np.full(along.shape, span / 2)
    shift = _POSITION_ROUNDINGS * work * (np.abs(positions) + size)
    if settings["padding_mode"] == "reflection" and span:
        positions = positions % (2 * span)
        slopes = np.where(positions > span, -slopes, slopes)
        positions = span - np.abs(positions - span)
    return positions + low, slopes, shift


def _value_taps(along: Array, size: int, work: float, unit: float, settings: Attrs) -> Taps:
    positions, _, shift = _located(along, size, work, settings)
    ends = (-2, size + 1) if settings["padding_mode"] == "zeros" else (0, size - 1)
    if settings["mode"] == "linear":
        return blends.linear_taps(positions.clip(*ends), shift, unit).within(size)
    pixels = (np.rint((positions + by).clip(*ends)) for by in (0, -shift, shift))
    return blends.nearest_taps(*pixels).within(size)


def _slope_taps(along: Array, size: int, work: float, unit: float, settings: Attrs) -> Taps:
    """How the value changes with the grid. At a pixel itself, either side's slope is right."""
    positions, slopes, shift = _located(along, size, work, settings)
    pixels, gaps = blends.around(positions)
    weights = np.where(gaps > 0, 1.0, -1.0) * ((gaps > -1) & (gaps <= 1))
    if settings["padding_mode"] != "zeros":
        weights *= ((positions > 0) & (positions < size - 1))[:, None]
    at_a_kink = (np.abs(gaps[:, 1]) <= shift)[:, None] & (work > 0)
    doubts = np.abs(slopes[:, None]) * (2 * at_a_kink + unit * np.abs(weights))
    return Taps(pixels, weights * slopes[:, None], doubts).within(size)


def _sampling(
    work: float, unit: float, x: Shape, grid: Array, slope_along: int = -1, **settings: Any
) -> Resampling:
    if not np.isfinite(grid).all():
        raise DomainError("grid must be finite")
    points, rank = math.prod(grid.shape[:-1]), grid.shape[-1]
    images = np.arange(len(grid)).repeat(math.prod(grid.shape[1:-1]))[:, None]
    taps = Taps(images, np.ones(images.shape), np.zeros(images.shape))
    for axis, size in enumerate(x[2:]):
        column = rank - 1 - axis
        make = _slope_taps if column == slope_along else _value_taps
        taps = taps.then(make(grid[..., column].ravel(), size, work, unit, settings), size)
    blend = Blend.of(taps, (points, x[0] * math.prod(x[2:])))
    return Resampling([blend], x, (*x[:2], *grid.shape[1:-1]))


_to_x, _to_x_error = blends.backward_of(_sampling)


def _gradients(x: Array, grid: Array, dy: Array, **settings: Any) -> tuple[Array, Array]:
    dgrid = np.zeros(grid.shape)
    for column in range(grid.shape[-1] * (settings["mode"] == "linear")):
        dgrid[..., column] = (_sampling(0, 0, x.shape, grid, column, **settings)(x) * dy).sum(1)
    return _to_x(x, grid, dy, **settings), dgrid


def _gradients_error(
    precision: Precision, found: Any, x: Array, grid: Array, dy: Array, **settings: Any
) -> tuple[Any, Array]:
    rank, error = grid.shape[-1], np.zeros(grid.shape)
    # Each term is a pixel times dy and a factor for each axis, and all go into one sum.
    count = x.shape[1] * 2**rank
    share = (2 * rank + 2) * precision.unit + count * precision.work
    for column in range(rank * (settings["mode"] == "linear")):
        slopes = _sampling(precision.work, precision.unit, x.shape, grid, column, **settings)
        magnitude, doubt = slopes.magnitude_and_doubt(x)
        lost = count * precision.tiny * x.shape[-1 - column]
        error[..., column] = ((share * magnitude + doubt + lost) * np.abs(dy) + lost).sum(1)
    return _to_x_error(precision, found[0], x, grid, dy, **settings), error


def _points(draw: Draw, site: Site) -> Array:
    """A few of them lie outside."""
    return 2.5 * draw.uniform() - 1.25


def _hard_points(draw: Draw, site: Site) -> Array:
    """The borders, the pixels' centres and edges, and points that are several reflections away."""
    image = np.array(site.shapes["x"][:1:-1])
    sizes = image[draw.position % len(image)]
    spans = np.maximum(sizes - site.attrs["align_corners"], 1)
    marks = np.floor(draw.uniform() * (2 * spans + 5) - 2) / spans - 1
    points = sprinkled(draw, _points(draw, site), marks, 0.3)
    points = sprinkled(draw, points, 12 * draw.uniform() - 6, 0.2)
    return sprinkled(draw, points, draw.pick((-1.0, 1.0)), 0.1)


_POINTS: Recipes = {"random": _points, "edge": _hard_points}
_PADDINGS = ("zeros", "border", "reflection")
grid_sample = Op(
    "grid_sample",
    *blends.forward_of(_sampling),
    (Input("x", PIXELS), Input("grid", _POINTS)),
    attrs=(
        Attr("mode", interpolation, "linear", examples=("linear", "nearest")),
        Attr("padding_mode", one_of(*_PADDINGS), "zeros", examples=_PADDINGS),
        Attr("align_corners", attrs.flag, False),
    ),
    geometry=Sampling(),
    aliases=("grid_sampler", "grid_sampler_2d", "grid_sampler_3d"),
)
# Which slopes a NaN reaches depends on how a kernel masks them, so the named data has none.
grid_sample_grad = replace(
    gradient_of(
        grid_sample,
        "x grid dy",
        _gradients,
        _gradients_error,
        data={"x": {**PIXELS, "nonfinite": ordinary}, "dy": {**UPSTREAM, "nonfinite": ordinary}},
    ),
    is_worth_drawing=lambda step, data: data != "nonfinite",
)
