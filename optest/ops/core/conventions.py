"""Points on which correct libraries disagree, such as the slope at a kink."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optest.data.dtypes import Array


@dataclass(frozen=True)
class Convention:
    question: str
    choices: tuple[str, ...]
    """Goldens follow the first. A case pins one by name, so an op uses no name twice."""


Question = tuple[str, Convention]
"""With the op's name, since the ops of a chain need not agree."""


@dataclass
class Choices:
    """Tells a reference which conventions to follow, and notes which ones the data called on."""

    chosen: Mapping[Question, str] = field(default_factory=dict)
    asked: dict[Question, None] = field(default_factory=dict)
    op: str = ""

    def pick(self, convention: Convention, where: Array) -> str:
        """The choice to follow at the marked elements."""
        if not np.any(where):
            return convention.choices[0]
        self.asked[self.op, convention] = None
        return self.chosen.get((self.op, convention), convention.choices[0])

    def patch(self, convention: Convention, where: Array, values: Array, **others: Any) -> Array:
        """`values`, which follow the first choice, with another choice's at the marked elements."""
        choice = self.pick(convention, where)
        return (
            values if choice == convention.choices[0] else np.where(where, others[choice], values)
        )


LIMIT_AT_INFINITY = Convention("the value at an infinity", ("limit", "formula"))
"""The mathematical limit, or the NaN that the textbook formula gives."""

GRADIENT_AT_NAN = Convention("the gradient at NaN", ("nan_spreads", "nan_blocks", "nan_passes"))
"""NaN, zero, or the upstream gradient."""

ZERO_TIMES_NONFINITE = Convention("a masked infinity or NaN", ("select", "multiply"))
"""Zero, or the NaN that a product with zero gives."""


def masked_product(values: Array, factor: Array, follow: Choices) -> Array:
    """`values * factor`, where a factor of zero may stand for a branch that is not taken."""
    product: Array = values * factor
    if np.isfinite(product).all():
        return product
    masked = (factor == 0) & ~np.isfinite(values)
    return follow.patch(ZERO_TIMES_NONFINITE, masked, np.where(masked, 0, product), multiply=np.nan)


def slope_at_nan(at: Array, slope: Array, follow: Choices) -> Array:
    """The slope of a piecewise function, whose branches libraries take differently at NaN."""
    if not at.any():
        return slope
    return follow.patch(
        GRADIENT_AT_NAN, at, np.where(at, np.nan, slope), nan_blocks=0, nan_passes=1
    )
