"""Shape rules of the norms, whose parameters have one element for each column or channel."""

import math
from collections.abc import Sequence
from dataclasses import replace

from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import (
    AxisMap,
    Geometry,
    Rowwise,
    Shapes,
    Split,
    align,
    collapsed,
    normalise_axes,
)
from optest.ops.core.templates import IMAGE, SOME_ROWS, Template, along_axes, templates

_PARAMETERS = ("weight", "bias", "mean", "var", "running_mean", "running_var")


def _check_parameters(shapes: Shapes, wanted: Shape, place: str) -> None:
    for name, shape in shapes.items():
        if name != "x" and shape != wanted:
            raise ValueError(
                f"{name} is {list(shape)}, but must be {list(wanted)}: one element for each "
                f"{place} of x {list(shapes['x'])}"
            )


class OverLastAxes(Rowwise):
    """A row is all the axes from `axis` on."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return dict.fromkeys(_PARAMETERS, main[attrs.get("axis", -1) :])

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if not x:
            raise ValueError("x needs at least one axis")
        (first,) = normalise_axes(attrs.get("axis", -1), x)
        _check_parameters(shapes, x[first:], "column")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        domain = collapsed(x, range(len(x))[attrs.get("axis", -1) :])
        return Split.aligned(domain, shapes, (x,))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return [*templates("M,N", "N", "B,M,N"), *along_axes({"M,G,N": 1}, M=SOME_ROWS)]


class ForEachRow(OverLastAxes):
    """A statistic of each of those rows."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (super().infer(shapes, attrs)[0][: attrs.get("axis", -1)],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = super().split(shapes, attrs)
        return split and replace(split, outputs=(split.outputs[0][: attrs.get("axis", -1)],))


class PerChannel(Geometry):
    """`x` is (batch, channels, ...)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return dict.fromkeys(_PARAMETERS, main[1:2])

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if len(x) < 2:
            raise ValueError(f"x is {list(x)}, but needs a batch axis and a channel axis")
        _check_parameters(shapes, x[1:2], "channel (axis 1)")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return _by_channels(shapes, range(len(shapes["x"])))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shapes: list[Shape] = [(1, 1), (5, 9), (9, 9, 9), (3, 1, 7), (2, 9, 1, 1), (2, 16, 4, 8)]
        return [*shapes, (3, 10, 5, 7), (2, 5, 2, 3, 4), (2, 1031, 3), (2, 3, 67, 63), (0, 3, 4)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,N", "B,C,H,W", "M,C", H=IMAGE, W=IMAGE)


class InGroups(PerChannel):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        (x,) = super().infer(shapes, attrs)
        if x[1] % attrs["groups"]:
            raise ValueError(f"{x[1]} channels do not divide into {attrs['groups']} groups")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        return Split.aligned((x[0], *[1] * (len(x) - 1)), shapes, (x,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        """As (batch, channels in a group, ...)."""
        shapes: list[Shape] = [(2, 1, 1), (5, 4), (4, 1, 9), (4, 3, 11), (3, 4, 4, 8), (3, 5, 3, 7)]
        shapes += [(2, 2, 2, 3, 4), (2, 67, 3), (3, 2, 23, 23), (1, 2, 67, 63), (0, 2, 4)]
        return [(batch, each * attrs["groups"], *rest) for batch, each, *rest in shapes]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        many = Template("B,32*G,N", {"groups": 32})
        return [*templates("B,groups*C,N", "B,groups*C,H,W", "M,groups*C", H=IMAGE, W=IMAGE), many]


class PerInstance(PerChannel):
    """A row is one channel of one sample."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        (x,) = super().infer(shapes, attrs)
        if not x[1] or math.prod(x[2:]) < 2:
            raise ValueError(f"x is {list(x)}, but needs channels of at least two values each")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return _by_channels(shapes, (0, 1))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,N", "B,C,H,W", "B,G,2,H,W", H=IMAGE, W=IMAGE)


class AcrossTheBatch(PerChannel):
    """A row is one channel of all the samples. The outputs are y and the running statistics."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        (x,) = super().infer(shapes, attrs)
        if x[0] * math.prod(x[2:]) < 2:
            raise ValueError(f"x is {list(x)}, but training needs two values in each channel")
        return x, x[1:2], x[1:2]

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = _by_channels(shapes, (1,))
        return replace(split, outputs=(*split.outputs, *[split.inputs["weight"]] * 2))


def _by_channels(shapes: Shapes, cut: Sequence[int]) -> Split:
    x = shapes["x"]
    domain = tuple(size if axis in cut else 1 for axis, size in enumerate(x))
    along = align(x, domain)
    maps: dict[str, AxisMap] = dict.fromkeys(shapes, along[1:2])
    return Split(domain, maps | {"x": along}, (along,))


class AlongChannels(PerChannel):
    """Each element depends on its neighbours along axis 1."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if len(x := shapes["x"]) < 3:
            raise ValueError(f"x is {list(x)}, but must be (batch, channels, pixels, ...)")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return Rowwise().split(shapes, {"axis": 1})

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,H,W", "B,C,N", H=IMAGE, W=IMAGE)
