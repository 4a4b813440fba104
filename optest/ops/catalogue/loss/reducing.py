"""A loss for each element or sample, or their sum or mean."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms


def reduction_attr(*choices: str) -> Attr:
    def convert(value: Any) -> str:
        if value is None:
            return "none"
        if value not in choices:
            raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}")
        return str(value)

    return Attr("reduction", convert, "mean", examples=choices)


REDUCTION = reduction_attr("mean", "sum", "none")


def _divisor(losses: Array, reduction: str) -> int:
    return losses.size if reduction == "mean" or not losses.ndim else len(losses)


def reduced(losses: Array, reduction: str, divisor: Any = None) -> Array:
    """`divisor` is that of a mean, where it is not the count of these losses."""
    losses = np.asarray(losses)
    if reduction in ("none", "sum"):
        return np.asarray(losses.sum()) if reduction == "sum" else losses
    divisor = _divisor(losses, reduction) if divisor is None else divisor
    return np.asarray((losses / divisor).sum() if losses.size else np.divide(0.0, divisor))


def reduced_error(
    precision: Precision, losses: Array, each: Array, reduction: str, divisor: Any = None
) -> Array | Terms:
    """From the error of each loss."""
    losses, each = np.asarray(losses), np.where(np.isfinite(each), each, 0)
    if reduction == "none":
        return each
    terms = precision.sum(losses, range(losses.ndim)).plus(each.sum())
    if reduction == "sum":
        return terms
    return terms.divided(_divisor(losses, reduction) if divisor is None else divisor)


def upstream_of(losses: str) -> str:
    """For derivatives: the gradient of each loss, where `losses` has their shape."""
    return f"mean_grad({losses}, dy) if reduction == 'mean' else dy"
