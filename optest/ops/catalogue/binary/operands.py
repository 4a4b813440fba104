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


def but_at_the_origin(to_x: str, to_y: str) -> dict[str, str]:
    """Gradients that are 0 / 0 where both operands are 0.

    Libraries give 0 or NaN there, which are relu's conventions for a NaN that it masks.
    """
    return {
        "elsewhere": "where((x == 0) & (y == 0), -1, 1)",
        "x": f"relu_grad(elsewhere, {to_x})",
        "y": f"relu_grad(elsewhere, {to_y})",
    }
