"""Reductions over the elements that share an id."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.flops import one_for_each
from optest.ops.core.geometry import Geometry, Shapes, Split, align
from optest.ops.core.recipes import Recipes, Site, sprinkled
from optest.ops.core.record import NUMBERS, DomainError, Input, Op, Output
from optest.ops.core.templates import LENGTH, SOME_ROWS, Template, templates
from optest.ops.reference.estimates import distance

_SIZES = (1, 2, 17, 130)


class Segmenting(Geometry):
    """Each slice of `x` along its first axis has an id."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"segment_ids": main[:1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, ids = shapes["x"], shapes["segment_ids"]
        if not x:
            raise ValueError("x needs at least one axis")
        if ids != x[:1]:
            raise ValueError(
                f"segment_ids is {list(ids)}, but must be {list(x[:1])}: "
                f"one id for each row of x {list(x)}"
            )
        return ((attrs["num_segments"], *x[1:]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        domain = (1, *shapes["x"][1:])
        along = align(shapes["x"], domain)
        return Split(domain, {"x": along, "segment_ids": (None,)}, (along,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [
            (1,),
            (37,),
            (1, 1),
            (9, 9),
            (9, 33),
            (130, 7),
            (4099, 3),
            (7, 1025),
            (0, 5),
            (5, 3, 4),
        ]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("N,D", "N", "M,N", "N,G,3", M=SOME_ROWS)


def _count(site: Site) -> int:
    return int(site.attrs["num_segments"])


def _any_id(draw: Draw, site: Site) -> Array:
    return draw.integers(0, _count(site))


def _end_ids(draw: Draw, site: Site) -> Array:
    """The first segment and the last, so that they are long and the others empty."""
    return draw.pick((0, _count(site) - 1))


def _hard_ids(draw: Draw, site: Site) -> Array:
    ids = sprinkled(draw, _any_id(draw, site), _end_ids(draw, site), 0.7)
    return np.where(draw.position % 7 == 2, -1, ids)


_ID_DATA: Recipes = {
    "random": _any_id,
    "edge": _hard_ids,
    "whole": _end_ids,
    "ties": _end_ids,
    "sorted": lambda draw, site: draw.position**2 * _count(site) // site.size**2,
}
_IDS = Input("segment_ids", _ID_DATA, "int64", "index")
_NUM_SEGMENTS = Attr("num_segments", attrs.positive_count, examples=_SIZES, typical=5)


def _joined(join: np.ufunc, x: Array, ids: Array, count: int, empty: Any) -> Array:
    if (outside := ids[ids >= count]).size:
        raise DomainError(f"segment_ids holds {outside[0]}, but there are {count} segments")
    order = np.argsort(ids, stable=True)[np.count_nonzero(ids < 0) :]
    used, starts = np.unique(ids[order], return_index=True)
    y = np.full((count, *x.shape[1:]), empty, x.dtype)
    y[used] = join.reduceat(x[order], starts, 0)
    return y


def _segment_sum(x: Array, segment_ids: Array, *, num_segments: int) -> Array:
    return _joined(np.add, x, segment_ids, num_segments, 0)


def _segment_sum_error(
    precision: Precision, y: Array, x: Array, segment_ids: Array, *, num_segments: int
) -> Terms:
    count, magnitude, fractions = (
        _segment_sum(each, segment_ids, num_segments=num_segments)
        for each in (np.ones_like(x), np.abs(x), (x != np.rint(x)) * 1.0)
    )
    return Terms(precision, count, magnitude, y, np.abs(y), fractions > 0, np.zeros_like(y))


def _by_id(segments: str) -> str:
    """Each row's own segment of a tensor. A row with a negative id takes the added zeros."""
    padded = f"pad({segments}, pads=(*copies(0, 2 * x.ndim - 1), 1))"
    return f"take({padded}, maximum(segment_ids, -1), axis=0)"


segment_sum = Op(
    "segment_sum",
    _segment_sum,
    _segment_sum_error,
    (Input("x", samples.summands(lambda site: 0)), _IDS),
    attrs=(_NUM_SEGMENTS,),
    geometry=Segmenting(),
    kinds=NUMBERS,
    aliases=("unsorted_segment_sum",),
    flops=one_for_each("x"),
    derivative={"x": _by_id("dy")},
)


def _segment_max(x: Array, segment_ids: Array, *, num_segments: int) -> Array:
    return _joined(np.maximum, x, segment_ids, num_segments, -np.inf if x.dtype.kind == "f" else 0)


def _any_filler(
    actual: Any, expected: Any, slack: Any, x: Array, segment_ids: Array, *, num_segments: int
) -> dict[str, Array]:
    """An empty segment has no peak. Libraries give −inf, the dtype's lowest number, or 0."""
    (y,), (peaks,) = actual, expected
    is_empty = ~np.isin(np.arange(num_segments), segment_ids)
    if not (is_empty.any() and y.size):
        return {}
    kind = DTYPES[x.dtype.name].kind
    fillers = [0, -np.inf, *(each.lowest for each in DTYPES.values() if each.kind == kind)]
    with np.errstate(all="ignore"):
        is_right = (y == peaks) | (distance(y, peaks) <= slack[0]) & (kind == "float")
    is_right |= (y == 0) & (np.abs(peaks * 1.0) < DTYPES["float32"].smallest_normal)
    filler = y[is_empty].flat[0]
    is_right[is_empty] = (y[is_empty] == filler) & (filler in fillers)
    return {"y": is_right}


segment_max = Op(
    "segment_max",
    _segment_max,
    None,
    (Input("x", samples.ranked(1, lambda site: 0)), _IDS),
    attrs=(_NUM_SEGMENTS,),
    geometry=Segmenting(),
    kinds=NUMBERS,
    accepts=_any_filler,
    aliases=("unsorted_segment_max",),
    derivative={
        "is_peak": f"x == {_by_id('y')}",
        "ties": "segment_sum(where(is_peak, 1, 0), segment_ids, num_segments=num_segments)",
        "x": f"where(is_peak, {_by_id('dy / maximum(ties, 1)')}, 0)",
    },
)


class Binning(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if len(shapes["x"]) != 1:
            raise ValueError(f"x is {list(shapes['x'])}, but must have one axis")
        return ((attrs["length"],),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(0,), (1,), (7,), (256,), (4099,), (66_053,)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("N", N=LENGTH)


def _bincount(x: Array, *, length: int) -> Array:
    if (outside := x[(x < 0) | (x >= length)]).size:
        raise DomainError(f"x holds {outside[0]}, but must be from 0 to {length - 1}")
    return np.bincount(x.astype(np.int64), minlength=length)


def _bins(site: Site) -> int:
    return int(min(site.attrs["length"], site.dtype.highest + 1))


_BINS: Recipes = {
    "random": lambda draw, site: draw.integers(0, _bins(site)),
    "edge": lambda draw, site: draw.pick((0, *[_bins(site) - 1] * 7)),
    "alike": lambda draw, site: np.full(draw.count, _bins(site) // 2),
}
_LENGTH = Attr(
    "length",
    attrs.positive_count,
    spellings=dict.fromkeys(("minlength", "size"), attrs.positive_count),
    examples=(*_SIZES, 256, 4099),
    typical=10,
)
bincount = Op(
    "bincount",
    _bincount,
    None,
    (Input("x", _BINS),),
    (Output("y", "int64"),),
    (_LENGTH,),
    Binning(),
    ("int", "uint"),
    usual_dtypes=("uint8", "int32", "int64"),
)
