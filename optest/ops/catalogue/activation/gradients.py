"""The gradients of activations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.activation import gates
from optest.ops.catalogue.activation import records as activation
from optest.ops.core.bounds import Either, Precision, Terms
from optest.ops.core.conventions import (
    GRADIENT_AT_NAN,
    LIMIT_AT_INFINITY,
    ZERO_TIMES_NONFINITE,
    Choices,
    Convention,
    masked_product,
    slope_at_nan,
)
from optest.ops.core.recipes import pointwise
from optest.ops.core.record import Op, gradient_of

PIECEWISE = (GRADIENT_AT_NAN, ZERO_TIMES_NONFINITE)
SLOPE_AT_ZERO = Convention("the slope at 0", ("negative", "positive", "split"))
SLOPE_AT_SIX = Convention("the slope at 6", ("flat", "rising", "halved"))
SLOPE_AT_THREE = Convention("the slope at -3 and 3", ("outer", "inner", "split"))
LEAK_AT_NAN = Convention(
    "the gradient at NaN", ("nan_leaks", "nan_to_both", *GRADIENT_AT_NAN.choices)
)
UPPER_LIMIT = Convention("the slope at +inf", ("upper_limit", "upper_formula"))


def _piecewise(x: Array, dy: Array, slope: Array, follow: Choices) -> Array:
    return masked_product(dy, slope_at_nan(np.isnan(x), slope, follow), follow)


def _kinked_at_zero(x: Array, below: Any, follow: Choices) -> Array:
    slope = np.where(x > 0, 1.0, below)
    return follow.patch(SLOPE_AT_ZERO, x == 0, slope, positive=1, split=(1 + below) / 2)


def _kinked_at_three(x: Array, inner: Any, outer: Any, follow: Choices) -> Array:
    slope = np.where(np.abs(x) < 3, inner, outer)
    return follow.patch(
        SLOPE_AT_THREE, np.abs(x) == 3, slope, inner=inner, split=(inner + outer) / 2
    )


def _of_several_terms(error: Array, dx: Array, factor: Array) -> Array | Either:
    """Where each term of the slope has an infinite factor, their sum can be NaN."""
    infinite = np.isinf(factor)
    return Either(error, np.where(infinite, np.nan, dx)) if infinite.any() else error


def _relu_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    return _piecewise(x, dy, _kinked_at_zero(x, 0, follow), follow)


def _relu6_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    slope = np.where(x < 6, _kinked_at_zero(x, 0, follow), 0)
    return _piecewise(
        x, dy, follow.patch(SLOPE_AT_SIX, x == 6, slope, rising=1, halved=0.5), follow
    )


def _leaky_relu_grad(x: Array, dy: Array, *, alpha: float, follow: Choices) -> Array:
    # Autodiff of max(x, alpha·x) sees a tie at an infinity, and may take both branches at NaN.
    slope = _kinked_at_zero(x, alpha, follow)
    slope = follow.patch(LIMIT_AT_INFINITY, np.isinf(x), slope, formula=(1 + alpha) / 2)
    at_nan = {"nan_to_both": 1 + alpha, "nan_spreads": np.nan, "nan_blocks": 0, "nan_passes": 1}
    return masked_product(dy, follow.patch(LEAK_AT_NAN, np.isnan(x), slope, **at_nan), follow)


def _leaky_relu_grad_error(
    precision: Precision, dx: Array, x: Array, dy: Array, *, alpha: float
) -> Array | Either:
    return _of_several_terms(3 * precision.unit * np.abs(dx), dx, dy)


def _elu_grad(x: Array, dy: Array, *, alpha: float, follow: Choices) -> Array:
    return _piecewise(x, dy, _kinked_at_zero(x, alpha * np.exp(x), follow), follow)


def _elu_grad_error(
    precision: Precision, dx: Array, x: Array, dy: Array, *, alpha: float
) -> Array | Either:
    # From the output, the slope is y + alpha, which cancels.
    slope = np.where(
        x > 0, 0, (abs(alpha) + (x == 0)) * gates.gate_error(precision, np.exp(x), np.exp(x))
    )
    return _of_several_terms(slope * np.abs(dy), dx, dy)


relu_grad = gradient_of(
    activation.relu, "x dy", _relu_grad, None, conventions=(SLOPE_AT_ZERO, *PIECEWISE)
)
relu6_grad = gradient_of(
    activation.relu6,
    "x dy",
    _relu6_grad,
    None,
    conventions=(SLOPE_AT_ZERO, SLOPE_AT_SIX, *PIECEWISE),
)
leaky_relu_grad = gradient_of(
    activation.leaky_relu,
    "x dy",
    _leaky_relu_grad,
    _leaky_relu_grad_error,
    conventions=(SLOPE_AT_ZERO, LEAK_AT_NAN, LIMIT_AT_INFINITY, ZERO_TIMES_NONFINITE),
)
elu_grad = gradient_of(
    activation.elu, "x dy", _elu_grad, _elu_grad_error, conventions=(SLOPE_AT_ZERO, *PIECEWISE)
)


def _rounds_onto_kink(precision: Precision, x: Array) -> Array:
    """Where x + 3 can, and so the slope may be that of the other side."""
    from_kink = np.abs(np.abs(x) - 3)
    return np.asarray((from_kink > 0) & (from_kink <= 4 * precision.unit))


def _hsigmoid_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    return _piecewise(x, dy, _kinked_at_three(x, 1, 0, follow), follow) / 6


def _hsigmoid_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array:
    return np.asarray(
        2 * precision.unit * np.abs(dx) + _rounds_onto_kink(precision, x) * np.abs(dy) / 6
    )


def _hswish_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    slope = _kinked_at_three(x, x / 3 + 0.5, x > 0, follow)
    # Autodiff of x·relu6(x + 3)/6 multiplies an infinite x by zero.
    slope = follow.patch(LIMIT_AT_INFINITY, np.isinf(x), slope, formula=np.nan)
    # At -1.5 the slope passes through zero, which is no branch and so masks nothing.
    return np.where(x == -1.5, dy * 0, _piecewise(x, dy, slope, follow))


def _hswish_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array | Either:
    terms = np.where(np.abs(x) <= 3, np.abs(x) / 3 + 0.5, 0)
    slope = 4 * precision.unit * terms + _rounds_onto_kink(precision, x) / 2
    return _of_several_terms(3 * precision.unit * np.abs(dx) + slope * np.abs(dy), dx, dy)


hsigmoid_grad = gradient_of(
    activation.hsigmoid,
    "x dy",
    _hsigmoid_grad,
    _hsigmoid_grad_error,
    conventions=(SLOPE_AT_THREE, *PIECEWISE),
)
hswish_grad = gradient_of(
    activation.hswish,
    "x dy",
    _hswish_grad,
    _hswish_grad_error,
    conventions=(SLOPE_AT_THREE, LIMIT_AT_INFINITY, *PIECEWISE),
)


def _tanh_grad(y: Array, dy: Array) -> Array:
    dx: Array = dy * (1 - y) * (1 + y)
    return dx


def _sigmoid_grad(y: Array, dy: Array) -> Array:
    dx: Array = dy * y * (1 - y)
    return dx


def _from_output_error(precision: Precision, dx: Array, y: Array, dy: Array) -> Array | Either:
    # y² is rounded before it cancels against 1 or y. A product that underflows is then scaled.
    cancelling = 2 * precision.unit * np.abs(dy * y) * np.abs(y)
    underflow = precision.tiny * (np.abs(y) + np.abs(dy))
    error = 4 * precision.unit * np.abs(dx) + cancelling + underflow
    return _of_several_terms(error, dx, np.abs(dy) + np.abs(y))


tanh_grad = gradient_of(
    activation.tanh,
    "y dy",
    _tanh_grad,
    _from_output_error,
    data={"y": {**pointwise(kinks=(1, -1)), "random": lambda draw, site: 2 * draw.uniform() - 1}},
)
sigmoid_grad = gradient_of(
    activation.sigmoid,
    "y dy",
    _sigmoid_grad,
    _from_output_error,
    data={"y": {**pointwise(kinks=(0.5, 1, 0)), "random": lambda draw, site: draw.uniform()}},
)


def _softplus_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    return _piecewise(x, dy, gates.sigmoid(x), follow)


def _softplus_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array | Either:
    gate = gates.sigmoid(x)
    # Autodiff of logaddexp gives exp(x − y), where y is rounded at its own size.
    from_output = 2 * precision.unit * gates.capped(x) * gate
    slope = gates.gate_error(precision, gate, gate) + from_output + activation.softplus_shortcut(x)
    slope += gates.through_tanh(precision, gate)
    return _of_several_terms(slope * np.abs(dy), dx, dy)


softplus_grad = gradient_of(
    activation.softplus, "x dy", _softplus_grad, _softplus_grad_error, conventions=PIECEWISE
)


def _gated_gradient(
    forward: Op,
    parts: Callable[..., tuple[Array, Array, Array]],
    misfit: Callable[..., Any],
) -> Op:
    """Of x·g(x), whose slope is g + x·g′.

    `parts(x, **attrs)` gives g, g′, and the factor by which the slope magnifies an error in g,
    from which kernels work out g′. `misfit(precision, x, g, **attrs)` is how far off a fit of g
    that libraries or hardware ship is.
    """

    def bounded(x: Array) -> Array:
        """Every gate has underflowed by here, and no power of x has overflowed."""
        return np.asarray(np.clip(x, -800, 800))

    def reference(x: Array, dy: Array, *, follow: Choices, **attrs: Any) -> Array:
        gate, rise, _ = parts(bounded(x), **attrs)
        slope = follow.patch(
            LIMIT_AT_INFINITY, x == -np.inf, gate + bounded(x) * rise, formula=np.nan
        )
        slope = follow.patch(UPPER_LIMIT, x == np.inf, slope, upper_formula=np.nan)
        return masked_product(dy, slope, follow)

    def error(precision: Precision, dx: Array, x: Array, dy: Array, **attrs: Any) -> Array | Either:
        gate, rise, magnified = parts(bounded(x), **attrs)
        terms = (8 * precision.unit + 12 * precision.work) * (gate + np.abs(bounded(x)) * rise)
        # Autodiff of tanh forms dy + dy·t, which costs a whole rounding as soon as t is not ±1.
        cancelling = (2 + magnified) * (
            gates.beside_one(precision, 4 * np.minimum(gate, 1 - gate))
            + misfit(precision, bounded(x), gate, **attrs)
        )
        fit = gates.EXP_FIT * precision.work * rise * (1 + np.abs(bounded(x)))
        return _of_several_terms((terms + fit + cancelling) * np.abs(dy), dx, dy)

    conventions = (LIMIT_AT_INFINITY, UPPER_LIMIT, ZERO_TIMES_NONFINITE)
    return gradient_of(forward, "x dy", reference, error, conventions=conventions)


def _silu_parts(x: Array) -> tuple[Array, Array, Array]:
    gate = gates.sigmoid(x)
    return gate, gate * gates.sigmoid(-x), gates.capped(x)


def _mish_parts(x: Array) -> tuple[Array, Array, Array]:
    inner = gates.softplus(x)
    return np.tanh(inner), gates.sigmoid(x) / np.cosh(inner) ** 2, 2 * gates.capped(x)


def _mish_misfit(precision: Precision, x: Array, gate: Array) -> Array:
    fitted = gates.tanh_fit(precision, gates.softplus(x))
    return np.asarray(np.abs(fitted - gate) + precision.tanh * gate)


def _tanh_misfit(precision: Precision, x: Array, gate: Array, *, approximate: str = "tanh") -> Any:
    # 1 − tanh² has twice the error of the tanh, and so four times that of the gate.
    return 2 * gates.through_tanh(precision, gate) if approximate == "tanh" else 0


def _gelu_parts(x: Array, *, approximate: str) -> tuple[Array, Array, Array]:
    gate = gates.gelu_gate(x, approximate)
    if approximate == "none":
        return gate, np.exp(-x * x / 2) / math.sqrt(2 * math.pi), np.zeros_like(x)
    rise = 2 * gate * gates.gelu_gate(-x, approximate) * gates.gelu_argument_slope(x)
    size = gates.capped(x, 8)
    return gate, rise, size * gates.gelu_argument_slope(size)


silu_grad = _gated_gradient(activation.silu, _silu_parts, _tanh_misfit)
mish_grad = _gated_gradient(activation.mish, _mish_parts, _mish_misfit)
gelu_grad = _gated_gradient(activation.gelu, _gelu_parts, _tanh_misfit)


def _summed_axes(x: Array, w: Array) -> tuple[int, ...]:
    return tuple(axis for axis in range(x.ndim) if axis != 1 or w.size == 1)


def _one_or(where: Array, other: Array) -> Array:
    """`np.where(where, 1, other)`, without its branch, which random signs always mispredict."""
    return np.asarray(
        other * ~where + where if np.isfinite(other).all() else np.where(where, 1, other)
    )


def _prelu_grad(dy: Array, x: Array, w: Array, *, follow: Choices) -> tuple[Array, Array]:
    leak = activation.per_channel(w, x)
    slope = follow.patch(
        PRELU_AT_ZERO, x == 0, _one_or(x >= 0, leak), negative=leak, split=(1 + leak) / 2
    )
    terms = masked_product(dy, np.minimum(x, 0), follow)
    terms = follow.patch(PRELU_TERM, (x == 0) & ~np.isfinite(dy), terms, zero_counts=np.nan)
    if not np.isfinite(x).all():
        at_nan = np.isnan(x)
        slope = follow.patch(PRELU_AT_NAN, at_nan, slope, nan_spreads=np.nan, nan_passes=1)
        terms = follow.patch(PRELU_AT_NAN, at_nan, terms, nan_spreads=np.nan, nan_passes=0)
        terms = follow.patch(LIMIT_AT_INFINITY, x == np.inf, terms, formula=np.nan)
    return dy * slope, np.reshape(terms.sum(_summed_axes(x, w)), w.shape)


def _prelu_grad_error(
    precision: Precision, gradients: tuple[Array, Array], dy: Array, x: Array, w: Array
) -> tuple[Array, Terms]:
    terms = dy * np.minimum(x, 0)
    terms = terms if np.isfinite(terms).all() else np.where(x < 0, terms, 0)
    dw = precision.sum(terms, _summed_axes(x, w), roundings=1)
    return precision.unit * (1 + (x == 0)) * np.abs(gradients[0]), dw


PRELU_AT_ZERO = Convention("prelu's slope at 0", ("positive", "negative", "split"))
PRELU_TERM = Convention("dw where a 0 meets NaN or infinity", ("zero_masks", "zero_counts"))
PRELU_AT_NAN = Convention("prelu's gradient at NaN", ("nan_leaks", "nan_spreads", "nan_passes"))
prelu_grad = gradient_of(
    activation.prelu,
    "dy x w",
    _prelu_grad,
    _prelu_grad_error,
    conventions=(PRELU_AT_ZERO, PRELU_AT_NAN, LIMIT_AT_INFINITY, ZERO_TIMES_NONFINITE, PRELU_TERM),
)
