"""Activations and their gradients."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.bounds import Precision, Terms, relative
from optest.ops.conventions import (
    GRADIENT_AT_NAN,
    LIMIT_AT_INFINITY,
    ZERO_TIMES_NONFINITE,
    Choices,
    Convention,
    masked_product,
    slope_at_nan,
)
from optest.ops.geometry import Geometry, Shapes, Split, align
from optest.ops.record import NUMBERS, Input, Op, gradient_of
from optest.ops.samples import pointwise, sprinkled

PIECEWISE = (GRADIENT_AT_NAN, ZERO_TIMES_NONFINITE)


def _relu(x: Array) -> Array:
    return np.maximum(x, 0)


def _relu_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    slope = follow.patch(RELU_AT_ZERO, x == 0, (x > 0) * 1.0, positive=1, split=0.5)
    return masked_product(dy, slope_at_nan(np.isnan(x), slope, follow), follow)


RELU_AT_ZERO = Convention("relu's slope at 0", ("negative", "positive", "split"))
relu = Op("relu", _relu, None, (Input("x"),), kinds=NUMBERS)
relu_grad = gradient_of(relu, "x dy", _relu_grad, None, conventions=(RELU_AT_ZERO, *PIECEWISE))


def _hswish(x: Array, *, follow: Choices) -> Array:
    y = np.where(x <= -3, 0, np.where(x >= 3, x, x * (x + 3) / 6))
    return follow.patch(LIMIT_AT_INFINITY, x == -np.inf, y, formula=np.nan)


def _hswish_error(precision: Precision, y: Array, x: Array) -> Array:
    # x/6 + 1/2 cancels near −3.
    error: Array = precision.unit * (4 * np.abs(y) + np.where(np.abs(x) < 3.1, np.abs(x), 0))
    return error


def _hswish_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    between = x / 3 + 0.5
    slope = np.where(x <= -3, 0, np.where(x >= 3, 1, between))
    slope = follow.patch(HSWISH_AT_KINKS, np.abs(x) == 3, slope, inner=between)
    # Autodiff of x·relu6(x + 3)/6 multiplies an infinite x by zero.
    slope = follow.patch(LIMIT_AT_INFINITY, np.isinf(x), slope, formula=np.nan)
    return masked_product(dy, slope_at_nan(np.isnan(x), slope, follow), follow)


def _hswish_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array:
    from_kink = np.abs(np.abs(x) - 3)
    # x + 3 can round onto the kink, and then the slope is that of the other side.
    jump = np.where((from_kink > 0) & (from_kink <= 4 * precision.unit), 0.5, 0)
    terms = np.where(np.abs(x) <= 3, np.abs(x) / 3 + 0.5, 0)
    error: Array = precision.unit * (3 * np.abs(dx) + 4 * terms * np.abs(dy)) + jump * np.abs(dy)
    return error


HSWISH_AT_KINKS = Convention("hswish's slope at -3 and 3", ("outer", "inner"))
hswish = Op(
    "hswish",
    _hswish,
    _hswish_error,
    (Input("x", pointwise(kinks=(-3, 3), sigma=3)),),
    conventions=(LIMIT_AT_INFINITY,),
    aliases=("hardswish",),
)
hswish_grad = gradient_of(
    hswish,
    "x dy",
    _hswish_grad,
    _hswish_grad_error,
    conventions=(HSWISH_AT_KINKS, LIMIT_AT_INFINITY, *PIECEWISE),
)


def _tanh_error(precision: Precision, y: Array, x: Array) -> Array:
    # Forms such as 2·sigmoid(2x) − 1 cancel near 0, and are right only to a few roundings of 1.
    return relative(2, library=16)(precision, y) + 4 * precision.work


def _tanh_grad(y: Array, dy: Array) -> Array:
    dx: Array = dy * (1 - y) * (1 + y)
    return dx


def _tanh_grad_error(precision: Precision, dx: Array, y: Array, dy: Array) -> Array:
    error: Array = precision.unit * 4 * np.abs(dx) + precision.unit * 2 * np.abs(dy * y) * np.abs(y)
    return error


tanh = Op("tanh", np.tanh, _tanh_error, (Input("x", pointwise(sigma=2)),))
tanh_grad = gradient_of(
    tanh,
    "y dy",
    _tanh_grad,
    _tanh_grad_error,
    data={"y": {**pointwise(kinks=(1, -1)), "random": lambda draw, site: 2 * draw.uniform() - 1}},
)


class PerChannel(Geometry):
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


def _per_channel(w: Array, x: Array) -> Array:
    return w.reshape(()) if w.size == 1 else w.reshape(w.shape + (1,) * (x.ndim - 2))


def _summed_axes(x: Array, w: Array) -> tuple[int, ...]:
    return tuple(axis for axis in range(x.ndim) if axis != 1 or w.size == 1)


def _prelu(x: Array, w: Array) -> Array:
    return np.where(x >= 0, x, x * _per_channel(w, x))


def _prelu_grad(dy: Array, x: Array, w: Array, *, follow: Choices) -> tuple[Array, Array]:
    leak = _per_channel(w, x)
    slope = follow.patch(PRELU_AT_ZERO, x == 0, np.where(x >= 0, 1, leak), negative=leak)
    terms = masked_product(dy, np.minimum(x, 0), follow)
    if not np.isfinite(x).all():
        at_nan = np.isnan(x)
        slope = follow.patch(PRELU_AT_NAN, at_nan, slope, nan_spreads=np.nan, nan_passes=1)
        terms = follow.patch(PRELU_AT_NAN, at_nan, terms, nan_spreads=np.nan, nan_passes=0)
        terms = follow.patch(LIMIT_AT_INFINITY, x == np.inf, terms, formula=np.nan)
    return dy * slope, np.reshape(terms.sum(_summed_axes(x, w)), w.shape)


def _prelu_grad_error(
    precision: Precision, gradients: tuple[Array, Array], dy: Array, x: Array, w: Array
) -> tuple[Array, Terms]:
    terms = np.where(x < 0, dy * x, 0)
    dw = precision.sum(terms, _summed_axes(x, w), roundings=1)
    return precision.unit * np.abs(gradients[0]), dw


PRELU_AT_ZERO = Convention("prelu's slope at 0", ("positive", "negative"))
PRELU_AT_NAN = Convention("prelu's gradient at NaN", ("nan_leaks", "nan_spreads", "nan_passes"))
_SLOPES = {
    "random": lambda draw, site: draw.normal() / 2,
    # Past 1, max(x, w·x) is no longer prelu.
    "edge": lambda draw, site: sprinkled(draw, draw.pick((-1.5, 2.0, 0.25)), draw.normal(), 0.3),
}
prelu = Op("prelu", _prelu, relative(1), (Input("x"), Input("w", _SLOPES)), geometry=PerChannel())
prelu_grad = gradient_of(
    prelu,
    "dy x w",
    _prelu_grad,
    _prelu_grad_error,
    conventions=(PRELU_AT_ZERO, PRELU_AT_NAN, LIMIT_AT_INFINITY, ZERO_TIMES_NONFINITE),
)
