"""The gradient of abs, on which libraries differ. The others follow from their records."""

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.unary import records as unary
from optest.ops.core.conventions import (
    ZERO_TIMES_NONFINITE,
    Choices,
    Convention,
    masked_product,
)
from optest.ops.core.record import gradient_of

SLOPE_AT_ZERO = Convention("the slope of abs at 0", ("flat", "rising", "falling"))
SLOPE_AT_NAN = Convention(
    "the slope of abs at NaN", ("nan_spreads", "nan_blocks", "nan_passes", "nan_falls")
)


def _abs_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    slope = follow.patch(SLOPE_AT_ZERO, x == 0, np.sign(x), rising=1, falling=-1)
    slope = follow.patch(SLOPE_AT_NAN, np.isnan(x), slope, nan_blocks=0, nan_passes=1, nan_falls=-1)
    return masked_product(dy, slope, follow)


abs_grad = gradient_of(
    unary.abs_,
    "x dy",
    _abs_grad,
    None,
    conventions=(SLOPE_AT_ZERO, SLOPE_AT_NAN, ZERO_TIMES_NONFINITE),
)
