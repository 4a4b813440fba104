"""Ops that give the same elements another shape, or repeat them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement import settings
from optest.ops.catalogue.movement.following import call, carried_by, reshaped
from optest.ops.catalogue.movement.shapes import resized, shapes_of_rank
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import AxisMap, Geometry, Shapes, Split
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.templates import COUNT, IMAGE, SOME_ROWS, Sized, Template, templates
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value

_X, _Y = (Input("x"),), (Output("y"),)
_SIZES = settings.list_of(settings.size_or_open)


def _with_shapes(name: str, targets: dict[str, str]) -> list[Template]:
    """From each template's text to the expression of its attr."""
    return [Template(text, {name: Sized(to)}, {"M": SOME_ROWS}) for text, to in targets.items()]


def _written(shape: Sequence[int]) -> list[str]:
    return ["N" if size == -1 else str(size) for size in shape]


def _shape_within(shape: Shape, domain: Shape, along: AxisMap, box: Sequence[slice]) -> Attrs:
    def size_in_box(size: int, at: int | None) -> int:
        return size if at is None else size // domain[at] * (box[at].stop - box[at].start)

    return {"shape": tuple(map(size_in_box, shape, along))}


def _axes_by_start(shape: Shape) -> dict[int, int]:
    """Those longer than 1, by the product of the sizes before them."""
    return {math.prod(shape[:axis]): axis for axis, size in enumerate(shape) if size > 1}


