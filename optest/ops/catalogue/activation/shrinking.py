"""Activations that are relu, elu or `clip` with other constants."""

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Elementwise, Shapes
from optest.ops.core.recipes import pointwise
from optest.ops.core.record import Input, Op
from optest.ops.reference.composition import composed

_WIDE_X = (Input("x", pointwise(sigma=3)),)

_SCALE, _ALPHA = 1.0507009873554805, 1.6732632423543772

# Below 0, libraries find both slopes from the output. elu_grad brings its conventions to the rest.
selu = composed(
    "selu",
    {"y": f"{_SCALE} * elu(x, alpha={_ALPHA})"},
    _WIDE_X,
    gradient=False,
    derivative={
        "elsewhere": f"{_SCALE} * elu_grad(x, dy, alpha={_ALPHA})",
        "x": f"where(x < 0, dy * (y + {_SCALE * _ALPHA}), elsewhere)",
    },
)
celu = composed(
    "celu",
    {"y": "where(x > 0, x, alpha * elu(x / alpha))"},
    _WIDE_X,
    attrs=(Attr("alpha", attrs.positive, 1.0, examples=(1, 0.5, 2, 0.3), typical=0.5),),
    gradient=False,
    derivative={"x": "where(x < 0, dy * (y / alpha + 1), elu_grad(x, dy))"},
)


class _Limits(Elementwise):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if attrs["min_val"] > attrs["max_val"]:
            raise ValueError(f"min_val {attrs['min_val']} is above max_val {attrs['max_val']}")
        return super().infer(shapes, attrs)


hardtanh = composed(
    "hardtanh",
    {"y": "clip(x, min=min_val, max=max_val)"},
    (Input("x", samples.around_attrs(("min_val", "max_val"))),),
    attrs=(
        Attr("min_val", attrs.real, -1.0, {"min": attrs.real}, (-1, 0, -2.5, -0.3)),
        Attr("max_val", attrs.real, 1.0, {"max": attrs.real}, (1, 6, 0.5, 0.7)),
    ),
    gradient=False,
    geometry=_Limits(),
)


def _softshrink(x: Array, *, lambd: float) -> Array:
    return np.asarray(x - np.clip(x, -lambd, lambd))


def _softshrink_error(precision: Precision, y: Array, x: Array, *, lambd: float) -> Array:
    # lambd comes rounded, and then cancels.
    rounding = precision.common * lambd
    return np.where(np.abs(x) >= lambd - rounding, rounding + precision.work * np.abs(y), 0)


softshrink = Op(
    "softshrink",
    _softshrink,
    _softshrink_error,
    (Input("x", samples.around_attrs(("lambd",), mirrored=True)),),
    attrs=(Attr("lambd", attrs.not_negative, 0.5, examples=(0.5, 1, 0.3, 2, 0)),),
    derivative={"x": "relu_grad(abs(x) - lambd, dy)"},
)
threshold = composed(
    "threshold",
    {"y": "where(x <= threshold, value, x)"},
    (Input("x", samples.around_attrs(("threshold",))),),
    attrs=(
        Attr("threshold", attrs.real, examples=(1, 0, -0.5, 0.1)),
        Attr("value", attrs.real, examples=(0, 20, -1, 0.3), typical=20),
    ),
    gradient=False,
    geometry=Elementwise(),
)
