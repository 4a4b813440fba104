import math
from collections.abc import Callable

from optest.backends.array_kernels import Namespace, Tensor

Axes = int | tuple[int, ...] | None


def _as_rows(x: Tensor, axis: Axes, keepdims: bool) -> tuple[Tensor, list[int]]:
    """A matrix with a row for each output element, and the output's shape."""
    listed = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    reduced = sorted(each % x.ndim for each in listed)
    kept = [each for each in range(x.ndim) if each not in reduced]
    sizes = [math.prod(x.shape[each] for each in group) for group in (kept, reduced)]
    shape = [x.shape[a] if a in kept else 1 for a in range(x.ndim) if keepdims or a in kept]
    return x.transpose(kept + reduced).reshape(sizes), shape


def _fold(xp: Namespace, rows: Tensor, join: Callable[..., Tensor], identity: int) -> Tensor:
    """A tree of operations along the last axis, as on a GPU."""
    if not rows.shape[-1]:
        return xp.full(rows.shape[:-1], identity, rows.dtype)
    while (width := rows.shape[-1]) > 1:
        half = width // 2
        joined = join(rows[..., :half], rows[..., half : 2 * half])
        rows = xp.concatenate([joined, rows[..., -1:]], axis=-1) if width % 2 else joined
    return rows[..., 0].copy()


def _total(xp: Namespace, rows: Tensor) -> Tensor:
    return _fold(xp, rows, xp.add, 0)


def _shrunk(xp: Namespace, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rows whose squares cannot overflow, and the power of two that each was divided by."""
    _, exponent = xp.frexp(_fold(xp, xp.abs(rows), xp.maximum, 0))
    return xp.ldexp(rows, -exponent[..., None]), exponent


def sum_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    return _total(xp, rows).reshape(shape)


def mean(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    return (_total(xp, rows) / rows.shape[1]).reshape(shape)


def prod(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    return _fold(xp, rows, xp.multiply, 1).reshape(shape)


def max_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    return _fold(xp, rows, xp.maximum, 0).reshape(shape)


def min_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    return _fold(xp, rows, xp.minimum, 0).reshape(shape)


def _first_best(
    xp: Namespace, x: Tensor, better: Callable[..., Tensor], axis: int, keepdims: bool
) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    is_best = (rows == _fold(xp, rows, better, 0)[:, None]) | (rows != rows)
    places = xp.where(is_best, xp.arange(rows.shape[1]), rows.shape[1])
    return _fold(xp, places, xp.minimum, 0).reshape(shape)


def argmax(xp: Namespace, x: Tensor, *, axis: int, keepdims: bool) -> Tensor:
    return _first_best(xp, x, xp.maximum, axis, keepdims)


def argmin(xp: Namespace, x: Tensor, *, axis: int, keepdims: bool) -> Tensor:
    return _first_best(xp, x, xp.minimum, axis, keepdims)


def logsumexp(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    top = _fold(xp, rows, xp.maximum, 0)
    top[~xp.isfinite(top)] = 0
    return (xp.log(_total(xp, xp.exp(rows - top[:, None]))) + top).reshape(shape)


def l2_norm(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    rows, exponent = _shrunk(xp, rows)
    return xp.ldexp(xp.sqrt(_total(xp, rows * rows)), exponent).reshape(shape)


def var(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool, correction: int) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    rows, exponent = _shrunk(xp, rows)
    rows = rows - _total(xp, rows)[:, None] / rows.shape[1]
    spread = _total(xp, rows * rows) / max(rows.shape[1] - correction, 0)
    return xp.ldexp(spread, 2 * exponent).reshape(shape)


def cumsum(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    sums, reach = xp.moveaxis(x, axis, -1).copy(), 1
    while reach < sums.shape[-1]:  # Hillis and Steele's scan
        sums[..., reach:] = sums[..., reach:] + sums[..., :-reach]
        reach *= 2
    return xp.moveaxis(sums, -1, axis)
