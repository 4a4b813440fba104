"""Shape rules: open inputs, outputs, boundary shapes, and how an op splits into blocks.

A rule raises ValueError, with the cause in the user's terms, for shapes that the op cannot take.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from optest.data.dtypes import Array
from optest.frozen import frozen
from optest.model.programs import Attrs, Shape
from optest.ops.core.templates import SOME_ROWS, Template, along_axes, templates

Shapes = Mapping[str, Shape]
AxisMap = tuple[int | None, ...]
"""For each axis of a tensor, the axis of the domain that it runs along, or None to stay whole."""
Merge = Callable[[Array, Array], Array]
_FEW_ROWS = 16
"""With more rows than this to reduce, one row is a small enough block."""


@frozen
class Whole:
    """The attr `whole`, with which a reduction gives a block's share of its result."""

    elements: int
    """That are reduced to one."""
    count: int
    """Of its terms."""
    divisor: float
    weigh: Callable[..., float] | None = None
    """Gives the divisor, from the narrow arrays of the inputs `weighed_by`."""
    weighed_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Split:
    """The reference may be run on any box of the domain alone.

    An output that does not run along some axis of the domain is the sum of its boxes' outputs.
    A tensor's axis may be a multiple of the domain's, as the heads of queries are of those of keys.
    """

    domain: Shape
    inputs: Mapping[str, AxisMap]
    outputs: tuple[AxisMap, ...]
    is_crossed: bool = False
    """Each box reads whole rows of one large input and columns of another, so it is best square."""
    merge: Merge | None = None
    """Joins two boxes' outputs in place of a sum. It must not fall as either of them rises."""
    within: Callable[[Sequence[slice]], Attrs] | None = None
    """From a box, the attrs that differ in it."""

    @classmethod
    def aligned(cls, domain: Shape, inputs: Shapes, outputs: Sequence[Shape]) -> "Split":
        maps = {name: align(shape, domain) for name, shape in inputs.items()}
        return cls(domain, maps, tuple(align(shape, domain) for shape in outputs))


def align(shape: Shape, domain: Shape) -> AxisMap:
    """Match axes from the right. The domain has size 1 at an axis that must stay whole."""
    places = range(len(domain) - len(shape), len(domain))
    return tuple(
        at if at >= 0 and size == domain[at] != 1 else None
        for at, size in zip(places, shape, strict=True)
    )


class Geometry(ABC):
    elementwise = False
    """Each output element depends only on the input elements at its own place."""
    follows_attrs = False
    """The attrs give all the shapes, so a case needs none."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        """Shapes for open inputs. An input that is in neither this nor `given` takes `main`."""
        return {}

    @abstractmethod
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        """The outputs' shapes."""

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return None

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        """For a reduction that splits further once it has this among its attrs."""
        return None

    @abstractmethod
    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        """What `shapes: edge` stands for. Those that the attrs rule out are dropped later."""

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        """What exams and `fuzz` draw from, the commonest first. `attrs` holds the known ones."""
        return templates("M,N", "N", "B,M,N", "B,G,M,N", "")


def normalise_axes(axis: int | tuple[int, ...] | None, shape: Shape) -> tuple[int, ...]:
    """Counted from 0, in the order given. None means all."""
    if axis is None:
        return tuple(range(len(shape)))
    listed = axis if isinstance(axis, tuple) else (axis,)
    for each in listed:
        if not -len(shape) <= each < len(shape):
            raise ValueError(f"there is no axis {each} in the shape {list(shape)}")
    found = tuple(each % len(shape) for each in listed)
    if len(set(found)) < len(found):
        raise ValueError(f"axis {list(listed)} names one axis twice")
    return found


