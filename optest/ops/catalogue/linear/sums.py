"""What the family's sums of products share: their factors' data, and the error of a scaled sum."""

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core import row_recipes as rows
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.recipes import Recipes, ordinary, shrinking


def factor(depth: rows.Axes, *, first: bool) -> Recipes:
    """Data for one side of a product that sums over the axes `depth`."""
    whole = rows.whole_numbers(balanced=not first, factors=2)
    others = (rows.offset(10), rows.many_magnitudes) if first else (rows.plain,)
    # Rows with NaN or an infinity are few, or they would leave no number to check.
    spoilt = rows.NONFINITE_ROWS[:5] if first else (rows.plain, rows.spike(-1, 0), rows.plain)
    return {
        "random": ordinary,
        "edge": rows.by_row((whole, *others), depth),
        "nonfinite": rows.by_row(spoilt, depth),
        "extreme": rows.by_row(rows.EXTREME_ROWS, depth) if first else shrinking,
    }


def are_moderate(*factors: Array) -> bool:
    """Whether sums of their squares' products are sure to fit in float32."""
    return all(-1e6 < each.min(initial=0) <= each.max(initial=0) < 1e6 for each in factors)


def scaled_sum(
    precision: Precision, total: Array, magnitude: Array, count: int | Array, each: float
) -> Terms:
    """The error of a sum whose terms are each off by the share `each`.

    Whole numbers are not exact here, since a kernel may scale the terms before it adds them.
    """
    inherited = each * magnitude + count * precision.tiny
    return Terms(precision, count, magnitude, total, np.abs(total), np.array(True), inherited)


BIAS: Recipes = {
    "random": ordinary,
    # Whole, so that the sums of whole numbers stay exact.
    "edge": lambda draw, site: draw.integers(0 if site.dtype.lowest == 0 else -100, 101),
}


def with_bias(product: Terms, bias: Array) -> Terms:
    """Under `storage`, the product may be stored before the bias is added."""
    precision = product.precision
    return product.then(precision.sum(bias, ())).plus(precision.narrow * np.abs(product.total))
