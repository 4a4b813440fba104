"""pixel_shuffle, which turns each run of channels into a square of pixels."""

from collections.abc import Sequence

from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.windows import IMAGE_SIZES
from optest.ops.catalogue.movement.following import call, reshaped
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes
from optest.ops.core.record import ANY_KIND, Input, Output
from optest.ops.core.templates import SOME_ROWS, Template, templates
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value


class Shuffling(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, factor = shapes["x"], attrs["factor"]
        if len(x) < 3:
            raise ValueError(f"x must be [..., channels, height, width], but is {list(x)}")
        if x[-3] % factor**2:
            raise ValueError(f"the {x[-3]} channels of x do not divide into squares of {factor**2}")
        return ((*x[:-3], x[-3] // factor**2, x[-2] * factor, x[-1] * factor),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shapes = [(1, 1, 1, 1), (2, 3, 5, 7), (2, 4, 8, 8), (1, 2, 3, 131), (0, 2, 3, 5)]
        return [(n, c * attrs["factor"] ** 2, h, w) for n, c, h, w in shapes]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        image = "C*factor*factor,H,W"
        return templates(f"B,{image}", image, C=SOME_ROWS, **IMAGE_SIZES[2])


def _shuffle(graph: Graph, x: Value, *, factor: int) -> Value:
    (shape,) = Shuffling().infer({"x": x.shape}, {"factor": factor})
    planes = x.size // max(factor**2 * x.shape[-2] * x.shape[-1], 1)
    squares = reshaped(x, (planes, factor, factor, *x.shape[-2:]))
    return reshaped(call("transpose", squares, axes=(0, 3, 1, 4, 2)), shape)


_SPELLINGS = {"upscale_factor": attrs.positive_count}
pixel_shuffle = from_decomposition(
    "pixel_shuffle",
    _shuffle,
    (Input("x"),),
    (Output("y"),),
    (Attr("factor", attrs.positive_count, 2, _SPELLINGS, (2, 3, 4, 1)),),
    geometry=Shuffling(),
    kinds=ANY_KIND,
)
