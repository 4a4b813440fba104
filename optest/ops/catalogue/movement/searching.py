"""`searchsorted`, with rows that rise and values that often meet their elements."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.movement import settings
from optest.ops.catalogue.movement.shapes import shapes_of_rank
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import NONFINITE, Recipe, Site, sprinkled
from optest.ops.core.record import NUMBERS, DomainError, Input, Op, Output
from optest.ops.core.templates import Template, templates


class Searching(Geometry):
    """One row for all the values, or one for each row of them."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"values": (*main[:-1], unlike(11, main))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, values = shapes["x"], shapes["values"]
        if not x or (len(x) > 1 and (*x[:-1], *values[-1:]) != values) or len(values) < len(x) > 1:
            raise ValueError(
                f"x {list(x)} must have one axis, or agree with values {list(values)} in all but"
                " the last"
            )
        return (values,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        values = shapes["values"]
        along = tuple(range(len(values)))
        return Split(
            values, {"x": (*along[: len(shapes["x"]) - 1], None), "values": along}, (along,)
        )

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(1,), (37,), {"x": (32,), "values": (3, 67)}, *shapes_of_rank(2), (2, 3, 5)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            "x=N values=K", "x=M,N", "x=G,2,N values=G,2,K", "x=N values=B,M", "x=N values="
        )


def _searchsorted(x: Array, values: Array, *, right: bool) -> Array:
    """Sorts each row together with its values, and counts the elements that come before each."""
    if not np.array_equal(np.sort(x), x, equal_nan=x.dtype.kind == "f"):
        raise DomainError("each row of x must rise, with any NaN at its end")
    length = values.size if x.ndim == 1 else values.shape[-1]
    parts = [x, values.reshape(*x.shape[:-1], length)][:: 1 if right else -1]
    order = np.argsort(np.concatenate(parts, -1), stable=True)
    is_element = order < x.shape[-1] if right else order >= length
    before = np.empty_like(order)
    np.put_along_axis(before, order, is_element.cumsum(-1), -1)
    return (before[..., x.shape[-1] :] if right else before[..., :length]).reshape(values.shape)


def _on_scale(site: Site, steps: Array, *, close: bool) -> Array:
    """Never falls as the steps rise. `close` gives neighbours, which a narrower type merges."""
    dtype, length = site.dtype, site.shapes["x"][-1]
    if dtype.is_float:
        return 1 + steps * (2 * dtype.unit_roundoff) if close else (steps - length / 2) / 8
    start = int(dtype.highest) // 2 if close else max(int(dtype.lowest), -length // 2)
    top = min(int(dtype.highest) - start, 1 << 62)
    return np.asarray(np.floor(steps).clip(0, top).astype(dtype.wide) + start)


def _rising(run: int, *, close: bool) -> Recipe:
    """With runs of about so many equal elements."""

    def recipe(draw: Draw, site: Site) -> Array:
        steps = draw.position % site.shape[-1] + draw.uniform()
        is_whole = steps % 1 < 0.5  # as the values are, so that some meet
        steps = steps // run * run if run else np.where(is_whole, np.floor(steps), steps)
        return _on_scale(site, 1 + steps, close=close)

    return recipe


def _sought(*, close: bool) -> Recipe:
    def recipe(draw: Draw, site: Site) -> Array:
        length = site.shapes["x"][-1]
        steps = sprinkled(draw, draw.integers(0, length + 3), draw.pick((0, 1, length + 2)), 0.2)
        return _on_scale(site, steps * 1.0, close=close)

    return recipe


def _with_infinite_ends(draw: Draw, site: Site) -> Array:
    rising, column = _rising(3, close=False)(draw, site), draw.position % site.shape[-1]
    if not site.dtype.is_float:
        return rising
    return np.select(
        [column < site.shape[-1] // 8, column >= site.shape[-1] * 0.8], [-np.inf, np.inf], rising
    )


def _spoilt(draw: Draw, site: Site) -> Array:
    values = _sought(close=False)(draw, site)
    return sprinkled(draw, values, draw.pick(NONFINITE), 0.3) if site.dtype.is_float else values


def _side(value: object) -> bool:
    return bool(settings.one_of("left", "right")(value) == "right")


_ROWS = {
    "random": _rising(0, close=False),
    "edge": _rising(3, close=True),
    "nonfinite": _with_infinite_ends,
}
_VALUES = {"random": _sought(close=False), "edge": _sought(close=True), "nonfinite": _spoilt}
searchsorted = Op(
    "searchsorted",
    _searchsorted,
    None,
    (Input("x", _ROWS), Input("values", _VALUES)),
    (Output("y", "int64"),),
    (Attr("right", attrs.flag, False, {"side": _side}),),
    Searching(),
    NUMBERS,
)
