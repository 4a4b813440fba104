"""Ops that put elements in order, or find a place in an order."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Shape, Step
from optest.ops.catalogue.movement import settings, shapes
from optest.ops.catalogue.movement.following import among_equals, call, zeros
from optest.ops.catalogue.movement.indices import key_along
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Rowwise
from optest.ops.core.recipes import NONFINITE, Recipes, Site, pointwise, sprinkled
from optest.ops.core.record import ANY_KIND, NUMBERS, Input, Op, Output
from optest.ops.core.ties import Equals
from optest.ops.reference.estimates import distance
from optest.ops.reference.graph import Value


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


def is_only_use(indices: Array, shape: Shape, axis: int) -> tuple[Array, Array]:
    """Which are in range and occur once in their row; and all, with 0 for those out of range."""
    inside = (indices >= 0) & (indices < shape[axis])
    safe, uses = np.where(inside, indices, 0), np.zeros(shape, np.int64)
    np.add.at(uses, key := key_along(safe, shape[axis], axis), inside * 1)
    return inside & (uses[key] == 1), safe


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
    is_valid, safe = is_only_use(indices, x.shape, axis)
    found = np.take_along_axis(x, safe, axis)
    with np.errstate(all="ignore"):
        # In a chain, the errors of earlier steps may swap elements that are close.
        ranked = distance(found, values) <= 2 * slack[0] if x.dtype.kind == "f" else found == values
    return {"indices": is_valid & ranked}


def _ranking_back(step: Step, dy: Value, name: str, x: Value) -> Value:
    indices, axis = Value(dy.graph, step.outputs["indices"]), step.attrs["axis"]
    return among_equals(call("scatter", zeros(x), indices, dy, axis=axis), x, axis)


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
KEYS: Recipes = {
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
_RANKING = (Output("values"), Output("indices", "int64"))
sort = Op(
    "sort",
    _sort,
    None,
    (Input("x", KEYS),),
    _RANKING,
    (attrs.axis_attr(-1), Attr("descending", attrs.flag, False)),
    shapes.Ranking(),
    ANY_KIND,
    accepts=_true_indices,
    pullback=_ranking_back,
)
topk = Op(
    "topk",
    _topk,
    None,
    (Input("x", KEYS),),
    _RANKING,
    (Attr("k", attrs.count, examples=(*settings.COUNTS, 300), typical=2), attrs.axis_attr(-1)),
    shapes.Ranking(),
    NUMBERS,
    accepts=_true_indices,
    pullback=_ranking_back,
)


def _argsort(x: Array, *, axis: int, descending: bool, stable: bool) -> Array:
    return _sort(x, axis=axis, descending=descending)[1]


def _argsort_error(
    precision: Precision, y: Array, x: Array, *, axis: int, descending: bool, stable: bool
) -> Any:
    """For the steps that follow: an index may be that of any of its equals."""
    if stable:
        return 0.0
    runs = Equals(np.take_along_axis(x, y, axis), axis)
    return np.maximum(runs.largest(y) - y, y + runs.largest(-y)) * 1.0


def _true_order(
    actual: Any, expected: Any, slack: Any, x: Array, *, axis: int, stable: bool, **_: Any
) -> dict[str, Array]:
    if stable:
        return {}
    values = (np.take_along_axis(x, expected[0], axis),)
    right = _true_indices((None, actual[0]), values, (0.0,), x, axis=axis)["indices"]
    return {"y": right | (np.abs(actual[0] * 1.0 - expected[0]) <= slack[0])}


argsort = Op(
    "argsort",
    _argsort,
    _argsort_error,
    sort.inputs,
    (Output("y", "int64"),),
    (*sort.attrs, Attr("stable", attrs.flag, False)),
    Rowwise(),
    ANY_KIND,
    accepts=_true_order,
)
