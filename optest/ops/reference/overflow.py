"""Where a PyTorch reference overflows on its way, a kernel that does the same is not wrong."""

from collections.abc import Iterable, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Tensor
from optest.ops.reference.propagation import Doubt

_HEADROOM = 8
"""Autograd and a kernel each multiply a gradient's factors in their own order."""


def _ceiling(tensor: Tensor, declared: str) -> float:
    native = DTYPES[tensor.native]
    return (native if "storage" in declared else native.working).overflow


def _reaches(value: Array, level: float) -> bool:
    sizes = np.abs(value)
    return bool(np.fmax.reduce(sizes, None, initial=0, where=sizes < np.inf) > level)


def _lost(doubt: Doubt | None, where: Array) -> Doubt:
    limit = np.where(where, np.inf, doubt.limit if doubt else 0.0)
    if doubt is None or doubt.noise is doubt.limit:
        return Doubt(limit, limit)
    return Doubt(limit, np.where(where, np.inf, doubt.noise))


def may_overflow(tensor: Tensor, value: Array, declared: str) -> bool:
    return _reaches(value, _ceiling(tensor, declared) / 2)


def as_held(declared: str, tensor: Tensor, value: Array) -> Array:
    if not tensor.native:
        return value
    return np.where(np.abs(value) >= _ceiling(tensor, declared), value * np.inf, value)


def near_ceiling(tensor: Tensor, value: Array, doubt: Doubt, declared: str) -> Doubt:
    """Within error of it, a value may overflow or not."""
    near = np.abs(np.abs(value) - _ceiling(tensor, declared)) <= doubt.limit
    return _lost(doubt, near) if near.any() else doubt


def in_gradient(
    tensor: Tensor, factors: Sequence[Array], doubt: Doubt | None, declared: str
) -> Doubt | None:
    """No formula is the reference's own, so anything may come of a factor near the ceiling.

    `factors` are the tensor's value, and those of the operands that broadcast to it.
    """
    level = _ceiling(tensor, declared) / _HEADROOM
    crowded = np.zeros(factors[0].shape, bool)
    for each in (each for each in factors if _reaches(each, level)):
        crowded |= np.isfinite(each) & (np.abs(each) > level)
    return _lost(doubt, crowded) if crowded.any() else doubt


def past_zero_slopes(change: tuple[Array, Array], doubts: Iterable[Doubt]) -> tuple[Array, Array]:
    """A factor that may have overflowed spoils a gradient even where the slope is 0."""
    limit, typical = change
    for lost in (np.isinf(doubt.limit) for doubt in doubts):
        if lost.any() and np.broadcast_shapes(lost.shape, limit.shape) == limit.shape:
            limit, typical = np.where(lost, np.inf, limit), np.where(lost, np.inf, typical)
    return limit, typical
