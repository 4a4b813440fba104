"""Ops that move elements without changing them, and scatter_add, which adds where they meet."""

from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw
from optest.model.programs import Shape
from optest.ops.catalogue.movement import shapes
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.recipes import NONFINITE, Recipes, Site, ordinary, pointwise, sprinkled
from optest.ops.core.record import ANY_KIND, NUMBERS, DomainError, Growth, Input, Op, Output
from optest.ops.reference.estimates import distance


def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


def _pad(x: Array, *, pads: tuple[int, ...], value: float, mode: Any = "constant") -> Array:
    if mode != "constant":
        return np.asarray(np.pad(x, shapes.margins(pads, x.shape), mode)) if x.ndim else x
    if not DTYPES[x.dtype.name].holds(value):
        raise DomainError(f"the dtype of x cannot hold the value {value}")
    margins = shapes.margins(pads, x.shape)
    grown = [(max(before, 0), max(after, 0)) for before, after in margins]
    y = np.pad(x, grown, constant_values=x.dtype.type(value)) if grown else x
    cuts = zip(margins, y.shape, strict=True)
    return y[tuple(slice(max(-before, 0), size + min(after, 0)) for (before, after), size in cuts)]


def _check_indices(index: Array, size: int, lowest: int) -> None:
    if (outside := index[(index < lowest) | (index >= size)]).size:
        raise DomainError(f"index holds {outside[0]}, but must be from {lowest} to {size - 1}")


def _take(x: Array, index: Array, *, axis: int) -> Array:
    _check_indices(index, x.shape[axis], -x.shape[axis])
    return np.take(x, index, axis)


def _scatter_add(x: Array, index: Array, src: Array, *, axis: int) -> Array:
    _check_indices(index, x.shape[axis], 0)
    places: list[Array] = list(np.indices(index.shape, sparse=True))
    targets = places.copy()
    targets[axis] = index
    y = x.copy()
    np.add.at(y, tuple(targets), src[tuple(places)])
    return y


def _scatter_add_error(
    precision: Precision, y: Array, x: Array, index: Array, src: Array, *, axis: int
) -> Terms:
    def gathered(measure: Any) -> Array:
        return _scatter_add(measure(x) * 1.0, index, measure(src) * 1.0, axis=axis)

    fractional = gathered(lambda terms: terms != np.rint(terms)) > 0
    # Under `storage`, the sum of src may be stored before x is added.
    stored = precision.narrow * np.abs(y - x)
    count, magnitude = gathered(np.ones_like), gathered(np.abs)
    return Terms(precision, count, magnitude, y, np.abs(y), fractional, stored)


def _sort(x: Array, *, axis: int, descending: bool) -> tuple[Array, Array]:
    """NaN is the largest. Equals keep their order, as goldens then show them."""
    if descending:
        backwards = np.argsort(np.flip(x, axis), axis, stable=True)
        indices = x.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        indices = np.argsort(x, axis, stable=True)
    return np.take_along_axis(x, indices, axis), indices


def _topk(x: Array, *, k: int, axis: int) -> tuple[Array, ...]:
    return tuple(part.take(np.arange(k), axis) for part in _sort(x, axis=axis, descending=True))


def _true_indices(
    actual: tuple[Array | None, ...],
    expected: tuple[Array, ...],
    slack: tuple[Any, ...],
    x: Array,
    *,
    axis: int,
    **_: Any,
) -> dict[str, Array]:
    """An index is right if it is the only one to point at its element, which has the right rank."""
    indices, values = actual[1], expected[0]
    if indices is None:
        return {}
    inside = (indices >= 0) & (indices < x.shape[axis])
    safe = np.where(inside, indices, 0)
    found = np.take_along_axis(x, safe, axis)
    uses = _scatter_add(np.zeros(x.shape, np.int64), safe, inside * 1, axis=axis)
    with np.errstate(all="ignore"):
        # In a chain, the errors of earlier steps may swap elements that are close.
        ranked = distance(found, values) <= 2 * slack[0] if x.dtype.kind == "f" else found == values
    return {"indices": inside & ranked & (np.take_along_axis(uses, safe, axis) == 1)}


def _target_size(site: Site) -> int:
    x: Shape = site.shapes["x"]
    size: int = x[site.attrs["axis"]]
    return size


def _any_index(draw: Draw, site: Site) -> Array:
    return draw.integers(0, _target_size(site))


def _crowded_indices(draw: Draw, site: Site) -> Array:
    """Most go to the two ends of the axis."""
    ends = draw.pick((0, _target_size(site) - 1))
    return sprinkled(draw, _any_index(draw, site), ends, 0.7)


