"""Shape rules of the ops that move elements."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import (
    Geometry,
    Rowwise,
    Shapes,
    Split,
    align,
    collapsed,
    normalise_axes,
    unlike,
)
from optest.ops.core.templates import Template, along_axes, templates


def axis_of(attrs: Attrs, shape: Shape) -> int:
    return normalise_axes(attrs["axis"], shape)[0]


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def with_new_axis(shape: tuple[Any, ...], axis: int, size: Any) -> tuple[Any, ...]:
    """`axis` counts among the axes of the result."""
    if not -len(shape) - 1 <= axis <= len(shape):
        raise ValueError(f"there is no place for a new axis {axis} in the shape {list(shape)}")
    axis %= len(shape) + 1
    return (*shape[:axis], size, *shape[axis:])


def shapes_of_rank(rank: int) -> list[Shape]:
    """Single elements, equal and unequal sizes, partial tiles, long axes and empty ones."""
    tails = [(1, 1), (5, 7), (4, 4), (1, 37), (37, 1), (64, 32), (33, 67), (259, 131), (3, 4099)]
    shapes = []
    for tail in [*tails, (0, 5), (3, 0)]:
        front = {(5, 7): (6, 2, 3), (4, 4): (4, 4, 4), (33, 67): (1, 3, 2)}.get(tail, ())
        padded = (1,) * rank + front + tail
        shapes.append(padded[len(padded) - rank :])
    return shapes


class AlongAxis(Rowwise):
    """Rows along `axis` are independent, and their length differs from tensor to tensor."""

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        domain = collapsed(shapes["x"], [axis_of(attrs, shapes["x"])])
        return Split.aligned(domain, shapes, self.infer(shapes, attrs))


class Permutation(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if len(attrs["axes"]) != len(x):
            raise ValueError(f"axes {list(attrs['axes'])} must name each axis of {list(x)}")
        return (tuple(x[axis] for axis in normalise_axes(attrs["axes"], x)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        return Split(x, {"x": tuple(range(len(x)))}, (normalise_axes(attrs["axes"], x),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return shapes_of_rank(len(attrs["axes"]))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        orders: list[tuple[str, Shape]] = [("K,N", (1, 0)), ("B,K,N", (0, 2, 1))]
        orders += [("K,G,N", (2, 0, 1)), ("K,G,N", (1, 0, 2))]
        orders += [("B,K,G,N", (0, 2, 1, 3)), ("B,K,G,N", (0, 2, 3, 1)), ("N", (0,))]
        orders += [("B,2,K,G,N", (0, 4, 2, 1, 3))]
        return [Template(text, {"axes": axes}) for text, axes in orders]


class Joining(AlongAxis):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        axis = axis_of(attrs, main)
        return {"y": resized(main, axis, unlike(main[axis] // 2 + 1, main))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, axis = shapes["x"], axis_of(attrs, shapes["x"])
        for name, y in shapes.items():
            if len(x) != len(y) or resized(x, axis) != resized(y, axis):
                raise ValueError(
                    f"x {list(x)} and {name} {list(y)} may differ only along axis {axis}"
                )
        return (resized(x, axis, sum(shape[axis] for shape in shapes.values())),)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        pairs = {"x=M,N y=M,K": -1, "x=N,M y=K,M": 0, "x=B,N,M y=B,K,M": 1, "x=N y=K": 0}
        return along_axes(pairs | {"x=M,N y=M,K y2=M,3": 1})


def margins(pads: tuple[int, ...], shape: Shape) -> list[tuple[int, int]]:
    """What is added before and after each axis, in the order of the axes."""
    if len(pads) > 2 * len(shape):
        raise ValueError(f"pads {list(pads)} names more axes than {list(shape)} has")
    listed = list(zip(pads[::2], pads[1::2], strict=True))
    return [(0, 0)] * (len(shape) - len(listed)) + listed[::-1]


class Padding(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        axes = list(zip(x, margins(attrs["pads"], x), strict=True))
        if any(size + min(before, 0) + min(after, 0) < 0 for size, (before, after) in axes):
            raise ValueError(f"pads {list(attrs['pads'])} cuts off more than {list(x)} has")
        mode = attrs.get("mode", "constant")
        for size, margin in axes if mode != "constant" else ():
            if min(margin) < 0 or (any(margin) and size <= max(margin) * (mode == "reflect")):
                raise ValueError(f"mode {mode} cannot pad {list(x)} by {list(attrs['pads'])}")
        return (tuple(size + sum(margin) for size, margin in axes),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        padded = [axis for axis, margin in enumerate(margins(attrs["pads"], x)) if any(margin)]
        return Split.aligned(collapsed(x, padded), shapes, self.infer(shapes, attrs))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        rank = len(attrs["pads"]) // 2
        return [*shapes_of_rank(max(rank, 2)), (2, 3, *range(5, 5 + rank)), (37,)]


class Matrices(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if len(shapes["x"]) < 2:
            raise ValueError(f"x needs at least two axes, but is {list(shapes['x'])}")
        return (shapes["x"],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        def within(box: Sequence[slice]) -> Attrs:
            return {"k": attrs["k"] + box[-2].start - box[-1].start}

        return replace(Split.aligned(shapes["x"], shapes, [shapes["x"]]), within=within)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*shapes_of_rank(2), (3, 7, 5), (2, 3, 4, 9)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("K,N", "N,N", "B,K,N")


def _index_length(x: Shape, axis: int) -> int:
    """Longer than a short axis, so that indices repeat."""
    return unlike(x[axis] + 3, x) if x[axis] else 0


def check_target(x: Shape, axis: int, index: Shape) -> None:
    if not x[axis] and 0 not in index:
        raise ValueError(f"axis {axis} of x {list(x)} is empty, so no index can point into it")


class Taking(Rowwise):
    """The axes of `index` take the place of `axis`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"index": (_index_length(main, axis_of(attrs, main)),)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, index, axis = shapes["x"], shapes["index"], axis_of(attrs, shapes["x"])
        check_target(x, axis, index)
        return (resized(x, axis, *index),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x, axis = shapes["x"], axis_of(attrs, shapes["x"])
        domain, whole = collapsed(x, [axis]), (None,) * len(shapes["index"])
        along = align(x, domain)
        return Split(
            domain, {"x": along, "index": whole}, (along[:axis] + whole + along[axis + 1 :],)
        )

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        rows = {"x=N,M index=K": 0, "x=N,M index=B,K": 0, "x=N,M index=": 0}
        return along_axes(rows | {"x=M,N index=K": -1, "x=B,N,M index=K": 1, "x=N index=K": 0})


def _check_within(x: Shape, index: Shape, axis: int) -> None:
    if any(size > x[at] for at, size in enumerate(index) if at != axis):
        raise ValueError(f"index {list(index)} may exceed x {list(x)} only along axis {axis}")
    check_target(x, axis, index)


class Gathering(AlongAxis):
    """`index` has the axes of `x`, and is no larger except along `axis`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        axis = axis_of(attrs, main)
        return {"index": resized(main, axis, _index_length(main, axis))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, index = shapes["x"], shapes["index"]
        if len(x) != len(index):
            raise ValueError(
                f"x {list(x)} and index {list(index)} must have the same number of axes;"
                " the Gather of ONNX and MindSpore is called take"
            )
        _check_within(x, index, axis_of(attrs, x))
        return (index,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        axis = axis_of(attrs, shapes["x"])
        alike = len({resized(shape, axis) for shape in shapes.values()}) == 1
        return super().split(shapes, attrs) if alike else None

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        alike = {"x=M,N index=M,K": -1, "x=N,M index=K,M": 0, "x=B,N,M index=B,K,M": 1}
        return along_axes(alike | {"x=N index=K": 0, "x=G+1,N,M+2 index=G,K,M": 1})


class ScatterShapes(Gathering):
    """`index` is no larger than `src`, nor than `x` except along `axis`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        axis = axis_of(attrs, main)
        index = given.get("index", given.get("src", resized(main, axis, _index_length(main, axis))))
        return {"index": index, "src": index}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, index, src, axis = (
            shapes["x"],
            shapes["index"],
            shapes["src"],
            axis_of(attrs, shapes["x"]),
        )
        if not len(x) == len(index) == len(src):
            listing = f"x {list(x)}, index {list(index)} and src {list(src)}"
            raise ValueError(f"{listing} must have the same number of axes")
        if any(size > room for size, room in zip(index, src, strict=True)):
            raise ValueError(f"index {list(index)} must not be larger than src {list(src)}")
        _check_within(x, index, axis)
        return (x,)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        alike = {"x=M,N index=M,K": -1, "x=N,M index=K,M": 0, "x=B,N,M index=B,K,M": 1}
        return along_axes(alike | {"x=N index=K": 0, "x=M+1,N index=M,K src=M+2,K+1": 1})


class Tuples(Geometry):
    """The last axis of `index` lists coordinates in `x`, whose other axes come whole."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        batch = main[: attrs.get("batch_dims", 0)]
        indexed = main[len(batch) :][: max(len(main) - len(batch) - 1, 1)]
        return {"index": (*batch, (2 * math.prod(indexed) + 2) // 3, len(indexed))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, index, batch = shapes["x"], shapes["index"], attrs.get("batch_dims", 0)
        if len(index) <= batch or x[:batch] != index[:batch]:
            cause = f"must start with {batch} axes of x {list(x)}, and" if batch else "must"
            raise ValueError(f"index {list(index)} {cause} have an axis for the coordinates")
        if not 1 <= index[-1] <= len(x) - batch:
            raise ValueError(
                f"the last axis of index {list(index)} must hold from 1 to {len(x) - batch}"
                f" coordinates, for x {list(x)}"
            )
        for axis in range(batch, batch + index[-1]):
            check_target(x, axis, index)
        return ((*index[:-1], *x[batch + index[-1] :]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x, index = shapes["x"], shapes["index"]
        split = Split.aligned(
            x[attrs["batch_dims"] + index[-1] :], shapes, self.infer(shapes, attrs)
        )
        return replace(split, inputs={**split.inputs, "index": (None,) * len(index)})

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(37,), *shapes_of_rank(2), (3, 7, 5), (4, 4, 4), (2, 3, 4, 9)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        plain = ("x=N,M index=K,1", "x=M,N index=K,2", "x=G,M,N index=B,3,2", "x=G,3,N index=3")
        batched = ("x=B,N,M index=B,K,1", "x=G,2,M,N index=G,2,2")
        return [
            *(Template(text, {"batch_dims": 0}) for text in plain),
            *(Template(text, {"batch_dims": n}) for n, text in enumerate(batched, 1)),
        ]


class Ranking(AlongAxis):
    """Values and their indices: all along `axis`, or the first `k`."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, axis = shapes["x"], axis_of(attrs, shapes["x"])
        if (k := attrs.get("k", x[axis])) > x[axis]:
            raise ValueError(f"k is {k}, but axis {axis} of {list(x)} has {x[axis]} elements")
        return (resized(x, axis, k),) * 2
