"""Recurrent layers in chunks, and by a parallel scan."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.zoo.chunks import in_chunks, scan_with
from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import sound, through
from optest.data.dtypes import Array


def _half_factors(*inputs: Array, dtype: Any, **attrs: Any) -> Any:
    return in_chunks(32, keep=partial(through, dtype=dtype))(*inputs, **attrs)


for _op in ("gated_linear_attention", "gated_delta_rule"):
    right(_op, "chunks", in_chunks(64))
    right(_op, "half_factors", _half_factors, HALVES, "storage")
right("selective_scan", "parallel_scan", scan_with())


@right_for("causal_conv1d")
def newest_tap_first(x: Array, weight: Array, bias: Array, activation: str) -> Any:
    y = np.zeros_like(x) + bias[:, None]
    for back in range(min(weight.shape[1], x.shape[2])):
        y[..., back:] += x[..., : x.shape[2] - back] * weight[:, -1 - back, None]
    state = sound.causal_conv1d(x, weight, bias, activation="none")[1]
    return sound.silu(y) if activation == "silu" else y, state
