"""Attention as flash kernels compute it: a tile of keys at a time, with a running maximum."""

from collections.abc import Iterator

from optest.backends.array_kernels import Namespace, Tensor

_KEY_TILE = 128


def _scale(q: Tensor, scale: float | None) -> float:
    return q.shape[3] ** -0.5 if scale is None else scale


def _per_query_head(xp: Namespace, q: Tensor, shared: Tensor) -> Tensor:
    return xp.repeat(shared, q.shape[1] // shared.shape[1], axis=1)


def _score_tiles(
    xp: Namespace, q: Tensor, k: Tensor, causal: bool, scale: float
) -> Iterator[tuple[slice, Tensor]]:
    for start in range(0, k.shape[2], _KEY_TILE):
        tile = slice(start, start + _KEY_TILE)
        scores = xp.matmul(q, k[:, :, tile].swapaxes(2, 3)) * scale
        if causal:
            scores = xp.where(xp.tri(*scores.shape[2:], k=-start, dtype=bool), scores, -xp.inf)
        yield tile, scores


def _forward(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, and each query's largest score and sum of weights."""
    peak = xp.full((*q.shape[:3], 1), xp.finfo(q.dtype).min, q.dtype)
    total, out = xp.zeros_like(peak), xp.zeros((*q.shape[:3], v.shape[3]), q.dtype)
    for tile, scores in _score_tiles(xp, q, k, causal, scale):
        higher = xp.maximum(peak, scores.max(3, keepdims=True))
        fade, weights = xp.exp(peak - higher), xp.exp(scores - higher)
        total = total * fade + weights.sum(3, keepdims=True)
        out = out * fade + xp.matmul(weights, v[:, :, tile])
        peak = higher
    total = xp.where(total == 0, 1, total)
    return out / total, peak, total


def attention(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, *, causal: bool, scale: float | None
) -> Tensor:
    keys, values = _per_query_head(xp, q, k), _per_query_head(xp, q, v)
    return _forward(xp, q, keys, values, causal, _scale(q, scale))[0]


def attention_grad(
    xp: Namespace,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dout: Tensor,
    *,
    causal: bool,
    scale: float | None,
) -> tuple[Tensor, ...]:
    keys, values, scale = _per_query_head(xp, q, k), _per_query_head(xp, q, v), _scale(q, scale)
    out, peak, total = _forward(xp, q, keys, values, causal, scale)
    delta = (dout * out).sum(3, keepdims=True)
    dq, dk, dv = xp.zeros_like(q), xp.zeros_like(keys), xp.zeros_like(values)
    for tile, scores in _score_tiles(xp, q, keys, causal, scale):
        p = xp.exp(scores - peak) / total
        dscores = p * (xp.matmul(dout, values[:, :, tile].swapaxes(2, 3)) - delta) * scale
        dq += xp.matmul(dscores, keys[:, :, tile])
        dk[:, :, tile] = xp.matmul(dscores.swapaxes(2, 3), q)
        dv[:, :, tile] = xp.matmul(p.swapaxes(2, 3), dout)
    groups = (*k.shape[:2], q.shape[1] // k.shape[1])
    return dq, *(grad.reshape(groups + grad.shape[2:]).sum(2) for grad in (dk, dv))
