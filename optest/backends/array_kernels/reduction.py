import math
from collections.abc import Callable
from typing import Any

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


def std(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool, correction: int) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    rows, exponent = _shrunk(xp, rows)
    spread = var(xp, rows, axis=1, keepdims=False, correction=correction)
    return xp.ldexp(xp.sqrt(spread), exponent).reshape(shape)


def p_norm(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool, p: float) -> Tensor:
    if p == 0:
        return count_nonzero(xp, x, axis=axis, keepdims=keepdims)
    if math.isinf(p):
        return (max_ if p > 0 else min_)(xp, xp.abs(x), axis=axis, keepdims=keepdims)
    rows, shape = _as_rows(xp.abs(x), axis, keepdims)
    rows, exponent = _shrunk(xp, rows) if p > 0 else (rows, 0)
    return xp.ldexp(_total(xp, rows**p) ** (1 / p), exponent).reshape(shape)


def count_nonzero(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return sum_(xp, (x != 0).astype(xp.int64), axis=axis, keepdims=keepdims)


def any_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return count_nonzero(xp, x, axis=axis, keepdims=keepdims) > 0


def all_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return count_nonzero(xp, x == 0, axis=axis, keepdims=keepdims) == 0


def median(xp: Namespace, x: Tensor, *, axis: int, keepdims: bool) -> tuple[Tensor, Tensor]:
    rows, shape = _as_rows(x, axis, keepdims)
    middle = (rows.shape[1] - 1) // 2
    is_median = (rows == xp.partition(rows, middle, axis=1)[:, middle, None]) * 1 + 2 * (
        rows != rows
    )
    places = xp.argmax(is_median, axis=1)
    return rows[xp.arange(len(rows)), places].reshape(shape), places.reshape(shape)


def _unreduced(x: Tensor, dy: Tensor, axis: Axes) -> Tensor:
    return dy.reshape(_as_rows(x, axis, True)[1])


def mean_grad(xp: Namespace, x: Tensor, dy: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return xp.full(x.shape, dy.size / max(x.size, 1), dy.dtype) * _unreduced(x, dy, axis)


def max_grad(xp: Namespace, x: Tensor, dy: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    is_peak = x == max_(xp, x, axis=axis, keepdims=True)
    ties = count_nonzero(xp, is_peak, axis=axis, keepdims=True).astype(dy.dtype)
    return is_peak / ties * _unreduced(x, dy, axis)


def _scan(xp: Namespace, x: Tensor, join: Callable[..., Tensor], axis: int) -> Tensor:
    """Hillis and Steele's."""
    sums, reach = xp.moveaxis(x, axis, -1).copy(), 1
    while reach < sums.shape[-1]:
        sums[..., reach:] = join(sums[..., reach:], sums[..., :-reach])
        reach *= 2
    return xp.moveaxis(sums, -1, axis)


def cumsum(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    return _scan(xp, x, xp.add, axis)


def cumprod(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    return _scan(xp, x, xp.multiply, axis)


def logcumsumexp(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    return _scan(xp, x, xp.logaddexp, axis)


def cummax(xp: Namespace, x: Tensor, *, axis: int) -> tuple[Tensor, Tensor]:
    peaks = _scan(xp, x, xp.maximum, axis)
    places = cumsum(xp, xp.ones(x.shape, xp.int64), axis=axis) - 1
    return peaks, _scan(xp, places * ((x == peaks) | (x != x)), xp.maximum, axis)


def bincount(xp: Namespace, x: Tensor, *, length: int) -> Tensor:
    return xp.diff(xp.searchsorted(xp.sort(x.astype(xp.int64)), xp.arange(length + 1)))


def _by_segment(join: Any, y: Tensor, x: Tensor, segment_ids: Tensor) -> Tensor:
    kept = (segment_ids >= 0) & (segment_ids < len(y))
    join.at(y, segment_ids[kept], x[kept])
    return y


def segment_sum(xp: Namespace, x: Tensor, segment_ids: Tensor, *, num_segments: int) -> Tensor:
    return _by_segment(xp.add, xp.zeros((num_segments, *x.shape[1:]), x.dtype), x, segment_ids)


def segment_max(xp: Namespace, x: Tensor, segment_ids: Tensor, *, num_segments: int) -> Tensor:
    lowest = -xp.inf if x.dtype.kind == "f" else xp.iinfo(x.dtype).min
    y = xp.full((num_segments, *x.shape[1:]), lowest, x.dtype)
    return _by_segment(xp.maximum, y, x, segment_ids)
