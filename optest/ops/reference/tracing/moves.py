"""The four steps to which all moving of elements comes down: view, take, put and join."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement.records import concat
from optest.ops.catalogue.movement.writes import Writes
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Shapes, Split, broadcast_shape
from optest.ops.core.record import Input
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing.primitives import INDEX, X, primitive, registered
from optest.ops.reference.tracing.strides import Layout, viewed, within_blocks
from optest.ops.reference.tracing.tape import tape_of

_PLACES = Input("index", dtype="int64", role="index")


def view(x: Value, layout: Layout) -> Value:
    if layout.shape == x.shape and layout.is_reshape_of(x.size):
        return x
    axes, offset = within_blocks(layout, x.shape)
    return tape_of(x).one(VIEW, x, axes=axes, offset=offset, layout=layout)


def reshape(x: Value, shape: Sequence[int]) -> Value:
    if math.prod(shape) != x.size:
        raise ValueError(f"{list(x.shape)} cannot become {list(shape)}")
    return view(x, Layout.dense(tuple(shape)))


def permute(x: Value, order: Sequence[int]) -> Value:
    return view(x, Layout.dense(x.shape).transposed(tuple(order)))


def move_axes(x: Value, source: Sequence[int], start: int) -> Value:
    """These axes come to stand together, from `start` on."""
    moved = [axis % x.ndim for axis in source]
    others = [axis for axis in range(x.ndim) if axis not in moved]
    return permute(x, [*others[:start], *moved, *others[start:]])


def strided(x: Value, select: Callable[[Array], Array]) -> Value:
    """The view that NumPy gives of an array of this shape."""
    whole = np.empty(x.shape, np.uint8)
    return view(x, layout_in(select(whole), whole))


def layout_in(part: Array, whole: Array) -> Layout:
    return Layout(
        part.shape, part.strides, part.ctypes.data - whole.ctypes.data if part.size else 0
    )


def broadcast(x: Value, shape: Shape) -> Value:
    return x if x.shape == tuple(shape) else strided(x, lambda a: np.broadcast_to(a, shape))


def narrow(x: Value, axis: int, start: int, stop: int) -> Value:
    return strided(x, lambda a: a[(slice(None),) * (axis % x.ndim) + (slice(start, stop),)])


def flip(x: Value, axes: Any) -> Value:
    return strided(x, lambda a: np.flip(a, axes)) if x.ndim else x


def filled(like: Value, shape: Shape, number: float) -> Value:
    tape = tape_of(like)
    return broadcast(tape.constant(number, tape.dtype_for([like])), shape)


def written(x: Value, layout: Layout, new: Value) -> Value:
    """`x`, with new values in a view of it."""
    new = broadcast(reshape(new, new.shape[max(new.ndim - len(layout.shape), 0) :]), layout.shape)
    if (order := layout.order_covering(x.size)) is not None:
        return reshape(permute(new, order), x.shape)
    return put(x, tape_of(x).array(layout.positions()), new) if layout.size else x


def _view_back(step: Step, dy: Value, name: str, x: Value) -> Value:
    layout: Layout = step.attrs["layout"]
    sizes = tuple(n if stride else min(n, 1) for n, stride in zip(*layout[:2], strict=True))
    if repeated := tuple(axis for axis, size in enumerate(sizes) if size != layout.shape[axis]):
        dy = tape_of(dy).call("sum", dy, axis=repeated, keepdims=True)
    layout = layout._replace(shape=sizes)
    if (order := layout.order_covering(x.size)) is not None:
        return reshape(permute(dy, order), x.shape)
    return put(filled(dy, x.shape, 0), tape_of(x).array(layout.positions()), dy, adds=True)


def _view_split(shapes: Shapes, attrs: Attrs) -> Split:
    x, kept = shapes["x"], [axis if isinstance(axis, int) else None for axis in attrs["axes"]]
    along = tuple(axis if axis in kept else None for axis in range(len(x)))
    domain = tuple(size if axis in kept else 1 for axis, size in enumerate(x))
    return Split(domain, {"x": along}, (tuple(kept),))


VIEW = primitive(
    "view",
    lambda x, *, axes, offset, layout: viewed(x, axes, offset),
    (X,),
    lambda shapes, attrs: attrs["layout"].shape,
    _view_split,
    carry=lambda errors, inputs, *, axes, offset, layout: viewed(errors[0], axes, offset),
    pullback=_view_back,
)


def checked(index: Value, size: int) -> Value:
    """Counted from 0. The data drawn for an input that comes here stay below `size`."""
    return tape_of(index).one(INDEX, index, size=size)


def take(x: Value, index: Value, lead: int = 0, trail: int = 0) -> Value:
    """`index` is flat within the axes between the first `lead` and the last `trail`.

    Its own first `lead` axes broadcast against those of `x`.
    """
    return tape_of(x).one(TAKE, x, index, lead=lead, trail=trail)


def put(
    x: Value, index: Value, new: Value, lead: int = 0, trail: int = 0, *, adds: bool = False
) -> Value:
    """Writes or adds where `take` would read."""
    shape = _taken_shape({"x": x.shape, "index": index.shape}, {"lead": lead, "trail": trail})
    op = ADD_AT if adds else PUT
    return tape_of(x).one(op, x, index, broadcast(new, shape), lead=lead, trail=trail)


def rearranged(x: Value, arrange: Callable[[Array], Any]) -> Value:
    """What a function that only moves elements would give."""
    return take(x, tape_of(x).array(np.asarray(arrange(np.arange(x.size).reshape(x.shape)))))


def _taken_shape(shapes: Shapes, attrs: Attrs) -> Shape:
    x, index, lead = shapes["x"], shapes["index"], attrs["lead"]
    if broadcast_shape({"x": x[:lead], "index": index[:lead]}) != x[:lead]:
        raise ValueError(f"index {list(index)} does not fit {list(x)}")
    return (*x[:lead], *index[lead:], *x[len(x) - attrs["trail"] :])


def _places(x: Array, index: Array, lead: int, trail: int) -> tuple[Array, tuple[Array, ...]]:
    """`x` with one axis for those that are indexed, and the key to it."""
    end = x.ndim - trail
    flat = x.reshape(*x.shape[:lead], math.prod(x.shape[lead:end]), *x.shape[end:])
    rows = np.indices((*x.shape[:lead], *[1] * (index.ndim - lead)), sparse=True)[:lead]
    return flat, (*rows, index)


def _take(x: Array, index: Array, *, lead: int, trail: int) -> Array:
    flat, key = _places(x, index, lead, trail)
    return np.asarray(flat[key])


def _put(x: Array, index: Array, new: Array, *, lead: int, trail: int, adds: bool = False) -> Array:
    return Writes(*_places(x, index, lead, trail), new, adds).result().reshape(x.shape)


_add_at = partial(_put, adds=True)


def _add_at_error(
    precision: Precision, y: Array, x: Array, index: Array, new: Array, **attrs: Any
) -> Terms:
    def gathered(measure: Callable[[Array], Array]) -> Array:
        return _add_at(measure(x) * 1.0, index, measure(new) * 1.0, **attrs)

    fractional = (gathered(lambda terms: terms != np.rint(terms)) > 0) | precision.rescaled
    count, stored = gathered(lambda terms: terms != 0), precision.narrow * np.abs(y - x)
    return Terms(precision, count, gathered(np.abs), y, np.abs(y), fractional, stored)


def _carry_take(errors: Sequence[Array], inputs: Sequence[Array], **attrs: Any) -> Array:
    unsure = errors[1][(..., *[None] * attrs["trail"])] > 0
    return np.where(unsure, np.inf, _take(errors[0], inputs[1], **attrs))


def _carry_by(move: Callable[..., Array]) -> Callable[..., Array]:
    def carry(errors: Sequence[Array], inputs: Sequence[Array], *, lead: int, trail: int) -> Array:
        x, index, new = errors
        unsure = (index > 0).any(tuple(range(lead, index.ndim)))  # it may write anywhere in its row
        moved = move(x, inputs[1], new, lead=lead, trail=trail)
        return np.where(np.asarray(unsure)[(..., *[None] * (x.ndim - lead))], np.inf, moved)

    return carry


def _split_take(shapes: Shapes, attrs: Attrs) -> Split:
    out, lead, trail = _taken_shape(shapes, attrs), attrs["lead"], attrs["trail"]
    along, end = tuple(range(len(out))), len(out) - trail
    x = (*along[:lead], *[None] * (len(shapes["x"]) - lead - trail), *along[end:])
    index = tuple(a if size == out[a] else None for a, size in enumerate(shapes["index"]))
    return Split(out, {"x": x, "index": index}, (along,))


def _split_put(shapes: Shapes, attrs: Attrs) -> Split:
    rows = shapes["x"][: attrs["lead"]]
    maps = {
        name: tuple(a if rows[a : a + 1] == (size,) else None for a, size in enumerate(shape))
        for name, shape in shapes.items()
    }
    return Split(rows, maps, (maps["x"],))


def _take_back(step: Step, dy: Value, name: str, x: Value, index: Value) -> Value:
    return put(filled(dy, x.shape, 0), index, dy, **step.attrs, adds=True)


def _put_back(step: Step, dy: Value, name: str, x: Value, index: Value, new: Value) -> Value:
    if name == "new":
        return take(dy, index, **step.attrs)
    return put(dy, index, filled(dy, (), 0), **step.attrs) if step.op == PUT.name else dy


_WRITING = (X, _PLACES, Input("new")), lambda shapes, attrs: shapes["x"], _split_put
TAKE = primitive(
    "take", _take, (X, _PLACES), _taken_shape, _split_take, carry=_carry_take, pullback=_take_back
)
PUT = primitive("put", _put, *_WRITING, carry=_carry_by(_put), pullback=_put_back)
ADD_AT = primitive(
    "add_at", _add_at, *_WRITING, error=_add_at_error, carry=_carry_by(_add_at), pullback=_put_back
)


def join(parts: Sequence[Value], axis: int) -> Value:
    if len(parts) == 1:
        return parts[0]
    names = ["x", "y", *(f"y{number}" for number in range(2, len(parts)))]
    operands = dict(zip(names, parts, strict=True))
    return tape_of(parts[0]).apply(JOIN, operands, {"axis": axis})[0]


def padded(x: Value, margins: Sequence[tuple[int, int]], number: float) -> Value:
    """`margins` are for the last axes. A negative one cuts."""
    for axis, (before, after) in enumerate(margins, x.ndim - len(margins)):
        x = narrow(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
        first, last = (
            [filled(x, (*x.shape[:axis], size, *x.shape[axis + 1 :]), number)] if size > 0 else []
            for size in (before, after)
        )
        x = join([*first, x, *last], axis)
    return x


def _join_back(step: Step, dy: Value, name: str, **parts: Value) -> Value:
    axis = step.attrs["axis"]
    start = sum(parts[earlier].shape[axis] for earlier in list(parts)[: list(parts).index(name)])
    return narrow(dy, axis, start, start + parts[name].shape[axis])


JOIN = registered(
    replace(
        concat,
        name="<join>",
        pullback=_join_back,
        flops=lambda step: 0,
    )
)
