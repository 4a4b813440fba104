"""Sound kernels of the linear family, written as half-precision GPU kernels often are.

Tests plant a fault in a copy of this file by replacing a piece of its text.
"""

import numpy as np

PRECISION = "storage"


def wide(x):
    return x if x.dtype.kind == "i" or x.dtype == np.float64 else x.astype(np.float32)


def tiled(a, b):
    total = wide(a[..., :0]) @ wide(b[..., :0, :])
    for at in range(0, a.shape[-1], 64):
        total = total + wide(a[..., at : at + 64]) @ wide(b[..., at : at + 64, :])
    return total


def matmul(a, b):
    if a.ndim == 1 or b.ndim == 1:
        return np.asarray(wide(a) @ wide(b)).astype(a.dtype)
    return tiled(a, b).astype(a.dtype)


def linear(x, weight, bias):
    return matmul(x, weight.T) + bias


def both(value):
    return value if isinstance(value, tuple) else (value, value)


def conv2d(x, weight, stride, padding, dilation, groups):
    (sh, sw), (ph, pw), (dh, dw) = both(stride), both(padding), both(dilation)
    span = (dh * (weight.shape[2] - 1) + 1, dw * (weight.shape[3] - 1) + 1)
    padded = np.pad(wide(x), ((0, 0), (0, 0), (ph, ph), (pw, pw)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, (2, 3))
    windows = windows[:, :, ::sh, ::sw, ::dh, ::dw]
    parts = zip(np.split(windows, groups, 1), np.split(wide(weight), groups), strict=True)
    y = [np.einsum("nchwij,ocij->nohw", part, filters) for part, filters in parts]
    return np.concatenate(y, 1).astype(x.dtype)


def spans(size, kernel, stride, padding, ceil_mode):
    rounded = np.ceil if ceil_mode else np.floor
    places = int(rounded((size + 2 * padding - kernel) / stride)) + 1
    starts = [i * stride - padding for i in range(places) if i * stride < size + padding]
    return [(start, min(start + kernel, size + padding)) for start in starts]


def pool(x, reduce, ceil_mode, **window):
    """Along the rows, then down the columns."""
    for axis in (3, 2):
        settings = {name: both(value)[axis - 2] for name, value in window.items()}
        lines = np.moveaxis(x, axis, 0)
        places = spans(len(lines), **settings, ceil_mode=ceil_mode)
        x = np.stack([reduce(lines[max(a, 0) : b], b - a) for a, b in places], axis)
    return x


def max_pool2d(x, **window):
    return pool(wide(x), lambda part, _: part.max(0), **window).astype(x.dtype)


def avg_pool2d(x, count_include_pad, **window):
    def mean(part, padded):
        return (part * (1 / (padded if count_include_pad else len(part)))).sum(0)

    return pool(wide(x), mean, **window).astype(x.dtype)


def rope(x, cos, sin, interleaved):
    if interleaved:
        turned = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
        return x * cos.repeat(2, -1) + turned * sin.repeat(2, -1)
    turned = np.concatenate([-x[..., cos.shape[-1] :], x[..., : cos.shape[-1]]], -1)
    return x * np.concatenate([cos, cos], -1) + turned * np.concatenate([sin, sin], -1)


def shared(keys, q):
    return wide(keys).repeat(q.shape[1] // keys.shape[1], 1)


def scores_in_bits(q, k, causal, scale):
    scale = q.shape[3] ** -0.5 if scale is None else scale
    scores = wide(q) @ shared(k, q).mT * (scale * 1.4426950408889634)
    seen = np.tri(*scores.shape[2:], dtype=bool) if causal else True
    return np.where(seen, scores, -np.inf), scale


def flash(q, k, v, causal, scale):
    scores, values = scores_in_bits(q, k, causal, scale)[0], shared(v, q)
    peak = np.full((*q.shape[:3], 1), -np.inf, scores.dtype)
    total, out = np.zeros_like(peak), np.zeros((*q.shape[:3], v.shape[3]), scores.dtype)
    for start in range(0, k.shape[2], 32):
        tile = scores[..., start : start + 32]
        top = np.maximum(peak, tile.max(3, keepdims=True))
        fade, p = np.exp2(peak - top), np.exp2(tile - top)
        total = total * fade + p.sum(3, keepdims=True)
        out = out * fade + wide(p.astype(q.dtype)) @ values[:, :, start : start + 32]
        peak = top
    return (out * (1 / total)).astype(q.dtype), peak + np.log2(total)


def attention(q, k, v, causal, scale):
    return flash(q, k, v, causal, scale)[0]


def attention_grad(q, k, v, dout, causal, scale):
    out, logsumexp = flash(q, k, v, causal, scale)
    scores, scale = scores_in_bits(q, k, causal, scale)
    p = np.exp2(scores - logsumexp)
    delta = (wide(dout) * wide(out)).sum(3, keepdims=True)
    ds = (p * (wide(dout) @ shared(v, q).mT - delta)).astype(q.dtype)
    dq = tiled(ds, shared(k, q)) * scale
    dk, dv = tiled(ds.mT, q) * scale, tiled(p.astype(q.dtype).mT, dout)
    heads = (*k.shape[:2], q.shape[1] // k.shape[1])
    dk, dv = (part.reshape(heads + part.shape[2:]).sum(2) for part in (dk, dv))
    return dq.astype(q.dtype), dk.astype(q.dtype), dv.astype(q.dtype)
