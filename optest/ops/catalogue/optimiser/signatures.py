"""What the records of optimisers have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.optimiser.recipes import WEIGHTS
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Elementwise
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import DomainError, Input, Op, Output

LR = Attr(
    "lr", attrs.positive, 0.001, {"learning_rate": attrs.positive}, (0.001, 0.1, 1), typical=0.1
)
NESTEROV = Attr("nesterov", attrs.flag, False, {"use_nesterov": attrs.flag})


def _below_one(value: Any) -> float:
    if not 0 <= attrs.real(value) < 1:
        raise ValueError("must be at least 0 and below 1")
    return float(value)


def decay_attr(name: str, default: float, *others: float, typical: float | None = None) -> Attr:
    return Attr(name, _below_one, default, examples=(default, *others), typical=typical)


def penalty_attr(name: str, default: float = 0.0) -> Attr:
    return Attr(name, attrs.not_negative, default, examples=(0, 0.01, 0.5), typical=0.5)


def check_squares(name: str, state: Array) -> None:
    if np.any(state < 0):
        raise DomainError(f"{name} adds up squares, so it cannot hold {np.nanmin(state):g}")


def optimiser(
    name: str,
    reference: Callable[..., Any],
    error: Callable[..., Any],
    data: Mapping[str, Recipes],
    settings: Sequence[Attr],
    **fields: Any,
) -> Op:
    """It takes the weights `var` and then the inputs of `data`, and mutates all but `grad`."""
    inputs = tuple(Input(each, recipes) for each, recipes in {"var": WEIGHTS, **data}.items())
    outputs = tuple(Output(i.name, overwrites=i.name) for i in inputs if i.name != "grad")
    geometry = Elementwise(outputs=len(outputs))
    return Op(name, reference, error, inputs, outputs, (LR, *settings), geometry, **fields)
