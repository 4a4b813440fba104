"""Activations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.activation import gates
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Either, Precision, relative
from optest.ops.core.conventions import LIMIT_AT_INFINITY, Choices
from optest.ops.core.geometry import Elementwise, Geometry, Shapes, Split, align
from optest.ops.core.recipes import pointwise, sprinkled
from optest.ops.core.record import NUMBERS, Input, Op
from optest.ops.core.templates import SOME_ROWS, Template, templates
from optest.ops.reference.composition import composed

_X = (Input("x"),)
_WIDE_X = (Input("x", pointwise(sigma=3)),)
_KINKED_AT_THREE = (Input("x", pointwise(kinks=(-3, 3), sigma=3)),)
_LIMITS = (LIMIT_AT_INFINITY,)
_ALPHAS = (0.5, 1, 0.2, 0.01, 2, 0)

relu = Op("relu", lambda x: np.maximum(x, 0), None, _X, kinds=NUMBERS)
relu6 = Op(
    "relu6",
    lambda x: np.minimum(np.maximum(x, 0), 6),
    None,
    (Input("x", pointwise(kinks=(6, 0), sigma=5)),),
    kinds=NUMBERS,
)


def _leaky_relu(x: Array, *, alpha: float, follow: Choices) -> Array:
    if alpha:
        return np.where(x >= 0, x, alpha * x)
    return follow.patch(LIMIT_AT_INFINITY, x == -np.inf, np.maximum(x, 0), formula=np.nan)


leaky_relu = Op(
    "leaky_relu",
    _leaky_relu,
    relative(2),  # alpha is rounded, then the product
    _X,
    attrs=(Attr("alpha", attrs.real, 0.01, {"negative_slope": attrs.real}, _ALPHAS),),
    conventions=_LIMITS,
)


def _elu(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


def _elu_error(precision: Precision, y: Array, x: Array, *, alpha: float) -> Array:
    # exp(x) − 1 cancels near 0, though every fit of exp is good there.
    return np.where(
        x > 0, 0, abs(alpha) * gates.gate_error(precision, -np.expm1(x), np.exp(x) * (x < -0.1))
    )


elu = Op(
    "elu", _elu, _elu_error, _WIDE_X, attrs=(Attr("alpha", attrs.real, 1.0, examples=_ALPHAS),)
)


def _gated(x: Array, gate: Array, follow: Choices) -> Array:
    y = np.where(gate == 0, 0, x * gate)
    return follow.patch(LIMIT_AT_INFINITY, x == -np.inf, y, formula=np.nan)


def _gated_error(
    precision: Precision,
    y: Array,
    x: Array,
    through_tanh: Callable[[Precision, Array], Any] = gates.through_tanh,
) -> Array:
    """Of x times a gate. The gate may be a difference from 1, whose error x then magnifies."""
    gate = np.where(x == 0, 0.5, y / x)
    of_gate = gates.beside_one(precision, gate) + through_tanh(precision, gate)
    cancelling = gates.capped(x) * of_gate
    fit = 2 * gates.EXP_FIT * precision.work * (1 - gate) * np.abs(y)
    return np.asarray(relative(5, library=8)(precision, y) + fit + cancelling)


def _hsigmoid(x: Array) -> Array:
    return np.asarray(np.clip(x + 3, 0, 6) / 6)


def _hsigmoid_error(precision: Precision, y: Array, x: Array) -> Array:
    # x/6 + 1/2 cancels near −3.
    return np.asarray(precision.unit * (3 * y + (np.abs(x) < 3.1)))


def _hswish(x: Array, *, follow: Choices) -> Array:
    return _gated(x, _hsigmoid(x), follow)


def _hswish_error(precision: Precision, y: Array, x: Array) -> Array:
    error: Array = precision.unit * (4 * np.abs(y) + np.where(np.abs(x) < 3.1, np.abs(x), 0))
    return error


hsigmoid = Op("hsigmoid", _hsigmoid, _hsigmoid_error, _KINKED_AT_THREE, aliases=("hardsigmoid",))
hswish = Op(
    "hswish", _hswish, _hswish_error, _KINKED_AT_THREE, conventions=_LIMITS, aliases=("hardswish",)
)


def _sigmoid_error(precision: Precision, y: Array, x: Array) -> Array:
    return gates.gate_error(precision, y, y * (1 - y)) + gates.through_tanh(precision, y)


def _tanh_error(precision: Precision, y: Array, x: Array) -> Either:
    # Forms such as 2·sigmoid(2x) − 1 cancel near 0.
    error = relative(2, library=16)(precision, y) + gates.beside_one(precision, np.abs(y))
    return Either(error + precision.tanh * np.abs(y), gates.tanh_fit(precision, x))


def softplus_shortcut(x: Array) -> Array:
    """What PyTorch's definition leaves out: past 20 it gives x, even in float64."""
    return np.where(x > 20, np.exp(-x), 0)


