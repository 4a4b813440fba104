import math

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


def sum_(xp: Namespace, x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    rows, shape = _as_rows(x, axis, keepdims)
    while rows.shape[1] > 1:  # a tree of additions, as on a GPU
        if rows.shape[1] % 2:
            rows = xp.concatenate([rows, xp.zeros_like(rows[:, :1])], axis=1)
        rows = rows[:, : rows.shape[1] // 2] + rows[:, rows.shape[1] // 2 :]
    return rows.reshape(shape) if rows.shape[1] else xp.zeros(shape, x.dtype)
