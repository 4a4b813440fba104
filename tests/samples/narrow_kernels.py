"""Kernels with the arithmetic of real GPUs. $KERNEL names the variant of each op to run."""

import math
import os

import ml_dtypes
import numpy as np

PRECISION = os.environ.get("PRECISION", "storage")
VARIANT = os.environ["KERNEL"]
F32, FP8 = np.float32, ml_dtypes.float8_e4m3fn


def through(x, dtype):
    return np.asarray(x, F32).astype(dtype).astype(F32)


def cut(x, bits):
    """Towards zero, to so many fraction bits."""
    mantissa, exponent = np.frexp(np.asarray(x, np.float64))
    return np.ldexp(np.trunc(mantissa * 2.0 ** (bits + 1)), exponent - bits - 1)


def parts(a, b, depth):
    return (a[:, k : k + depth] @ b[k : k + depth] for k in range(0, len(b), depth))


def truncating(a, b, depth):
    total = 0
    for part in parts(a.astype("f8"), b.astype("f8"), depth):
        total = cut(total + part, 23)
    return total


def split_k(a, b, dtype, splits, add_in):
    total = F32(0)
    for part in parts(a, b, -(-len(b) // splits)):
        total = through(total + through(part, dtype), add_in)
    return total


def three_tf32(a, b):
    a_high, b_high = cut(a, 10), cut(b, 10)
    return a_high @ b_high + cut(a - a_high, 10) @ b_high + a_high @ cut(b - b_high, 10)


def hopper_fp8(a, b):
    """32 products and the accumulator are aligned to the largest, and cut at 13 fraction bits."""
    total = np.zeros((len(a), 1, b.shape[1]))
    for k in range(0, len(b), 32):
        terms = np.concatenate([total, a[:, k : k + 32, None] * b[k : k + 32].astype("f8")], 1)
        last_place = np.ldexp(1.0, np.frexp(abs(terms).max(1, keepdims=True))[1] - 14)
        total = cut((np.trunc(terms / last_place) * last_place).sum(1, keepdims=True), 13)
    return total[:, 0]


def stretched(y, where, factor):
    y[where] *= factor
    return y


PRODUCTS = {
    "plain": lambda a, b, dtype: a @ b,
    "truncating": lambda a, b, dtype: truncating(a, b, 4),
    "split_k": lambda a, b, dtype: split_k(a, b, dtype, 32, F32),
    "split_k_atomics": lambda a, b, dtype: split_k(a, b, dtype, 8, dtype),
    "products_stored": lambda a, b, dtype: [through(row[:, None] * b, dtype).sum(0) for row in a],
    "tf32": lambda a, b, dtype: truncating(cut(a, 10), cut(b, 10), 8),
    "tf32x3": lambda a, b, dtype: three_tf32(a, b),
    "hopper_fp8": lambda a, b, dtype: hopper_fp8(a, b),
    "two_percent": lambda a, b, dtype: 1.02 * (a @ b),
    "float8_operand": lambda a, b, dtype: through(a, FP8) @ b,
    "bfloat16_operand": lambda a, b, dtype: through(a, ml_dtypes.bfloat16) @ b,
    "terms_left_out": lambda a, b, dtype: a[:, :-32] @ b[:-32],
    "offset": lambda a, b, dtype: a @ b + 0.5,
    "one_row": lambda a, b, dtype: stretched(a @ b, 37, 1.02),
    "one_column": lambda a, b, dtype: stretched(a @ b, np.s_[:, 5], 1.02),
    "one_tile": lambda a, b, dtype: stretched(a @ b, np.s_[32:64, 64:96], 1.015),
}


def matmul(a, b):
    return np.asarray(PRODUCTS[VARIANT](a.astype(F32), b.astype(F32), a.dtype), F32).astype(a.dtype)


def masked(scores, causal, first=0):
    hidden = first + np.arange(scores.shape[-1]) > np.arange(scores.shape[-2])[:, None]
    return np.where(hidden, F32(-np.inf), scores) if causal else scores


def flash(q, k, v, causal, scale, store):
    """FlashAttention-2: tiles of keys, exp2, and weights that are stored before they meet v."""
    peak, mass, out = F32(-np.inf), F32(0), F32(0)
    for first in range(0, k.shape[2], 64):
        keys = np.s_[:, :, first : first + 64]
        scores = masked(q @ k[keys].mT * F32(scale / math.log(2)), causal, first)
        new = np.maximum(peak, scores.max(-1, keepdims=True))
        weights, factor = np.exp2(scores - new), np.exp2(peak - new)
        mass = mass * factor + weights.sum(-1, keepdims=True)
        out, peak = out * factor + store(weights) @ v[keys], new
    return out / mass


def stored_probabilities(q, k, causal, scale, store):
    """Every step is stored, and so is the scale's root."""
    root = store(math.sqrt(scale))
    scores = masked(store(store(q * root) @ store(k * root).mT), causal)
    weights = store(np.exp(store(scores - scores.max(-1, keepdims=True))))
    return store(weights * store(1 / store(weights.sum(-1, keepdims=True))))


def attention(q, k, v, causal, scale):
    dtype, scale = q.dtype, scale or q.shape[3] ** -0.5
    q, k, v = (x.astype(F32) for x in (q, k, v))

    def store(x):
        return through(x, dtype)

    def like_flash(q=q, k=k, v=v, scale=scale, store=store):
        return flash(q, k, v, causal, scale, store)

    bits = ml_dtypes.finfo(dtype).nmant
    variants = {
        "plain": like_flash,
        "truncating": lambda: like_flash(store=lambda x: cut(x, bits).astype(F32)),
        "split_k": lambda: like_flash(q=store(q * F32(scale)), scale=1),
        "products_stored": lambda: stored_probabilities(q, k, causal, scale, store) @ v,
        "tf32": lambda: like_flash(cut(q, 10), cut(k, 10), cut(v, 10), store=lambda x: cut(x, 10)),
        "two_percent": lambda: 1.02 * like_flash(),
        "float8_operand": lambda: like_flash(v=through(v, FP8)),
        "float8_queries": lambda: like_flash(q=through(q, FP8)),
        "scale_off": lambda: like_flash(scale=1.05 * scale),
        "terms_left_out": lambda: like_flash(k=k[:, :, :-32], v=v[:, :, :-32]),
        "zeros": lambda: 0 * q,
    }
    return variants[VARIANT]().astype(F32).astype(dtype)


def attention_grad(q, k, v, dout, causal, scale):
    dtype, scale = q.dtype, scale or q.shape[3] ** -0.5
    q, k, v, dout = (x.astype(F32) for x in (q, k, v, dout))

    def store(x):
        return through(x, dtype)

    if VARIANT == "products_stored":
        p, dp = stored_probabilities(q, k, causal, scale, store), store(dout @ v.mT)
        ds = store(p * store(dp - store(store(p * dp).sum(-1, keepdims=True))))
    else:
        p = stored_probabilities(q, k, causal, scale, F32)
        mean = (dout * store(store(p) @ v)).sum(-1, keepdims=True)
        ds = store(p * (dout @ v.mT - mean))
    factor = 1.04 if VARIANT == "four_percent" else 1
    gradients = (scale * ds @ k, scale * ds.mT @ q, store(p).mT @ dout)
    return tuple((factor * gradient).astype(dtype) for gradient in gradients)
