"""NaN dropped or made, and infinities mishandled."""

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given
from benchmarks.zoo.parts import (
    INF,
    NAN,
    along_axis,
    flat_index,
    in_blocks,
    largest,
    online_softmax,
    reduction,
    sound,
    total,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

wrong = Fault("NaN and infinity")


def nan_as(value: float) -> Function:
    return lambda x: np.where(np.isnan(x), value, x)


def finite(x: Array) -> Array:
    return np.clip(x, np.finfo(x.dtype).min, np.finfo(x.dtype).max)


wrong("relu", "fmax", lambda x: np.fmax(x, 0), given([NAN]))
wrong("relu", "times_mask", lambda x: x * (x > 0), given([-INF], dtype=F16))
wrong(
    "relu",
    "nan_dropped_in_tail",
    lambda x: np.where(flat_index(x) < x.size // 8 * 8, np.maximum(x, 0), np.fmax(x, 0)),
    given([NAN] * 9),
)
wrong("relu6", "fmin_of_fmax", lambda x: np.fmin(np.fmax(x, 0), 6), given([NAN], dtype=BF16))
wrong("hsigmoid", "saturating", with_output("hsigmoid", nan_as(0)), given([NAN]))
wrong("tanh", "clamp_drops_nan", with_inputs("tanh", nan_as(9)), given([NAN]))
wrong("exp", "clamp_drops_nan", with_inputs("exp", nan_as(-INF)), given([NAN], dtype=F16))
wrong("log", "0_is_least_normal", lambda x: np.log(np.where(x == 0, 1.2e-38, x)), given([0.0]))
wrong("log", "sign_bit_dropped", lambda x: np.log(abs(x)), given([-1.0]))
wrong("sqrt", "x_times_rsqrt", lambda x: np.where(x == 0, x, x * (1 / np.sqrt(x))), given([INF]))
wrong(
    "reciprocal",
    "newton_step",
    lambda x: np.where((x == 0) | np.isinf(x), NAN, 1 / x),
    given([0.0]),
)
wrong("maximum", "fmax", np.fmax, given([NAN], [1.2]))
wrong(
    "minimum",
    "nan_of_x_dropped",
    lambda x, y: np.where(x < y, x, y),
    given([NAN], [1.0], dtype=F16),
)
wrong(
    "maximum",
    "nan_of_y_dropped",
    lambda x, y: np.where(x < y, y, x),
    given([1.0], [NAN], dtype=BF16),
)
wrong("clip", "nan_dropped", with_inputs("clip", nan_as(-INF)), given([NAN], min=0, max=1))
wrong("greater", "not_less_or_equal", lambda x, y: ~(x <= y), given([NAN], [1.0]))
wrong("equal", "by_difference", lambda x, y: x - y == 0, given([INF], [INF]))
wrong(
    "equal",
    "by_bits",
    lambda x, y: (x == y) & (np.signbit(x) == np.signbit(y)),
    given([0.0], [-0.0], dtype=F16),
)
wrong("where", "blend", lambda cond, x, y: cond * x + ~cond * y, given([True], [1.0], [INF]))
wrong(
    "logaddexp",
    "equal_infinities",
    lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))),
    given([-INF], [-INF]),
)
wrong(
    "pow",
    "0_to_the_0",
    lambda x, y: np.where((x == 0) & (y == 0), NAN, np.power(x, y)),
    given([0.0], [0.0]),
)
wrong("max", "nan_dropped", reduction(lambda x: np.fmax.reduce(x, 1)), given([2.0, NAN]))
wrong(
    "min",
    "nan_dropped_between_blocks",
    reduction(lambda x: np.fmin.reduce(in_blocks(x, 256, INF).min(2), 1)),
    given([NAN] + [1.0] * 300),
)
wrong(
    "max",
    "starts_at_least_finite",
    with_output("max", lambda y: np.maximum(y, np.finfo(y.dtype).min)),
    given([-INF, -INF]),
)
wrong("argmax", "nan_skipped", with_inputs("argmax", nan_as(-INF)), given([1.0, NAN]))
wrong(
    "sum",
    "kahan_at_infinity",
    reduction(lambda x: np.where(np.isinf(x[:, :-1]).any(1, keepdims=True), NAN, total(x))),
    given([INF, 1.0]),
)
wrong(
    "prod",
    "stops_at_0",
    reduction(lambda x: np.where((x == 0).any(1), 0, x.prod(1))),
    given([0.0, NAN]),
)
wrong(
    "logsumexp",
    "row_of_minus_infinity",
    reduction(
        lambda x: np.where(
            (largest(x) == -INF) & bool(x.shape[1]), NAN, sound.logsumexp(x, axis=1, keepdims=True)
        )
    ),
    given([-INF, -INF]),
)
wrong(
    "softmax",
    "first_tile_masked",
    along_axis(lambda x: online_softmax(x, 64, guard=False)),
    given([-INF] * 64 + [0.0]),
)
wrong(
    "softmax",
    "first_element_masked",
    along_axis(lambda x: np.where(x[..., :1] == -INF, NAN, sound.softmax(x, axis=-1))),
    given([-INF, 0.0], dtype=F16),
)
wrong(
    "cross_entropy",
    "one_hot_product",
    lambda x, target, **a: sound.cross_entropy(np.where(x == -INF, NAN, x), target, **a),
    given([[0.0, -INF]], [0]),
)
wrong(
    "matmul",
    "zeros_skipped",
    lambda a, b: (
        sound.matmul(a, b)
        if a.ndim != 2 or b.ndim != 2 or np.isfinite(b).all()
        else total(np.where(a[:, None] == 0, 0, a[:, None] * b.T))[..., 0]
    ),
    given([[0.0, 1]], [[NAN], [1]]),
)
wrong(
    "max_pool2d",
    "nan_dropped",
    with_inputs("max_pool2d", nan_as(-INF)),
    given([[[[NAN, 1], [2, 3]]]], kernel=2),
)
wrong(
    "tril",
    "times_mask",
    lambda x, k: x * np.tri(*x.shape[-2:], k, x.dtype),
    given([[1.0, INF], [1, 1]]),
)
wrong(
    "sort",
    "nan_first",
    lambda x, **a: (np.take_along_axis(x, i := sound.sort(nan_as(-INF)(x), **a)[1], a["axis"]), i),
    given([1.0, NAN, 0]),
)
wrong("abs", "infinity_saturates", with_output("abs", finite), given([-INF]))
