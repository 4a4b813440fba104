"""The gradients of binary ops, each summed back to its input's shape."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.binary import records as binary
from optest.ops.catalogue.binary.quotients import is_power_of_two
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core.bounds import Precision, Terms, broadcast_axes, sum_to
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, Convention, masked_product
from optest.ops.core.recipes import UPSTREAM, Recipes
from optest.ops.core.record import Op, gradient_of

Pair = tuple[Array, Array]
_INPUTS = "x y dout"
# Of one sign, so that a sum soon outgrows the digits of a narrow accumulator.
_DATA: dict[str, Recipes] = {"dout": {**UPSTREAM, "counts": samples.whole(5, signed=False)}}


def _add_grad(x: Array, y: Array, dout: Array) -> Pair:
    return sum_to(dout, x.shape), sum_to(dout, y.shape)


def _add_grad_error(
    precision: Precision, gradients: Pair, x: Array, y: Array, dout: Array
) -> tuple[Terms, Terms]:
    return precision.sum_to(dout, x.shape), precision.sum_to(dout, y.shape)


def _mul_grad(x: Array, y: Array, dout: Array) -> Pair:
    return sum_to(dout * y, x.shape), sum_to(dout * x, y.shape)


def _mul_grad_error(
    precision: Precision, gradients: Pair, x: Array, y: Array, dout: Array
) -> tuple[Terms, ...]:
    return tuple(
        precision.sum_to(dout * other, own.shape, roundings=1) for own, other in ((x, y), (y, x))
    )


def _div_terms(x: Array, y: Array, dout: Array) -> Pair:
    """dout/y and −dout·x/y², with the exponents kept apart so that nothing overflows on the way."""
    (x_part, x_power), (y_part, y_power), (part, power) = map(np.frexp, (x, y, dout))
    return dout / y, np.ldexp(-part * x_part / (y_part * y_part), power + x_power - 2 * y_power)


def _div_grad(x: Array, y: Array, dout: Array) -> Pair:
    to_x, to_y = _div_terms(x, y, dout)
    return sum_to(to_x, x.shape), sum_to(to_y, y.shape)


def _div_grad_error(
    precision: Precision, gradients: Pair, x: Array, y: Array, dout: Array
) -> tuple[Terms, Terms]:
    inexact = np.broadcast_to(~is_power_of_two(y), dout.shape)

    def summed(terms: Array, own: Array, divisions: int, factors: Array) -> Terms:
        axes = broadcast_axes(dout.shape, own.shape)
        error = precision.sum(terms, axes, roundings=3 * divisions)
        # A whole quotient is not exact as a product with a reciprocal.
        rough = inexact.any(axes, keepdims=True)
        each = rough * divisions * (precision.unit * ~error.fractional * 3 + 2 * precision.work)
        # A partial result can underflow, and the remaining factors then scale what it lost.
        underflow = (precision.tiny * factors).sum(axes, keepdims=True)
        return replace(error, fractional=error.fractional | rough).plus(
            each * error.magnitude + underflow
        )

    to_x, to_y = _div_terms(x, y, dout)
    factors = np.abs(to_x) + np.abs(x / y) + np.abs(dout) + np.abs(1 / y)
    return summed(to_x, x, 1, np.abs(dout)), summed(to_y, y, 2, factors)


_DIVISORS = binary.div.inputs[1].data
# Divided by less than 1, extreme terms overflow both ways before they are summed.
_LARGE_DIVISORS: Recipes = {
    **_DIVISORS,
    "extreme": lambda draw, site: np.where(np.abs(y := _DIVISORS["extreme"](draw, site)) < 1, 3, y),
}
add_grad = gradient_of(binary.add, _INPUTS, _add_grad, _add_grad_error, data=_DATA)
mul_grad = gradient_of(binary.mul, _INPUTS, _mul_grad, _mul_grad_error, data=_DATA)
div_grad = gradient_of(
    binary.div, _INPUTS, _div_grad, _div_grad_error, data={**_DATA, "y": _LARGE_DIVISORS}
)

AT_A_TIE = Convention("the gradient at a tie", ("first", "split", "second"))
AT_NAN = Convention(
    "the gradient where an input is NaN",
    ("nan_to_second", "nan_to_first", "nan_to_both", "nan_blocks", "nan_spreads"),
)
_SHARES = {
    "first": (1, 0),
    "split": (0.5, 0.5),
    "second": (0, 1),
    "nan_to_second": (0, 1),
    "nan_to_first": (1, 0),
    "nan_to_both": (1, 1),
    "nan_blocks": (0, 0),
    "nan_spreads": (np.nan, np.nan),
}


def _selection_gradient(forward: Op, wins: Callable[[Array, Array], Array]) -> Op:
    def gradient(x: Array, y: Array, dout: Array, *, follow: Choices) -> tuple[Array, Array]:
        to_x, to_y = wins(x, y) * 1.0, wins(y, x) * 1.0
        for convention, where in ((AT_A_TIE, x == y), (AT_NAN, np.isnan(x) | np.isnan(y))):
            x_share, y_share = _SHARES[follow.pick(convention, where)]
            to_x, to_y = np.where(where, x_share, to_x), np.where(where, y_share, to_y)
        dx, dy = masked_product(dout, to_x, follow), masked_product(dout, to_y, follow)
        return sum_to(dx, x.shape), sum_to(dy, y.shape)

    def error(
        precision: Precision, gradients: tuple[Array, Array], x: Array, y: Array, dout: Array
    ) -> tuple[Terms, ...]:
        # A sum that is a number has no infinite or NaN term, whichever convention kept it out.
        return tuple(
            precision.sum_to(np.where(wins(other, own) | ~np.isfinite(dout), 0, dout), own.shape)
            for own, other in ((x, y), (y, x))
        )

    conventions = (AT_A_TIE, AT_NAN, ZERO_TIMES_NONFINITE)
    return gradient_of(forward, _INPUTS, gradient, error, conventions=conventions, data=_DATA)


maximum_grad = _selection_gradient(binary.maximum, np.greater)
minimum_grad = _selection_gradient(binary.minimum, np.less)