class Reshaping(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        count, shape = math.prod(shapes["x"]), attrs["shape"]
        known = math.prod(size for size in shape if size != -1)
        if -1 in shape and (shape.count(-1) > 1 or not known):
            raise ValueError(f"the shape {list(shape)} leaves the size of -1 open")
        settled = tuple(count // known if size == -1 else size for size in shape)
        if math.prod(settled) != count:
            raise ValueError(f"x {list(shapes['x'])} cannot become {list(shape)}")
        return (settled,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        """Each run of axes that holds the same elements in both shapes is cut at its first."""
        x, (y,) = shapes["x"], self.infer(shapes, attrs)
        if 0 in x:
            return None
        of_x, of_y = _axes_by_start(x), _axes_by_start(y)
        starts = [start for start in of_x if start in of_y]
        domain = tuple(math.gcd(x[of_x[start]], y[of_y[start]]) for start in starts)
        along_x = tuple(map({of_x[s]: at for at, s in enumerate(starts)}.get, range(len(x))))
        along_y = tuple(map({of_y[s]: at for at, s in enumerate(starts)}.get, range(len(y))))
        within = partial(_shape_within, y, domain, along_y)
        return Split(domain, {"x": along_x}, (along_y,), within=within)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        known = math.prod(size for size in attrs["shape"] if size != -1)
        return [(), (known,), *((*rest, known) for rest in shapes_of_rank(2))]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        if isinstance(shape := attrs.get("shape"), tuple):
            sizes = _written(shape)
            return templates(",".join(sizes[::-1]), "*".join(sizes) or "1")
        targets = {"M,N": "(M * N,)", "K,M": "(M, K)", "G,M,N": "(-1, N)", "M,G*N": "(M, G, N)"}
        return _with_shapes("shape", targets | {"G,M,3,N": "(G, -1, 1)", "1,1": "()"})


def _reshape(x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


reshape = Op(
    "reshape",
    _reshape,
    None,
    _X,
    attrs=(Attr("shape", _SIZES, examples=((-1,), (2, -1), (-1, 3))),),
    geometry=Reshaping(),
    kinds=ANY_KIND,
    aliases=("view",),
    carry=carried_by(_reshape),
    pullback=lambda step, dy, name, x: call("reshape", dy, shape=x.shape),
)


def _broadcast_shape(x: Shape, shape: Shape) -> Shape:
    added = len(shape) - len(x)
    if added >= 0 and -1 not in shape[:added]:
        pairs = list(zip((1,) * added + x, shape, strict=True))
        if all(own in (1, size) or size == -1 for own, size in pairs):
            return tuple(own if size == -1 else size for own, size in pairs)
    raise ValueError(f"x {list(x)} does not broadcast to {list(shape)}")


class Expanding(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (_broadcast_shape(shapes["x"], attrs["shape"]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        (y,) = self.infer(shapes, attrs)
        split = Split.aligned(y, shapes, [y])
        return replace(split, within=partial(_shape_within, y, y, split.outputs[0]))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        full = tuple(37 if size == -1 else size for size in attrs["shape"])
        ones = [(*full[:axis], 1, *full[axis + 1 :]) for axis in range(len(full))]
        return list(dict.fromkeys([*(full[axis:] for axis in range(len(full) + 1)), *ones]))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        if isinstance(attrs.get("shape"), tuple):
            return templates(*(",".join(map(str, each)) for each in self.edges(attrs)))
        targets = {"N": "(M, N)", "M,1": "(M, N)", "K,1": "(K, M)", "G,1,N": "(-1, M, -1)"}
        return _with_shapes("shape", targets | {"": "(N,)", "M,1,1": "(G, M, 3, N)"})


def _broadcast_to(x: Array, *, shape: Shape) -> Array:
    return np.broadcast_to(x, _broadcast_shape(x.shape, shape))


def _broadcast_back(step: Step, dy: Value, name: str, x: Value) -> Value:
    own = (1,) * (dy.ndim - x.ndim) + x.shape
    repeated = tuple(axis for axis, size in enumerate(own) if size != dy.shape[axis])
    total: Value = call("sum", dy, axis=repeated) if repeated else dy
    return reshaped(total, x.shape) if repeated else call("reshape", dy, shape=x.shape)


broadcast_to = Op(
    "broadcast_to",
    _broadcast_to,
    None,
    _X,
    attrs=(Attr("shape", _SIZES, spellings={"size": _SIZES}, examples=((2, -1), (3, -1, -1))),),
    geometry=Expanding(),
    kinds=ANY_KIND,
    aliases=("expand",),
    carry=carried_by(_broadcast_to),
    pullback=_broadcast_back,
)


def _repeats(x: Shape, reps: Shape) -> list[tuple[int, int]]:
    """For each axis of the output, its copies and the size of one. Both count from the right."""
    rank = max(len(x), len(reps))
    return list(zip(*((1,) * (rank - len(each)) + each for each in (reps, x)), strict=True))


class Tiling(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (tuple(map(math.prod, _repeats(shapes["x"], attrs["reps"]))),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(), (37,), *shapes_of_rank(2), (2, 3, 5)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        targets = {"M,N": "(G, 3)", "N": "(G,)", "K,M": "(G,)", "M,K": "(2, G, 1)"}
        return _with_shapes("reps", targets | {"G,M,3": "(1, 2, K)", "B,N": "(G - 1, 1)"})


def _tile(graph: Graph, x: Value, *, reps: Shape) -> Value:
    """One axis at a time, since autodiff may store the gradient's sum over each."""
    pairs = _repeats(x.shape, reps)
    y: Value = call("reshape", x, shape=tuple(size for _, size in pairs))
    for axis, (copies, size) in reversed(list(enumerate(pairs))):
        if copies != 1:
            single, repeated = (resized(y.shape, axis, count, size) for count in (1, copies))
            laid_out = call("broadcast_to", reshaped(y, single), shape=repeated)
            y = reshaped(laid_out, resized(y.shape, axis, copies * size))
    return y


_REPS = settings.list_of(attrs.count)
tile = from_decomposition(
    "tile",
    _tile,
    _X,
    _Y,
    (
        Attr(
            "reps",
            _REPS,
            spellings=dict.fromkeys(("dims", "multiples", "repeats"), _REPS),
            examples=((2,), (2, 3), (3, 1, 2)),
        ),
    ),
    geometry=Tiling(),
    kinds=ANY_KIND,
)


class Folding(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, block = shapes["x"], attrs["block"]
        if len(x) != 4:
            raise ValueError(f"x must be [batch, channels, height, width], but is {list(x)}")
        if x[2] % block or x[3] % block:
            raise ValueError(f"the height and width of x {list(x)} must be multiples of {block}")
        return ((x[0], x[1] * block**2, x[2] // block, x[3] // block),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        outputs = [(1, 1, 1, 1), (2, 3, 5, 7), (4, 4, 4, 4), (1, 33, 1, 3), (1, 2, 3, 259)]
        block = attrs["block"]
        return [(n, c, h * block, w * block) for n, c, h, w in [*outputs, (0, 3, 2, 5)]]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,H*block,W*block", H=COUNT, W=IMAGE, C=SOME_ROWS)


def _space_to_depth(graph: Graph, x: Value, *, block: int, mode: str) -> Value:
    batch, channels, height, width = x.shape
    blocks = reshaped(x, (batch, channels, height // block, block, width // block, block))
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    shape = (batch, channels * block**2, height // block, width // block)
    return reshaped(call("transpose", blocks, axes=order), shape)


_BLOCK_SPELLINGS = dict.fromkeys(("block_size", "blocksize"), attrs.positive_count)
space_to_depth = from_decomposition(
    "space_to_depth",
    _space_to_depth,
    _X,
    _Y,
    (
        Attr("block", attrs.positive_count, 2, _BLOCK_SPELLINGS, (2, 3, 4, 1)),
        Attr("mode", settings.one_of("DCR", "CRD"), "DCR", examples=("DCR", "CRD")),
    ),
    geometry=Folding(),
    kinds=ANY_KIND,
)