def collapsed(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def unlike(size: int, taken: Sequence[int]) -> int:
    """The first size from this one that no other axis has: equal sizes hide a mixed-up axis."""
    while size in taken:
        size += 1
    return size


def _listing(shapes: Shapes) -> str:
    return ", ".join(f"{name} is {list(shape)}" for name, shape in shapes.items())


def common_shape(shapes: Shapes) -> Shape:
    if len(set(shapes.values())) > 1:
        raise ValueError(f"the shapes must be equal, but {_listing(shapes)}")
    return next(iter(shapes.values()))


def broadcast_shape(shapes: Shapes) -> Shape:
    rank = max(map(len, shapes.values()))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes.values()]
    sizes = [set(column) - {1} for column in zip(*padded, strict=True)]
    if any(len(options) > 1 for options in sizes):
        raise ValueError(f"the shapes do not broadcast: {_listing(shapes)}")
    return tuple(options.pop() if options else 1 for options in sizes)


class Elementwise(Geometry):
    """Inputs and outputs of one shape."""

    elementwise = True

    def __init__(self, outputs: int = 1) -> None:
        self.outputs = outputs

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (common_shape(shapes),) * self.outputs

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        outputs = self.infer(shapes, attrs)
        return Split.aligned(outputs[0], shapes, outputs)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(), (1,), (3, 0, 5), (7,), (256,), (5, 67), (2, 3, 5, 37), (66_053,)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", "N", "G,M,3,N", "G,2,M,3,N", "", M=SOME_ROWS)


