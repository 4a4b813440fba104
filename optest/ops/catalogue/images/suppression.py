"""nms, which drops each box that overlaps too much with a kept box of a higher score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import rounded
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes
from optest.ops.core.recipes import Recipe, Site
from optest.ops.core.record import DomainError, Input, Op, Output
from optest.ops.core.templates import LENGTH, SizeClass, Template, templates

_DOUBT = 2.0**-19
"""The relative error of an overlap in float32: some 15 roundings, of which none cancels."""
_COUNTS = (
    *(each for each in LENGTH if not each.is_long),
    SizeClass("a long axis", (1031,), is_long=True),
)


class Suppressing(Geometry):
    """`boxes` is (count, 4), as x1, y1, x2, y2. The output is at most as long."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"boxes": (*main[:1], 4), "scores": main[:1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        boxes, scores = shapes["boxes"], shapes["scores"]
        if boxes[1:] != (4,) or scores != boxes[:1]:
            cause = f"boxes is {list(boxes)} and scores {list(scores)}"
            raise ValueError(f"{cause}, but they must be [count, 4] and [count]")
        return (scores,)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(count, 4) for count in (1, 2, 9, 64, 65, 259, 0)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("N,4", N=_COUNTS)


def _overlaps(some: Array, others: Array) -> Array:
    """The intersection over the union of each pair, or 0 where they share no area."""

    def shared(axis: int) -> Array:
        ends = np.minimum.outer(some[:, axis + 2], others[:, axis + 2])
        return np.asarray((ends - np.maximum.outer(some[:, axis], others[:, axis])).clip(0))

    both = shared(0) * shared(1)
    unions = np.add.outer(*((each[:, 2:] - each[:, :2]).prod(1) for each in (some, others))) - both
    return np.asarray(both / np.where(both > 0, unions, 1))


def _suppress(boxes: Array, scores: Array, *, iou_threshold: float) -> Array:
    if (
        np.isnan(scores).any()
        or not np.isfinite(boxes).all()
        or (boxes[:, 2:] < boxes[:, :2]).any()
    ):
        raise DomainError("boxes must be finite, with x1 ≤ x2 and y1 ≤ y2, and no score may be NaN")
    waiting, kept = np.argsort(-scores, stable=True), []
    while len(waiting):
        kept.append(waiting[0])
        overlaps = _overlaps(boxes[waiting[:1]], boxes[waiting[1:]])[0]
        waiting = waiting[1:][overlaps <= iou_threshold]
    return np.array(kept, np.int64)


def _is_open(overlaps: Array, boxes: Array, threshold: float, doubt: float) -> Array:
    """Where rounding decides. With few digits in all the numbers, a tie is exact and keeps both."""
    near = np.abs(overlaps - threshold) < doubt * threshold
    unit = 2.0 ** (np.frexp(np.abs(boxes).max(initial=0))[1] - 7)
    is_exact = threshold * 256 % 1 == 0 and not (boxes % unit).any()
    return np.asarray(near & ~(is_exact & (overlaps == threshold)))


def _any_greedy_choice(
    actual: Any, expected: Any, slack: Any, boxes: Array, scores: Array, *, iou_threshold: float
) -> Mapping[str, Array]:
    """Equal scores may come in any order, and an overlap at the threshold may go either way."""
    (kept,) = actual
    if kept is None or np.array_equal(kept, expected[0]) or np.any(slack[0]):
        return {}
    if len(np.unique(kept[(kept >= 0) & (kept < len(scores))])) < len(kept):
        return {}
    overlaps = _overlaps(boxes[kept], boxes)
    is_open = _is_open(overlaps, boxes, iou_threshold, _DOUBT)
    must_drop, may_drop = (
        (overlaps > iou_threshold) & ~is_open,
        (overlaps > iou_threshold) | is_open,
    )
    is_explained = np.asarray((may_drop & (scores[kept, None] >= scores)).any(0))
    is_explained[kept] = True
    is_in_order = (scores[kept[1:]] <= scores[kept[:-1]]).all()
    is_right = is_explained.all() and is_in_order and not np.triu(must_drop[:, kept], 1).any()
    return {"keep": np.ones(len(kept), bool)} if is_right else {}


def _boxes(*, hard: bool) -> Recipe:
    """Crowds of like boxes. The hard ones lie on a coarse grid, so that overlaps meet a threshold
    exactly, and their areas overflow float16."""

    def recipe(draw: Draw, site: Site) -> Array:
        count = site.shape[0]
        crowd = (draw.per_group(np.arange(count)) * (count // 6 + 1)).astype(np.int64)
        shared = draw.per_group(4 * crowd[:, None] + np.arange(4))
        own = draw.per_group(np.arange(site.size).reshape(site.shape))
        if hard:
            starts = np.floor(40 * shared[:, :2] + 2 * own[:, :2]) - 20
            sides = np.floor(4 * shared[:, 2:] + 3 * own[:, 2:])
            scale = 64 if site.dtype.highest > 1e4 else 1
        else:
            sides = (10 + 30 * shared[:, 2:]) * (0.8 + 0.4 * own[:, 2:])
            starts, scale = 150 * shared[:, :2] + 0.4 * sides * own[:, :2], 1
        boxes = rounded(np.concatenate([starts, starts + sides], 1) * scale, site.dtype)
        # A box that rounding could keep or drop would leave the output's length open.
        is_open = _is_open(_overlaps(boxes, boxes), boxes, site.attrs["iou_threshold"], 8 * _DOUBT)
        flattened = np.triu(is_open, 1).any(0)
        boxes[flattened, 2] = boxes[flattened, 0]
        return np.asarray(boxes.ravel()[draw.position])

    return recipe


def _scores(sign: int) -> Recipe:
    """They all differ, even in bfloat16."""

    def recipe(draw: Draw, site: Site) -> Array:
        ranks = np.argsort(draw.per_group(np.arange(site.size)), stable=True)[draw.position]
        steps = min(round(0.5 / site.dtype.unit_roundoff), 1 << 20)
        return np.asarray(sign * (1 - ranks % steps / (2 * steps)) / 2.0 ** (ranks // steps))

    return recipe


nms = Op(
    "nms",
    _suppress,
    None,
    (
        Input("boxes", {"random": _boxes(hard=False), "edge": _boxes(hard=True)}, may_repeat=False),
        Input("scores", {"random": _scores(1), "edge": _scores(-1)}, may_repeat=False),
    ),
    (Output("keep", "int64", is_counted=True),),
    (Attr("iou_threshold", attrs.probability, 0.5, examples=(0.7, 0.25, 0)),),
    Suppressing(),
    accepts=_any_greedy_choice,
    is_worth_drawing=lambda step, data: data != "nonfinite",
)
