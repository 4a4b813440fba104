"""Gradients counted twice or not at all at a tie, and conventions mixed in one tensor."""

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, given
from benchmarks.zoo.parts import NAN, flat_index, reduction, routed, sound
from optest.data.dtypes import Array

wrong = Fault("kinks and ties")

TIED = given([1.0], [1.0], [1.0])


def in_tail(x: Array) -> Array:
    """The elements left to a scalar loop after the vectors of 8."""
    return flat_index(x) >= x.size // 8 * 8


wrong("maximum_grad", "tie_counted_twice", routed(lambda x, y: ~(x < y), lambda x, y: x <= y), TIED)
wrong(
    "maximum_grad",
    "tie_not_counted",
    routed(lambda x, y: ~(x <= y), lambda x, y: x < y),
    given([1.0], [1.0], [1.0], dtype=F16),
)
wrong(
    "minimum_grad",
    "tie_counted_twice",
    routed(lambda x, y: ~(x > y), lambda x, y: x >= y),
    given([1.0], [1.0], [1.0], dtype=F64),
)
wrong(
    "minimum_grad",
    "dx_split_dy_not",
    routed(lambda x, y: ~(x >= y) + (x == y) / 2, lambda x, y: x > y),
    TIED,
)
wrong(
    "relu_grad",
    "other_rule_in_tail",
    lambda x, dy: np.where((x > 0) | (x == 0) & in_tail(x), dy, 0),
    given([0.0] * 9, [1.0] * 9),
)
wrong(
    "relu_grad",
    "by_sign_bit",
    lambda x, dy: np.where(np.signbit(x) | np.isnan(x), 0, dy),
    given([0.0, -0.0], [1.0, 1]),
)
wrong(
    "leaky_relu_grad",
    "0_gets_nothing",
    lambda x, dy, alpha: np.where(x == 0, 0, sound.leaky_relu_grad(x, dy, alpha=alpha)),
    given([0.0], [1.0]),
)
wrong(
    "elu_grad",
    "0_gets_both",
    lambda x, dy, alpha: np.where(x == 0, dy * (1 + alpha), sound.elu_grad(x, dy, alpha=alpha)),
    given([0.0], [1.0], dtype=BF16),
)
wrong(
    "hswish_grad",
    "3_in_no_branch",
    lambda x, dy: np.where(x == 3, 0, sound.hswish_grad(x, dy)),
    given([3.0], [1.0]),
)
wrong(
    "hswish_grad",
    "nan_by_position",
    lambda x, dy: np.where(np.isnan(x), np.where(in_tail(x), dy, NAN), sound.hswish_grad(x, dy)),
    given([NAN] * 37, [1.0] * 37),
)
wrong(
    "hswish",
    "3_in_no_branch",
    lambda x: np.where(x == 3, 0, sound.hswish(x)),
    given([3.0], dtype=F16),
)
wrong(
    "prelu_grad",
    "0_gets_nothing",
    lambda dy, x, w: sound.prelu_grad(np.where(x == 0, 0, dy), x, w),
    given([[1.0]], [[0.0]], [0.25]),
)
wrong("less", "or_equal", np.less_equal, given([1.0], [1.0]))
wrong(
    "argmax",
    "last_of_equals",
    reduction(
        lambda x: np.where(np.isnan(x).any(1), x.argmax(1), x.shape[1] - 1 - x[:, ::-1].argmax(1))
    ),
    given([1.0, 1]),
)
wrong(
    "quantize",
    "half_away_from_0",
    lambda x, scale, zero_point, to: sound.quantize(
        np.where((abs((t := x / scale) % 1) == 0.5) & ("int" in to), t + np.sign(t) / 2, t),
        scale=1.0,
        zero_point=zero_point,
        to=to,
    ),
    given([2.5], scale=1),
)
wrong(
    "cast",
    "bfloat16_ties_up",
    lambda x, to: sound.cast(
        np.where(
            np.isfinite(x) & (to == BF16), (x.view(np.uint32) | np.uint32(1)).view(np.float32), x
        ),
        to=to,
    ),
    given([1 + 2.0**-8], to=BF16),
)


@wrong.of("argmin", given([1.0] * 31 + [0.0, 0]))
@reduction
def lowest_lane_of_equals(x: Array) -> Array:
    order = np.argsort(np.arange(x.shape[1]) % 32, kind="stable")
    return np.where(np.isnan(x).any(1), x.argmin(1), order[x[:, order].argmin(1)])


@wrong.of("topk", given([2.0, 2, 1], k=2))
def one_index_for_equals(x: Array, k: int, axis: int) -> tuple[Array, ...]:
    values, indices = (part.swapaxes(0, axis).copy() for part in sound.topk(x, k=k, axis=axis))
    for at in range(1, k):
        indices[at] = np.where(values[at] == values[at - 1], indices[at - 1], indices[at])
    return values.swapaxes(0, axis), indices.swapaxes(0, axis)
