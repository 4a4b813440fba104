"""Shape rules of the norms, whose parameters have one element for each column or channel."""

from collections.abc import Sequence

from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import AxisMap, Geometry, Rowwise, Shapes, Split, align
from optest.ops.core.templates import IMAGE, Template, templates

_PARAMETERS = ("weight", "bias", "mean", "var")


def _check_parameters(shapes: Shapes, size: int, place: str) -> None:
    for name, shape in shapes.items():
        if name != "x" and shape != (size,):
            raise ValueError(
                f"{name} is {list(shape)}, but must be [{size}]: one element for each {place} "
                f"of x {list(shapes['x'])}"
            )


class OverLastAxis(Rowwise):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return dict.fromkeys(_PARAMETERS, main[-1:])

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if not x:
            raise ValueError("x needs at least one axis")
        _check_parameters(shapes, x[-1], "column")
        return (x,)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", "N", "B,M,N")


class PerChannel(Geometry):
    """`x` is (batch, channels, ...)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return dict.fromkeys(_PARAMETERS, main[1:2])

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if len(x) < 2:
            raise ValueError(f"x is {list(x)}, but needs a batch axis and a channel axis")
        _check_parameters(shapes, x[1], "channel (axis 1)")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        along = align(x, x)
        maps: dict[str, AxisMap] = dict.fromkeys(shapes, along[1:2])
        return Split(x, maps | {"x": along}, (along,))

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
