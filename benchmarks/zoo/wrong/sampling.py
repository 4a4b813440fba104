"""Faults of the ops that choose experts and tokens, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, given
from benchmarks.zoo.parts import (
    INF,
    bfloat16,
    largest,
    product_by_tiles,
    sound,
    through,
    total,
    with_attrs,
    with_inputs,
    with_output,
    written,
)
from optest.data.dtypes import Array

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
overflow, precision, empty = Fault("range"), Fault("precision"), Fault("empty")
nonfinite, ties = Fault("NaN and infinity"), Fault("kinks and ties")


def _softmax(x: Array) -> Array:
    return np.asarray(sound.softmax(x, axis=-1))


def _picked(scores: Array, k: int, renormalize: bool, keys: Any = None) -> tuple[Array, Array]:
    indices = np.argsort(-(scores if keys is None else keys), stable=True)[..., :k]
    weights = np.take_along_axis(scores, indices, -1)
    return weights / total(weights) if renormalize else weights, indices


def _scores(x: Array, scoring: str) -> Array:
    return _softmax(x) if scoring == "softmax" else np.asarray(sound.sigmoid(x))


@overflow.of("moe_topk", given([[100, 101, 99]]))
def softmax_unshifted(x: Array, k: int, renormalize: bool, scoring: str) -> Any:
    scores = np.exp(x) / total(np.exp(x)) if scoring == "softmax" else sound.sigmoid(x)
    return _picked(scores, k, renormalize)


@ties.of("moe_topk", given([[0, -INF]]))
def winners_set_to_zero(x: Array, k: int, renormalize: bool, scoring: str) -> Any:
    """So an expert whose score is 0 may lose to one that was already chosen."""
    weights, indices = _picked(_scores(x, scoring), k, renormalize)
    return weights, np.where(weights > 0, indices, 0)


@precision.of("moe_topk", given([[1, 1.001, 0]]))
def ranks_in_bfloat16(x: Array, k: int, renormalize: bool, scoring: str) -> Any:
    return _picked(_scores(x, scoring), k, renormalize, through(x, bfloat16))


@tail.of("moe_topk", given([[0] * 32 + [5, 4]]))
def whole_warps_of_experts(x: Array, k: int, renormalize: bool, scoring: str) -> Any:
    is_seen = np.arange(x.shape[-1]) < max(x.shape[-1] // 32 * 32, 32)
    return _picked(_scores(x, scoring), k, renormalize, np.where(is_seen, x, -INF))


formula("moe_topk", "always_renormalises", with_attrs("moe_topk", renormalize=True), given((2, 5)))
precision(
    "moe_topk",
    "weights_through_half",
    with_output("moe_topk", lambda weights: through(weights, bfloat16)),
    given((2, 5), dtype=BF16),
)


def _kth(x: Array, k: Array) -> Array:
    return np.take_along_axis(np.sort(x), np.maximum(x.shape[-1] - k, 0)[..., None], -1)


@ties.of("top_k_filter", given([[3, 1, 1, 1, 0]], [4]))
def drops_all_equals(x: Array, k: Array) -> Array:
    is_tied = total(x == _kth(x, k)) > 1
    return np.where((x < _kth(x, k)) | (is_tied & (x == _kth(x, k))), -INF, x)


@axis.of("top_k_filter", given((2, 5), [1, 3]))
def first_rows_k(x: Array, k: Array) -> Any:
    return sound.top_k_filter(x, np.broadcast_to(k.ravel()[:1].sum(), k.shape))


@overflow.of("top_k_filter", given([[-5, -6, -7]], [2]))
def bisects_from_zero(x: Array, k: Array) -> Array:
    return np.where(x < np.minimum(np.maximum(_kth(x, k), 0), largest(x)), -INF, x)


formula(
    "top_k_filter", "one_too_many", lambda x, k: sound.top_k_filter(x, k + 1), given((1, 5), [2])
)
tail(
    "top_k_filter",
    "k_capped_at_1024",
    lambda x, k: sound.top_k_filter(x, np.minimum(k, 1024)),
    given((1, 2000), [1500]),
)
formula(
    "top_k_filter",
    "lowest_for_infinity",
    with_output("top_k_filter", lambda y: np.maximum(y, np.finfo(y.dtype).min)),
    given((1, 5), [2]),
)


def _nucleus(x: Array, keeps: Any, accumulator: Any = None) -> Array:
    """`keeps(before, after)` is of the running sums, from the likeliest token on."""
    order = np.argsort(-x, stable=True)
    shares = np.take_along_axis(_softmax(x), order, -1)
    after = np.add.accumulate(shares.astype(accumulator or x.dtype), -1).astype(x.dtype)
    kept = keeps(after - shares, after) | (np.arange(x.shape[-1]) == 0)
    return np.where(np.take_along_axis(kept, np.argsort(order), -1), x, -INF)


@formula.of("top_p_filter", given([[1, 0.9, 0]], [0.6]))
def drops_the_token_that_crosses(x: Array, p: Array) -> Array:
    return _nucleus(x, lambda before, after: after <= p[..., None])


@precision.of("top_p_filter", given((1, 3000), [0.9], dtype=F16))
def sums_in_half(x: Array, p: Array, dtype: Any) -> Array:
    return _nucleus(x, lambda before, after: before < p[..., None], dtype)


@empty.of("top_p_filter", given([[1, 0]], [1e-9]))
def may_keep_nothing(x: Array, p: Array) -> Any:
    return np.where(1 - p[..., None] >= 1, -INF, sound.top_p_filter(x, p))


@nonfinite.of("top_p_filter", given([[1, 0, -INF]], [0.5]))
def masks_by_arithmetic(x: Array, p: Array) -> Any:
    y = sound.top_p_filter(x, p)
    return x * (y > -INF) + np.where(y > -INF, 0, y)


formula(
    "top_p_filter",
    "two_percent_more",
    lambda x, p: sound.top_p_filter(x, p * 1.02),
    given((1, 300), [0.8]),
)

_IDLE = (3, 4), (3, 4, 2), [0, 1, 1, 3]


@empty.of("grouped_matmul", given(*_IDLE))
def idle_experts_take_no_turn(a: Array, b: Array, offsets: Array) -> Any:
    bounds = np.unique(offsets)
    return sound.grouped_matmul(a, b, bounds)


@tail.of("grouped_matmul", given((20, 4), (2, 4, 2), [0, 17, 20]))
def one_expert_for_a_tile(a: Array, b: Array, offsets: Array) -> Any:
    return sound.grouped_matmul(a, b, np.minimum(-(-offsets // 16) * 16, len(a)))


@precision.of("grouped_matmul", given((2, 2048), (1, 2048, 9), [0, 2], dtype=F16))
def half_accumulator(a: Array, b: Array, offsets: Array, dtype: Any) -> Array:
    parts = zip(np.split(a, offsets[1:-1]), b, strict=True)
    return np.concatenate(
        [product_by_tiles(*each, 32, lambda y: through(y, dtype)) for each in parts]
    )


@empty.of("grouped_matmul_grad", given(*_IDLE, (3, 2)))
def idle_experts_unwritten(a: Array, b: Array, offsets: Array, dout: Array) -> Any:
    da, db = sound.grouped_matmul_grad(a, b, offsets, dout)
    return da, written(db, np.diff(offsets)[:, None, None] > 0)


precision(
    "grouped_matmul",
    "weights_through_bfloat16",
    with_inputs("grouped_matmul", lambda b: through(b, bfloat16), only=1),
    given(*_IDLE),
)
