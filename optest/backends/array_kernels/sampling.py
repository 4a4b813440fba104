from typing import Any

from optest.backends.array_kernels import Namespace, Tensor


def _softmax(xp: Namespace, x: Tensor) -> Tensor:
    weights = xp.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def moe_topk(
    xp: Namespace, x: Tensor, *, k: int, renormalize: bool, scoring: str
) -> tuple[Tensor, Tensor]:
    """Ranks the rounded scores, and of equals takes the last."""
    scores = _softmax(xp, x) if scoring == "softmax" else 1 / (1 + xp.exp(-x))
    indices = xp.argsort(scores, -1)[..., ::-1][..., :k]
    weights = xp.take_along_axis(scores, indices, -1)
    return weights / weights.sum(-1, keepdims=True) if renormalize else weights, indices


def _largest(xp: Namespace, x: Tensor, order: Tensor, counts: Tensor) -> Tensor:
    """`order` rises."""
    return xp.where(xp.argsort(order, -1) >= x.shape[-1] - counts[..., None], x, -xp.inf)


def top_k_filter(xp: Namespace, x: Tensor, k: Tensor) -> Tensor:
    return _largest(xp, x, xp.argsort(x, -1), k)


def top_p_filter(xp: Namespace, x: Tensor, p: Tensor) -> Tensor:
    order = xp.argsort(x, -1)
    shares = xp.take_along_axis(_softmax(xp, x), order, -1)[..., ::-1]
    return _largest(xp, x, order, 1 + (~(shares.cumsum(-1) >= p[..., None])).sum(-1))


def _groups(offsets: Tensor) -> Any:
    bounds = offsets.tolist()
    return enumerate(map(slice, bounds, bounds[1:]))


def grouped_matmul(xp: Namespace, a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    out = xp.empty((len(a), b.shape[2]), a.dtype)
    for group, rows in _groups(offsets):
        out[rows] = a[rows].dot(b[group])
    return out


def grouped_matmul_grad(
    xp: Namespace, a: Tensor, b: Tensor, offsets: Tensor, dout: Tensor
) -> tuple[Tensor, Tensor]:
    da, db = xp.empty(a.shape, a.dtype), xp.empty(b.shape, b.dtype)
    for group, rows in _groups(offsets):
        da[rows], db[group] = b[group].dot(dout[rows].T).T, dout[rows].T.dot(a[rows]).T
    return da, db
