from collections.abc import Iterator
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor, activation, activation_gradient, loss
from optest.backends.array_kernels import attention as dense
from optest.backends.array_kernels.linear import _product
from optest.backends.array_kernels.reduction import _shrunk, _total

_Spans = list[tuple[slice, Tensor]]
"""For each sequence, its rows among the queries and its rows among the keys."""


def _as_batch(tokens: Tensor) -> Tensor:
    return tokens.transpose(1, 0, 2)[None]


def _attend(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, spans: _Spans, settings: Any
) -> tuple[Tensor, Tensor]:
    out, lse = xp.zeros((*q.shape[:2], v.shape[2]), q.dtype), xp.zeros(q.shape[:2], q.dtype)
    for queries, keys in spans:
        parts = map(_as_batch, (q[queries], k[keys], v[keys]))
        own, sums = dense.attention(xp, *parts, lse=True, bottom_right=True, **settings)
        out[queries], lse[queries] = own[0].transpose(1, 0, 2), sums[0].T
    return out, lse


def _attend_back(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, dout: Tensor, spans: _Spans, settings: Any
) -> Iterator[Tensor]:
    totals = [xp.zeros(each.shape, each.dtype) for each in (q, k, v)]
    for queries, keys in spans:
        parts = map(_as_batch, (q[queries], k[keys], v[keys], dout[queries]))
        dq, *shared = dense.attention_grad(xp, *parts, bottom_right=True, **settings)
        totals[0][queries] = dq[0].transpose(1, 0, 2)
        for total, part in zip(totals[1:], shared, strict=True):
            xp.add.at(total, keys, part[0].transpose(1, 0, 2))
    yield from totals


def _packed(xp: Namespace, of_q: Tensor, of_k: Tensor) -> _Spans:
    queries, keys = of_q.tolist(), of_k.tolist()
    return [(slice(*queries[n : n + 2]), xp.arange(*keys[n : n + 2])) for n in range(len(keys) - 1)]


def varlen_attention(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, of_q: Tensor, of_k: Tensor, **settings: Any
) -> tuple[Tensor, Tensor]:
    return _attend(xp, q, k, v, _packed(xp, of_q, of_k), settings)


def varlen_attention_grad(
    xp: Namespace,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    of_q: Tensor,
    of_k: Tensor,
    dout: Tensor,
    **settings: Any,
) -> tuple[Tensor, ...]:
    return tuple(_attend_back(xp, q, k, v, dout, _packed(xp, of_q, of_k), settings))


def _tokens(x: Tensor) -> Tensor:
    return x if x.ndim == 3 else x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])


def _paged(xp: Namespace, q: Tensor, page: int, table: Tensor, lengths: Tensor) -> _Spans:
    each = q.shape[1] if q.ndim == 4 else 1
    slots = table[:, :, None] * page + xp.arange(page)
    return [
        (slice(n * each, (n + 1) * each), slots[n].ravel()[:size])
        for n, size in enumerate(lengths.tolist())
    ]


def paged_attention(
    xp: Namespace, q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor, **settings: Any
) -> tuple[Tensor, Tensor]:
    spans = _paged(xp, q, k.shape[1], table, lengths)
    out, lse = _attend(xp, _tokens(q), _tokens(k), _tokens(v), spans, settings)
    return out.reshape(*q.shape[:-1], v.shape[-1]), lse.reshape(q.shape[:-1])


def paged_attention_grad(
    xp: Namespace,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    dout: Tensor,
    **settings: Any,
) -> tuple[Tensor, ...]:
    spans = _paged(xp, q, k.shape[1], table, lengths)
    flat = _attend_back(xp, _tokens(q), _tokens(k), _tokens(v), _tokens(dout), spans, settings)
    return tuple(each.reshape(like.shape) for each, like in zip(flat, (q, k, v), strict=True))


def merge_attention_states(
    xp: Namespace, out_a: Tensor, lse_a: Tensor, out_b: Tensor, lse_b: Tensor
) -> tuple[Tensor, Tensor]:
    lse_a, lse_b = lse_a.astype(out_a.dtype), lse_b.astype(out_a.dtype)
    peak = xp.maximum(xp.maximum(lse_a, lse_b), xp.finfo(lse_a.dtype).min)
    a, b = xp.exp(lse_a - peak), xp.exp(lse_b - peak)
    total = xp.where(a + b == 0, 1, a + b)
    return out_a * (a / total)[..., None] + out_b * (b / total)[..., None], peak + xp.log(a + b)


