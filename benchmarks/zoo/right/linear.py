"""Convolutions, general products and recurrent cells, by other algebra."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right_for
from benchmarks.zoo.parts import product_by_tiles, sound, through
from optest.data.dtypes import Array


@right_for("conv_transpose1d")
def zeros_between(x: Array, weight: Array, stride: int, padding: int, **attrs: Any) -> Any:
    """A plain convolution of the stretched input with the turned window."""
    groups, (channels, filters, taps) = attrs["groups"], weight.shape
    stretched = np.zeros((*x.shape[:2], (x.shape[2] - 1) * stride + 1), x.dtype)
    stretched[..., ::stride], reach = x, (taps - 1) * attrs["dilation"]
    turned = weight.reshape(groups, channels // groups, filters, taps).swapaxes(1, 2)[..., ::-1]
    turned = turned.reshape(groups * filters, channels // groups, taps)
    sides = (reach, reach + attrs.pop("output_padding"))
    y = sound.conv1d(stretched, turned, stride=1, padding=sides, **attrs)
    return y[..., padding : y.shape[2] - padding]


@right_for("gemm")
def scaled_tiles_onto_c(
    a: Array, b: Array, c: Array, alpha: float, beta: float, **turns: Any
) -> Any:
    a, b = a.T if turns["trans_a"] else a, b.T if turns["trans_b"] else b
    out = np.zeros((len(a), b.shape[1]), a.dtype) + (beta * c if beta else 0)
    for start in range(0, len(b), 64):
        out += alpha * product_by_tiles(a[:, start : start + 64], b[start : start + 64], 16)
    return out


@right_for("einsum")
def best_path(a: Array, b: Array, equation: str) -> Any:
    return np.einsum(equation, a, b, optimize="optimal")


@right_for("lstm_cell", dtypes=HALVES, precision="storage")
def stored_gates(x: Array, h: Array, c: Array, *parameters: Array, dtype: Any) -> Any:
    """Each sigmoid comes from a tanh."""
    of_x, of_h = (through(sound.linear(v, *parameters[n::2]), dtype) for n, v in enumerate((x, h)))
    i, f, g, o = np.split(through(of_x + of_h, dtype), 4, 1)
    i, f, o = (0.5 + 0.5 * np.tanh(each / 2) for each in (i, f, o))
    c = through(f * c + i * np.tanh(g), dtype)
    return o * np.tanh(c), c


@right_for("gru_cell")
def from_the_candidate(x: Array, h: Array, *parameters: Array) -> Any:
    of_x, of_h = (np.split(sound.linear(v, *parameters[n::2]), 3, 1) for n, v in enumerate((x, h)))
    r, z = (sound.sigmoid(of_x[n] + of_h[n]) for n in (0, 1))
    n = np.tanh(of_x[2] + r * of_h[2])
    return h + (1 - z) * (n - h)
