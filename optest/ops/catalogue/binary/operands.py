"""What the records of ops with two operands have in common."""

from collections.abc import Callable
from typing import Any

from optest.ops.core.geometry import Broadcasting
from optest.ops.core.recipes import Recipes, pointwise
from optest.ops.core.record import Input, Op, Output

FIRST, SECOND = pointwise(), pointwise(second=True)


def binary_op(
    name: str,
    reference: Callable[..., Any],
    error: Callable[..., Any] | None,
    x: Recipes = FIRST,
    y: Recipes = SECOND,
    *,
    dtype: str | None = None,
    **rest: Any,
) -> Op:
    operands, out = (Input("x", x), Input("y", y)), Output("out", dtype)
    return Op(name, reference, error, operands, (out,), geometry=Broadcasting(), **rest)