def _summands(draw: Draw, site: Site) -> Array:
    """Integers that a float cannot hold, in sums that cannot overflow; floats of many sizes."""
    if site.dtype.is_float:
        return ordinary(draw, site) * draw.pick((1.0, 1.0, 100.0, 1e-3, 0.0))
    top = max(int(site.dtype.highest) // (1 + site.shapes["index"][site.attrs["axis"]]), 1)
    return draw.integers(max(-top, int(site.dtype.lowest)), top + 1)


def _spoilt_summands(draw: Draw, site: Site) -> Array:
    if not site.dtype.is_float:
        return _summands(draw, site)
    return sprinkled(draw, ordinary(draw, site), draw.pick(NONFINITE), 0.1)


def _near_ties(block: rows.Rows) -> Array:
    """Neighbours in the dtype, which a narrower sort key cannot tell apart."""
    return 1 + block.draw.integers(0, 64) * (2 * block.site.dtype.unit_roundoff)


def _ranked(draw: Draw, site: Site) -> Array:
    if site.dtype.is_float:
        return _RANKED_ROWS(draw, site)
    # The neighbours of large integers are equal to them as floats.
    hard = pointwise()["edge"](draw, site)
    return hard if site.dtype.kind == "bool" else hard ^ draw.integers(0, 4).astype(hard.dtype)


_RANKED_ROWS = rows.by_row(
    (
        lambda block: np.rint(2 * block.noise) - 20,  # ties, all below zero
        _near_ties,
        rows.ramp,
        rows.many_magnitudes,
        lambda block: block.draw.pick((0.0, -0.0, 1.0, -1.0)),
        lambda block: -rows.ramp(block),
        rows.constant,
        lambda block: -block.site.large * (1 - block.draw.uniform() / 2),
    )
)
_KEYS: Recipes = {
    **pointwise(),
    "edge": _ranked,
    "nonfinite": rows.by_row(
        (
            # With the sign bit set, a NaN is the smallest to a radix sort.
            lambda block: sprinkled(
                block.draw, block.noise, block.draw.pick((*NONFINITE, -np.nan)), 0.3
            ),
            *rows.NONFINITE_ROWS,
        )
    ),
}
_INDEX = Input("index", {"random": _any_index, "edge": _crowded_indices}, "int64", "index")
_SUMMANDS: Recipes = {"random": ordinary, "edge": _summands, "nonfinite": _spoilt_summands}


def _integers(value: Any) -> tuple[int, ...]:
    if not isinstance(value, tuple):
        raise ValueError("must be a list of whole numbers")
    return tuple(map(attrs.integer, value))


def _pads(value: Any) -> tuple[int, ...]:
    if len(_integers(value)) % 2:
        raise ValueError("must list a size before and a size after for each axis, the last first")
    return _integers(value)


def _fill(value: Any) -> Any:
    """An integer stays one, since a float may not hold it."""
    if not isinstance(value, int | float):
        raise ValueError("must be a number")
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        raise ValueError("must fit in 64 bits, or be written as a float")
    return value


def _mode(value: Any) -> str:
    if value not in _MODES:
        raise ValueError("must be constant, reflect or edge")
    return str(value)


_MODES = ("constant", "reflect", "edge")
_COUNTS = (1, 0, 2, 3, 5, 17, 33, -1, -2)
_X = Input("x")
transpose = Op(
    "transpose",
    np.transpose,
    None,
    (_X,),
    attrs=(
        Attr(
            "axes", _integers, spellings={"perm": _integers, "dims": _integers}, role="permutation"
        ),
    ),
    geometry=shapes.Permutation(),
    kinds=ANY_KIND,
    aliases=("permute",),
    derivative={"x": "transpose(dy, axes=inverse(axes))"},
)
concat = Op(
    "concat",
    _concat,
    None,
    (_X, Input("y", pointwise(second=True), variadic=True)),
    (Output("out"),),
    (attrs.axis_attr(0),),
    shapes.Joining(),
    ANY_KIND,
    aliases=("cat", "concatenate"),
)
pad = Op(
    "pad",
    _pad,
    None,
    (_X,),
    attrs=(
        Attr("pads", _pads, role="margins"),
        Attr("value", _fill, 0, examples=(0, 1, -2, 0.5), role="element"),
    ),
    geometry=shapes.Padding(),
    kinds=ANY_KIND,
    aliases=("constant_pad",),
    growth=Growth(attrs=(Attr("mode", _mode, "constant", examples=_MODES),)),
)
tril = Op(
    "tril",
    lambda x, *, k: np.tril(x, max(-x.shape[-2], min(k, x.shape[-1]))),
    None,
    (_X,),
    attrs=(Attr("k", attrs.integer, 0, {"diagonal": attrs.integer}, _COUNTS),),
    geometry=shapes.Matrices(),
    kinds=ANY_KIND,
)
take = Op(
    "take",
    _take,
    None,
    (_X, _INDEX),
    attrs=(attrs.axis_attr(0),),
    geometry=shapes.Taking(),
    kinds=ANY_KIND,
    aliases=("index_select",),
)
scatter_add = Op(
    "scatter_add",
    _scatter_add,
    _scatter_add_error,
    (
        Input("x", {**_SUMMANDS, "extreme": rows.by_row(rows.EXTREME_ROWS)}),
        _INDEX,
        Input("src", _SUMMANDS),
    ),
    attrs=(attrs.axis_attr(0),),
    geometry=shapes.ScatterShapes(),
    kinds=NUMBERS,
)
_RANKING = (Output("values"), Output("indices", "int64"))
sort = Op(
    "sort",
    _sort,
    None,
    (Input("x", _KEYS),),
    _RANKING,
    (attrs.axis_attr(-1), Attr("descending", attrs.flag, False)),
    shapes.Ranking(),
    ANY_KIND,
    accepts=_true_indices,
)
topk = Op(
    "topk",
    _topk,
    None,
    (Input("x", _KEYS),),
    _RANKING,
    (Attr("k", attrs.count, examples=(*_COUNTS, 300), typical=2), attrs.axis_attr(-1)),
    shapes.Ranking(),
    NUMBERS,
    accepts=_true_indices,
)
