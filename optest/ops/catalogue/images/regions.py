"""roi_align, which averages samples over a grid of bins in each box, and its gradient."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.images import blends
from optest.ops.catalogue.images.blends import PIXELS, UPSTREAM_PIXELS, Blend, Resampling, Taps
from optest.ops.catalogue.linear import windows
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import Recipe, Site
from optest.ops.core.record import DomainError, Input, Op, gradient_of
from optest.ops.core.templates import COUNT, EMPTY, IMAGE, SOME_ROWS, Template

_POSITION_ROUNDINGS = 8
_MOST_SAMPLES = 1 << 12
"""Along one side of a bin."""


class Cropping(Geometry):
    """`rois` is (boxes, 4), as x1, y1, x2, y2, and `batch_indices` gives each box's image."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        count = (given.get("rois") or given.get("batch_indices") or (unlike(5, main),))[0]
        return {"rois": (count, 4), "batch_indices": (count,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, rois, indices = shapes["x"], shapes["rois"], shapes["batch_indices"]
        windows.check_image(x, 2)
        if rois[1:] != (4,) or indices != rois[:1]:
            cause = f"rois is {list(rois)} and batch_indices {list(indices)}"
            raise ValueError(f"{cause}, but they must be [boxes, 4] and [boxes]")
        if rois[0] and not x[0]:
            raise ValueError("x has no image for the boxes to be in")
        return ((rois[0], x[1], *windows.per_axis(attrs["output_size"], 2)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        channels = (None, 0, None, None)
        maps = {"x": channels, "rois": (None, None), "batch_indices": (None,)}
        return Split(shapes["x"][1:2], maps, (channels,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        pairs = [((1, 1, 1, 1), 1), ((2, 3, 7, 10), 9), ((3, 17, 8, 8), 33), ((1, 2, 35, 131), 7)]
        return [{"x": x, "rois": (count, 4)} for x, count in [*pairs, ((2, 3, 5, 6), 0)]]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        kinds = {"B": COUNT, "C": SOME_ROWS, "H": IMAGE, "W": IMAGE, "K": (*SOME_ROWS, EMPTY)}
        return [Template("x=B,C,H,W rois=K,4", kinds=kinds)]


def _samples(
    starts: Array, extents: Array, counts: Array, bins: int, size: int, shift: Array, unit: float
) -> tuple[Array, Taps]:
    """For so many samples in each bin of each box: their bins, counted over all, and their taps."""
    each = counts.repeat(bins)
    targets = np.arange(len(each)).repeat(each)
    boxes, turns = targets // bins, np.arange(len(targets)) - (each.cumsum() - each)[targets]
    shares, shift = 1 / counts[boxes], shift[boxes]
    positions = starts[boxes] + (targets % bins + (turns + 0.5) * shares) * extents[boxes] / bins
    taps = blends.linear_taps(positions.clip(0, size - 1), shift, unit).within(size)
    # A sample more than a pixel outside counts as 0.
    beyond = np.maximum(-1 - positions, positions - size)[:, None]
    shift, shares = shift[:, None], shares[:, None]
    doubts = taps.doubts * (beyond <= shift) + taps.weights * (np.abs(beyond) < shift)
    return targets, Taps(taps.pixels, shares * taps.weights * (beyond <= 0), shares * doubts)


def _along(ends: Array, bins: int, size: int, work: float, unit: float, settings: Attrs) -> Blend:
    """From the pixels of one axis to the bins of all boxes, given each box's two ends."""
    scale, ratio = settings["spatial_scale"], settings["sampling_ratio"]
    starts, extents = ends[:, 0] * scale - settings["aligned"] / 2, np.diff(ends)[:, 0] * scale
    extents = extents if settings["aligned"] else np.maximum(extents, 1)
    shift = _POSITION_ROUNDINGS * work * (np.abs(ends).sum(1) * scale + 1)

    def counts(by: Any) -> Array:
        found = np.ceil((extents + by) / bins).clip(0) if not ratio else np.full(len(ends), ratio)
        if (found > _MOST_SAMPLES).any():
            raise DomainError(f"a bin would have over {_MOST_SAMPLES} samples along one side")
        return found.astype(np.int64)

    # A bin that is about a whole number of pixels wide may get one sample more or fewer.
    is_exact = (np.frexp(scale)[0] == 0.5) & (extents % bins == 0)
    usual, fewer, more = counts(0), counts(-shift * ~is_exact), counts(shift * ~is_exact)
    targets, taps = _samples(starts, extents, usual, bins, size, shift, unit)
    if (is_open := fewer != more).any():
        others = np.where(fewer == usual, more, fewer) * is_open
        extra_targets, extra = _samples(starts, extents, others, bins, size, shift, unit)
        doubts = taps.doubts + taps.weights * is_open[targets // bins, None]
        targets = np.concatenate([targets, extra_targets])
        taps = Taps(
            np.concatenate([taps.pixels, extra.pixels]),
            np.concatenate([taps.weights, 0 * extra.weights]),
            np.concatenate([doubts, extra.weights + extra.doubts]),
        )
    return Blend.of(taps, (len(ends) * bins, size), targets)


def _aligning(
    work: float, unit: float, x: Shape, rois: Array, images: Array, **settings: Any
) -> Resampling:
    """First from the rows of all images to those of all boxes, and then along each such row."""
    if not np.isfinite(rois).all():
        raise DomainError("rois must be finite")
    if (outside := images[(images < 0) | (images >= x[0])]).size:
        raise DomainError(f"batch_indices holds {outside[0]}, but x has {x[0]} images")
    (rows, columns), (batch, _, height, width) = windows.per_axis(settings["output_size"], 2), x
    down = _along(rois[:, 1::2], rows, height, work, unit, settings)
    sources = images[down.targets // rows] * height + down.sources
    down = replace(down, sources=sources, shape=(len(rois) * rows, batch * height), inner=width)
    across = _along(rois[:, ::2], columns, width, work, unit, settings)
    lines = across.targets // columns * rows + np.arange(rows)[:, None]
    across = Blend(
        (lines * columns + across.targets % columns).ravel(),
        (lines * width + across.sources).ravel(),
        np.tile(across.weights, rows),
        np.tile(across.doubts, rows),
        (len(rois) * rows * columns, len(rois) * rows * width),
    )
    return Resampling([down, across], x, (len(rois), x[1], rows, columns))


def _boxes(*, hard: bool) -> Recipe:
    """The hard ones take turns: far outside, tiny, the whole image, whole numbers, and a point."""

    def recipe(draw: Draw, site: Site) -> Array:
        (box, column), pair = (
            np.divmod(draw.position, 4),
            draw.position // 4 * 2 + draw.position % 2,
        )
        size = np.array(site.shapes["x"][:1:-1])[column % 2]
        start, share, is_end = draw.per_group(pair), draw.per_group(pair), column >= 2
        ends = size * (0.7 * start + is_end * (0.1 + 0.9 * share) * (1 - 0.7 * start))
        if hard:
            outside = (size + 4) * (start - 0.6 + is_end * (0.3 + share))
            tiny, whole = size * start + is_end * share / 2, size * is_end
            ends = np.choose(box % 5, [outside, tiny, whole, np.rint(ends), size * start])
        return np.asarray(ends / site.attrs["spatial_scale"])

    return recipe


def _any_image(draw: Draw, site: Site) -> Array:
    """The last comes first."""
    batch = max(site.shapes["x"][0], 1)
    return np.where(draw.position == 0, batch - 1, draw.integers(0, batch))


def _ratio(value: Any) -> int:
    """torchvision writes −1 for what ONNX writes as 0."""
    return max(attrs.integer(value), 0)


roi_align = Op(
    "roi_align",
    *blends.forward_of(_aligning),
    (
        Input("x", PIXELS),
        Input("rois", {"random": _boxes(hard=False), "edge": _boxes(hard=True)}, may_repeat=False),
        Input("batch_indices", {"random": _any_image}, "int64", "index"),
    ),
    attrs=(
        Attr("output_size", windows.sizes(2, 1), examples=(1, 7, (2, 5)), typical=3),
        Attr("spatial_scale", attrs.positive, 1.0, examples=(0.25, 0.3)),
        Attr("sampling_ratio", _ratio, 0, examples=(2, 1, 3)),
        Attr("aligned", attrs.flag, False),
    ),
    geometry=Cropping(),
)
roi_align_grad = gradient_of(
    roi_align,
    "x rois batch_indices dy",
    *blends.backward_of(_aligning),
    wrt="x",
    data={"dy": UPSTREAM_PIXELS},
)