def merge_attention_states_grad(xp: Namespace, *inputs: Tensor) -> tuple[Tensor, ...]:
    out_a, lse_a, out_b, lse_b, dout, dlse = inputs
    merged, ones = (
        merge_attention_states(xp, out_a, lse_a, out_b, lse_b)[0],
        xp.ones((*dlse.shape, 1), dout.dtype),
    )
    gradients: tuple[Tensor, ...] = ()
    for out, own, other in ((out_a, lse_a, lse_b), (out_b, lse_b, lse_a)):
        share = merge_attention_states(xp, ones, own, 0 * ones, other)[0]
        gradients += share * dout, share[..., 0] * (dlse + (dout * (out - merged)).sum(-1))
    return gradients


def store_kv(
    xp: Namespace, k: Tensor, v: Tensor, k_cache: Tensor, v_cache: Tensor, slots: Tensor
) -> tuple[Tensor, ...]:
    caches, real = (k_cache.copy(), v_cache.copy()), xp.flatnonzero(slots >= 0)
    for cache, tokens in zip(caches, (k, v), strict=True):
        _tokens(cache)[slots[real]] = tokens[real]
    return caches


def geglu(xp: Namespace, x: Tensor, y: Tensor, *, approximate: str) -> Tensor:
    return activation.gelu(xp, x, approximate=approximate) * y


def geglu_grad(
    xp: Namespace, x: Tensor, y: Tensor, dout: Tensor, *, approximate: str
) -> tuple[Tensor, Tensor]:
    dx = activation_gradient.gelu_grad(xp, x, dout * y, approximate=approximate)
    return dx, dout * activation.gelu(xp, x, approximate=approximate)


def softcap(xp: Namespace, x: Tensor, *, cap: float) -> Tensor:
    return xp.tanh(x * (1 / cap)) * cap


def softcap_grad(xp: Namespace, x: Tensor, dy: Tensor, *, cap: float) -> Tensor:
    squashed = xp.tanh(x * (1 / cap))
    return dy * (1 - squashed * squashed)


def _norm(xp: Namespace, x: Tensor, axis: int) -> Tensor:
    small, exponent = _shrunk(xp, xp.moveaxis(x, axis, -1))
    return xp.expand_dims(xp.ldexp(xp.sqrt(_total(xp, small * small)), exponent), axis)


def l2_normalize(xp: Namespace, x: Tensor, *, axis: int, eps: float) -> Tensor:
    return x / xp.maximum(_norm(xp, x, axis), eps)


def l2_normalize_grad(xp: Namespace, x: Tensor, dy: Tensor, *, axis: int, eps: float) -> Tensor:
    norm = _norm(xp, x, axis)
    y = x / xp.maximum(norm, eps)
    along = xp.where(norm < eps, 0, (dy * y).sum(axis, keepdims=True))
    return (dy - y * along) / xp.maximum(norm, eps)


def embedding(xp: Namespace, index: Tensor, weight: Tensor, *, padding_idx: int | None) -> Tensor:
    return xp.take(weight, index, axis=0)


def embedding_grad(
    xp: Namespace, index: Tensor, weight: Tensor, dy: Tensor, *, padding_idx: int | None
) -> Tensor:
    total, rows = xp.zeros(weight.shape, weight.dtype), index.ravel()
    kept = xp.ones(rows.shape, bool) if padding_idx is None else rows != padding_idx % len(weight)
    xp.add.at(total, rows[kept], dy.reshape(rows.size, weight.shape[1])[kept])
    return total


def linear_cross_entropy(
    xp: Namespace, x: Tensor, weight: Tensor, target: Tensor, **settings: Any
) -> Tensor:
    return loss.cross_entropy(xp, _product(xp, x, weight.T), target, **settings)


def linear_cross_entropy_grad(
    xp: Namespace, x: Tensor, weight: Tensor, target: Tensor, dy: Tensor, **settings: Any
) -> tuple[Tensor, Tensor]:
    dlogits = loss.cross_entropy_grad(xp, _product(xp, x, weight.T), target, dy, **settings)
    return _product(xp, dlogits, weight), _product(xp, dlogits.T, x)