class Broadcasting(Elementwise):
    """Inputs `x` and `y` that broadcast against each other."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (broadcast_shape(shapes),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        pairs: list[tuple[Shape, Shape]] = [
            ((5, 67), ()),
            ((), (3, 11)),
            ((9, 9), (9,)),
            ((9, 9), (9, 1)),
            ((13, 1), (1, 19)),
            ((3, 1, 5, 1), (4, 1, 6)),
            ((0, 3), (1, 3)),
            ((3,), (4099, 3)),
        ]
        return [*super().edges(attrs), *({"x": x, "y": y} for x, y in pairs)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            *("x=M,N y=M,N", "x=N y=N", "x=M,N y=", "x= y=M,N", "x=M,N y=N", "x=M,N y=M,1"),
            *("x=M,1 y=1,N", "x=G,M,N y=M,1", "x=G,1,M,1 y=3,1,N", "x= y="),
            "x=2,G,1,M,N y=2,1,3,1,N",
            M=SOME_ROWS,
        )


def _row_shapes(axis: int) -> list[Shape]:
    """Shapes with a boundary length at this axis: short, past a warp or a block, long, empty."""
    cases = [(1, 1), (9, 1), (9, 2), (9, 9), (8, 32), (9, 33), (130, 7), (8, 257), (9, 1025)]
    cases += [(8, 4099), (2, 16_411), (0, 5), (3, 0)]
    rank = max(2, axis + 1, -axis)
    shapes = []
    for rows, length in cases:
        others = [rows, *[1 if length > 300 else 2] * (rank - 2)]
        shapes.append((*others[: axis % rank], length, *others[axis % rank :]))
    return [*shapes, (37,), (3, 5, 7), (4, 4, 4), (2, 3, 5, 11)]


class Rowwise(Geometry):
    """Inputs and an output of one shape, with elements coupled along `axis` (else the last)."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        normalise_axes(attrs.get("axis", -1), common_shape(shapes))
        return (common_shape(shapes),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        outputs = self.infer(shapes, attrs)
        axes = normalise_axes(attrs.get("axis", -1), outputs[0])
        return Split.aligned(collapsed(outputs[0], axes), shapes, outputs)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return _row_shapes(attrs.get("axis", -1))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return along_axes({"M,N": -1, "N": 0, "B,G,M,N": 3, "N,M": 0, "B,N,M": 1, "G,2,B,N,M": -2})


class Reducing(Geometry):
    """`x` reduced over `axis`, with `keepdims`."""

    def __init__(self, *, additive: bool = False, merge: Merge | None = None) -> None:
        self.additive = additive
        """Parts of a reduced axis can be reduced alone and added up."""
        self.merge = merge
        """How such parts are joined, for an op that takes the attr `whole`."""

    def merge_for(self, attrs: Attrs) -> Merge | None:
        return self.merge

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        x = shapes["x"]
        count = math.prod(x[axis] for axis in normalise_axes(attrs["axis"], x))
        is_long = math.prod(x) <= _FEW_ROWS * count
        return Whole(count, count, count) if is_long and self.merge_for(attrs) else None

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, axes = shapes["x"], normalise_axes(attrs["axis"], shapes["x"])
        kept = tuple(size for axis, size in enumerate(x) if axis not in axes)
        return (collapsed(x, axes) if attrs["keepdims"] else kept,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x, axes = shapes["x"], normalise_axes(attrs["axis"], shapes["x"])
        merge = self.merge_for(attrs) if "whole" in attrs else None
        domain = x if self.additive or merge else collapsed(x, axes)
        along = align(collapsed(x, axes), domain)
        y = tuple(at for axis, at in enumerate(along) if attrs["keepdims"] or axis not in axes)
        return Split(
            domain, {"x": align(x, domain)}, (y,), merge=None if merge is np.add else merge
        )

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        axis = attrs["axis"]
        if axis is None:
            return [(), (1,), (0,), (3, 0), (33,), (3, 5, 7), (9, 1025), (66_053,)]
        return _row_shapes(int(np.ravel(axis)[-1]))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        several = along_axes(
            {"M,N": None, "G,M,N": (0, 2), "B,G,N": (-2, -1), "2,G,3,M,N": (1, 3), "": None}
        )
        return [*Rowwise().templates(attrs), *several]


class GradientOf(Geometry):
    """A gradient op's shapes, from its forward op's.

    Each input that the forward op does not take (its output, the upstream gradient) has the shape
    of the forward output.
    """

    def __init__(
        self,
        forward: Geometry,
        inputs: tuple[str, ...],
        wrt: tuple[str, ...],
        upstream: str = "dy",
    ) -> None:
        self.forward = forward
        self.upstream = upstream
        self.inputs = inputs
        self.wrt = wrt
        self.elementwise = forward.elementwise and len(inputs) == 1

    def _forward_shapes(self, shapes: Shapes, attrs: Attrs) -> Shapes:
        """A gradient op may lack a forward input: a bias, or `x` where it works from `y`."""
        main = next(iter(shapes.values()))
        known = {name: shapes[name] for name in self.inputs if name in shapes}
        derived = self.forward.derive(main, known, attrs) if len(known) < len(self.inputs) else {}
        return {name: known.get(name, derived.get(name, main)) for name in self.inputs}

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        known = {name: shape for name, shape in given.items() if name in self.inputs}
        derived = {**self.forward.derive(main, known, attrs), **known}
        shapes = {name: derived.get(name, main) for name in self.inputs}
        output = self.forward.infer(shapes, attrs)[0]
        return {self.upstream: output, **shapes}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        forward = self._forward_shapes(shapes, attrs)
        output = self.forward.infer(forward, attrs)[0]
        for name, shape in shapes.items():
            if name not in self.inputs and shape != output:
                cause = f"{name} is {list(shape)}, but the forward output is {list(output)}"
                raise ValueError(cause)
        return tuple(forward[name] for name in self.wrt)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = self.forward.split(self._forward_shapes(shapes, attrs), attrs)
        if split is None:
            return None
        maps = {name: split.inputs.get(name, split.outputs[0]) for name in shapes}
        return replace(split, inputs=maps, outputs=tuple(split.inputs[name] for name in self.wrt))

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        forward = self._forward_shapes(shapes, attrs)
        if (whole := self.forward.whole(forward, attrs)) is None:
            return None
        split = self.forward.split(forward, {**attrs, "whole": whole})
        if split and split.merge:  # only the terms of a sum have gradients of their own
            return None
        return replace(whole, weighed_by=tuple(n for n in whole.weighed_by if n in shapes))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return self.forward.edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return self.forward.templates(attrs)


class DependsOnData(Geometry):
    """There is no shape rule: the outputs' shapes are found by running the reference."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        raise ValueError("the shapes of its outputs depend on the data")

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return Elementwise().edges(attrs)
