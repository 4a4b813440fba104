"""Broadcasting ops of two inputs, and their gradients."""

from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array
from optest.ops.bounds import Precision, Terms, sum_to
from optest.ops.conventions import ZERO_TIMES_NONFINITE, Choices, Convention, masked_product
from optest.ops.geometry import Broadcasting
from optest.ops.record import ANY_KIND, Input, Op, Output, gradient_of
from optest.ops.samples import pointwise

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


def _selection(name: str, select: np.ufunc, wins: Callable[[Array, Array], Array]) -> tuple[Op, Op]:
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
        return tuple(
            precision.sum_to(np.where(wins(other, own), 0, dout), own.shape)
            for own, other in ((x, y), (y, x))
        )

    operands = (Input("x"), Input("y", pointwise(second=True)))
    forward = Op(name, select, None, operands, (Output("out"),), (), Broadcasting(), ANY_KIND)
    conventions = (AT_A_TIE, AT_NAN, ZERO_TIMES_NONFINITE)
    return forward, gradient_of(forward, "x y dout", gradient, error, conventions=conventions)


maximum, maximum_grad = _selection("maximum", np.maximum, np.greater)
minimum, minimum_grad = _selection("minimum", np.minimum, np.less)
