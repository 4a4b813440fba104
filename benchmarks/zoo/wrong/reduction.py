"""Faults of the scans, segments, truths and further statistics, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, given
from benchmarks.zoo.parts import (
    INF,
    NAN,
    along_axis,
    largest,
    one_pass,
    reduction,
    running,
    sound,
    through,
    total,
    whole_blocks,
    with_attrs,
    with_inputs,
)
from optest.data.dtypes import Array

formula, tail, overflow = Fault("formula"), Fault("tail and tile"), Fault("range")
precision, nonfinite, ties = Fault("precision"), Fault("NaN and infinity"), Fault("kinks and ties")
cancellation, axis_fault = Fault("cancellation"), Fault("axis and broadcast")

tail(
    "all",
    "partial_block_left_out",
    reduction(lambda x: whole_blocks(x, 32).all(-1)),
    given([[1] * 32 + [0]], axis=-1),
)
precision("all", "cast_to_int", with_inputs("all", np.trunc), given([0.25, 1]))
formula("any", "by_a_sum", reduction(lambda x: total(x) != 0), given([1, -1]))
formula("any", "only_above_zero", reduction(lambda x: (x > 0).any(-1)), given([0, -1]))
nonfinite(
    "count_nonzero", "nan_not_counted", reduction(lambda x: total(abs(x) > 0)), given([NAN, 1])
)
precision(
    "count_nonzero",
    "counts_in_half",
    reduction(lambda x: through(total(x != 0) * 1.0, np.float16).clip(max=65504)),
    given([1] * 2049, dtype=F16),
)

formula("std", "always_biased", with_attrs("std", correction=0), given((5,)))
cancellation(
    "std",
    "mean_of_squares",
    reduction(
        lambda x, correction: np.sqrt(
            one_pass(x)[1].clip(0) * x.shape[-1] / np.float32(x.shape[-1] - correction)
        )
    ),
    given([1e4, 1e4 + 1, 1e4 + 3]),
)
overflow(
    "std",
    "variance_stored_in_half",
    lambda x, **attrs: np.sqrt(through(sound.var(x, **attrs), np.float16)),
    given([1000, -1000], dtype=F16),
)


def _signed_powers(x: Array, p: float) -> Array:
    return sound.p_norm(x, axis=-1, keepdims=False, p=p) if p != 1 else total(x)


def _half_powers(x: Array, p: float) -> Array:
    if not 0 < p < INF:
        return sound.p_norm(x, axis=-1, keepdims=False, p=p)
    powers = abs(x) ** p
    return total(np.where(powers > 65504, INF, powers)) ** (1 / p)


formula("p_norm", "order_one_keeps_signs", reduction(_signed_powers), given([1, -1], p=1))
overflow("p_norm", "powers_overflow_half", reduction(_half_powers), given([99, 1], p=3, dtype=F16))


def _upper_median(x: Array, **attrs: Any) -> Any:
    values, indices = sound.median(-x, **attrs)
    return -values, indices


def _by_narrow_keys(x: Array, axis: int, keepdims: bool) -> Any:
    indices = sound.median(through(x, np.float16), axis=axis, keepdims=True)[1]
    picked = np.take_along_axis(x, indices, axis), indices
    return picked if keepdims else tuple(each.squeeze(axis) for each in picked)


formula("median", "upper_of_two", _upper_median, given([1, 2, 3, 4]))
precision("median", "ranked_in_half", _by_narrow_keys, given([1.0003, 1, 1.0001]))
nonfinite(
    "median",
    "nan_sorts_last",
    with_inputs("median", lambda x: np.where(np.isnan(x), INF, x)),
    given([1, NAN, 2]),
)


def _in_tiles(scan: Any, width: int) -> Any:
    def kernel(x: Array) -> Array:
        tiles = [scan(x[..., at : at + width], axis=-1) for at in range(0, x.shape[-1], width)]
        return np.concatenate(tiles, -1)

    return along_axis(kernel)


def _by_logarithms(x: Array) -> Array:
    return np.exp(np.log(abs(x).astype(F64)).cumsum(-1))


def _from_zero(x: Array, axis: int) -> Any:
    values, indices = sound.cummax(x, axis=axis)
    return np.maximum(values, 0), indices


def _index_in_a_byte(x: Array, axis: int) -> Any:
    values, indices = sound.cummax(x, axis=axis)
    return values, indices % 256


tail("cumprod", "carry_lost_between_tiles", _in_tiles(np.cumprod, 1024), given([2] + [1] * 1024))
formula("cumprod", "signs_lost", along_axis(_by_logarithms), given([2, -3]))
precision(
    "cumprod",
    "half_accumulator",
    lambda x, axis: np.cumprod(x.astype(np.float16), axis),
    given([256, 256, 1 / 256], dtype=F16),
)
overflow("cummax", "starts_at_zero", _from_zero, given([-2, -1]))
tail("cummax", "index_within_a_tile", _index_in_a_byte, given(list(range(300))))
overflow(
    "logcumsumexp",
    "unshifted",
    lambda x, axis: np.log(np.exp(x).cumsum(axis)),
    given([100, 101]),
)
overflow(
    "logcumsumexp",
    "shifted_by_the_whole_rows_peak",
    along_axis(lambda x: np.log(np.exp(x - largest(x)).cumsum(-1)) + largest(x)),
    given([0, 200]),
)
tail(
    "logcumsumexp",
    "carry_lost_between_tiles",
    _in_tiles(np.logaddexp.accumulate, 256),
    given((300,)),
)

precision(
    "bincount",
    "counts_in_16_bits",
    lambda x, length: sound.bincount(x, length=length).astype(np.int16),
    given([0] * 40_000, length=1, dtype="int32"),
)
formula(
    "bincount",
    "repeats_counted_once",
    lambda x, length: np.isin(np.arange(length), x),
    given([1, 1], length=2, dtype="int64"),
)


def _summed_in(accumulator: Any) -> Any:
    def kernel(x: Array, ids: Array, num_segments: int) -> Array:
        rows = (np.moveaxis(x[ids == each], 0, -1) for each in range(num_segments))
        return np.stack([running(each, accumulator)[..., 0] for each in rows])

    return kernel


formula(
    "segment_sum",
    "negative_id_wraps",
    lambda x, ids, num_segments: sound.segment_sum(
        x, ids % num_segments, num_segments=num_segments
    ),
    given([1, 2], [0, -1], num_segments=2),
)
formula(
    "segment_sum",
    "ids_taken_as_sorted",
    lambda x, ids, **attrs: sound.segment_sum(x, np.sort(ids), **attrs),
    given([1, 2], [1, 0], num_segments=2),
)
precision(
    "segment_sum",
    "half_atomics",
    _summed_in(np.float16),
    given([2048, 1, 1], [0, 0, 0], num_segments=1, dtype=F16),
)
overflow(
    "segment_max",
    "starts_at_zero",
    lambda *inputs, **attrs: np.maximum(sound.segment_max(*inputs, **attrs), 0),
    given([-1, -2], [0, 0], num_segments=1),
)
nonfinite(
    "segment_max",
    "nan_dropped",
    with_inputs("segment_max", lambda x: np.where(np.isnan(x), -INF, x), 0),
    given([NAN, 1], [0, 0], num_segments=1),
)

axis_fault(
    "mean_grad",
    "divides_by_all_elements",
    lambda x, dy, **attrs: sound.mean_grad(x, dy, **attrs) / max(dy.size, 1),
    given((2, 3), (2,), axis=1),
)
ties(
    "max_grad",
    "each_tie_gets_all",
    lambda x, dy, axis, keepdims: (
        (x == x.max(axis, keepdims=True)) * dy.reshape(x.max(axis, keepdims=True).shape)
    ),
    given([1, 1], 1.0, dtype=BF16),
)