def _softplus_error(precision: Precision, y: Array, x: Array) -> Array:
    return np.asarray(gates.gate_error(precision, y, -np.expm1(-y)) + softplus_shortcut(x))


sigmoid = Op("sigmoid", gates.sigmoid, _sigmoid_error, _WIDE_X, aliases=("logistic", "expit"))
logsigmoid = composed("logsigmoid", {"y": "-softplus(-x)"}, _WIDE_X, gradient=False)
tanh = Op("tanh", np.tanh, _tanh_error, (Input("x", pointwise(sigma=2)),))
softplus = Op("softplus", gates.softplus, _softplus_error, _WIDE_X)
softsign = composed("softsign", {"y": "x / (1 + abs(x))"}, _WIDE_X)


def _silu(x: Array, *, follow: Choices) -> Array:
    return _gated(x, gates.sigmoid(x), follow)


def _mish(x: Array, *, follow: Choices) -> Array:
    return _gated(x, gates.mish_gate(x), follow)


def _mish_error(precision: Precision, y: Array, x: Array) -> Array:
    return _gated_error(precision, y, x, lambda precision, gate: precision.tanh * gate)


def _gelu(x: Array, *, approximate: str, follow: Choices) -> Array:
    return _gated(x, gates.gelu_gate(x, approximate), follow)


def _gelu_error(precision: Precision, y: Array, x: Array, *, approximate: str) -> Array:
    if approximate == "none":  # there is no tanh in it, and the other form must not pass for it
        precision = replace(precision, tanh=0.0)
    # The usual short fit of erf is off by a few more roundings of 1.
    return np.asarray(_gated_error(precision, y, x) + 4 * precision.work * gates.capped(x, 6))


def _gelu_form(value: Any) -> str:
    forms = {None: "none", False: "none", "none": "none", True: "tanh", "tanh": "tanh"}
    if not isinstance(value, str | bool | None) or value not in forms:
        raise ValueError("must be none or tanh")
    return forms[value]


silu = Op("silu", _silu, _gated_error, _WIDE_X, conventions=_LIMITS, aliases=("swish",))
mish = Op("mish", _mish, _mish_error, _WIDE_X, conventions=_LIMITS)
gelu = Op(
    "gelu",
    _gelu,
    _gelu_error,
    (Input("x", pointwise(sigma=2)),),
    attrs=(Attr("approximate", _gelu_form, "none", examples=("none", "tanh")),),
    conventions=_LIMITS,
)
swiglu = composed(
    "swiglu",
    {"out": "silu(x) * y"},
    (*_WIDE_X, Input("y", pointwise(kinks=(1,), second=True))),
    geometry=Elementwise(),
    conventions=_LIMITS,
    aliases=("silu_and_mul", "silu_mul"),
)


class ChannelSlopes(Geometry):
    """`w` has one element, or one for each channel of `x` (axis 1)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"w": main[1:2] or (1,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, w = shapes["x"], shapes["w"]
        if w not in ((), (1,), x[1:2]):
            cause = (
                f"w is {list(w)}, but must hold 1 element or one for each channel of x {list(x)}"
            )
            raise ValueError(cause)
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x, w = shapes["x"], shapes["w"]
        along = (None,) * len(w) if w in ((), (1,)) else (1,)
        return Split(x, {"x": align(x, x), "w": along}, (align(x, x),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shared: list[Shape] = [(), (37,), (2, 3, 5, 37)]
        own: list[Shape] = [(1, 1), (5, 67), (4, 4, 4), (2, 3, 5, 37), (0, 3, 2), (2, 0, 3)]
        return [*own, (3, 2, 4099), *({"x": x, "w": (1,)} for x in shared)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("B,C,N", "M,C", "B,C,G,N", "x=M,N w=1", "x=N w=", M=SOME_ROWS)


def per_channel(w: Array, x: Array) -> Array:
    return w.reshape(()) if w.size == 1 else w.reshape(w.shape + (1,) * (x.ndim - 2))


def _prelu(x: Array, w: Array) -> Array:
    return np.where(x >= 0, x, x * per_channel(w, x))


_SLOPES = {
    "random": lambda draw, site: draw.normal() / 2,
    # Past 1, max(x, w·x) is no longer prelu.
    "edge": lambda draw, site: sprinkled(draw, draw.pick((-1.5, 2.0, 0.25)), draw.normal(), 0.3),
}
prelu = Op(
    "prelu", _prelu, relative(1), (Input("x"), Input("w", _SLOPES)), geometry=ChannelSlopes()
)
