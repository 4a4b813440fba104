"""Faults of the layers that carry a state, of several kinds."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.zoo.chunks import by_division, doubling, in_chunks, scan_with
from benchmarks.zoo.exhibits import BF16, F16, F32, Fault, Proof, given
from benchmarks.zoo.parts import sound, through, with_attrs, with_inputs, with_output
from optest.data.dtypes import Array

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
overflow, precision = Fault("range"), Fault("precision")
GLA, DELTA = "gated_linear_attention", "gated_delta_rule"


def heads(op: str, tokens: int = 40, decay: float = 0.1, back: bool = False, **rest: Any) -> Proof:
    draws, shape = np.random.default_rng(0), (1, tokens, 2, 4)
    keys, gates = draws.uniform(-0.7, 0.7, shape), draws.uniform(0.5, 1, (2, *shape))
    own = [-decay * gates[0]] if op == GLA else [-decay * gates[0, ..., 0], gates[1, ..., 0]]
    return given(shape, keys, shape, *own, *[shape] * back, **rest)


def scanning(
    tokens: int = 9, step: float = 0.3, rate: float = 0.5, back: bool = False, **rest: Any
) -> Proof:
    signal, mixing, rates = (2, 3, tokens), (2, 2, tokens), np.full((3, 2), -rate)
    inputs = signal, np.full(signal, step), rates, mixing, mixing, (3,), signal, [0.1, 0.2, 0.3]
    return given(*inputs, *[signal] * back, **rest)


def filtering(tokens: int = 9, back: bool = False, **rest: Any) -> Proof:
    return given((2, 3, tokens), (3, 4), (3,), *[(2, 3, tokens)] * back, **rest)


def _shifted(g: Array) -> Array:
    return np.concatenate([np.zeros_like(g[:, :1]), g[:, :-1]], 1)


def _with_stale_state(op: str) -> Any:
    def kernel(*inputs: Array, **attrs: Any) -> Any:
        whole = inputs[0].shape[1] // 16 * 16
        state = in_chunks()(*(each[:, :whole] for each in inputs), **attrs)[1]
        return getattr(sound, op)(*inputs, **attrs)[0], state

    return kernel


for _op in (GLA, DELTA):
    _half = partial(through, dtype=np.float16)
    formula(_op, "scale_ignored", with_attrs(_op, scale=None), heads(_op, scale=0.1))
    formula(_op, "decay_a_token_late", with_inputs(_op, _shifted, only=3), heads(_op))
    formula(_op, "two_percent_off", with_output(_op, lambda y: y * 1.02), heads(_op, dtype=F16))
    tail(_op, "state_lacks_last_chunk", _with_stale_state(_op), heads(_op))
    tail(_op, "state_not_carried", in_chunks(64, carry=np.zeros_like), heads(_op, 70))
    overflow(_op, "divides_by_decay", in_chunks(64, decays=by_division), heads(_op, decay=8))
    precision(_op, "half_state", in_chunks(carry=_half), heads(_op))
    _less = with_output(_op + "_grad", lambda dg: dg * 0.97, which=3)
    formula(_op + "_grad", "dg_three_percent_off", _less, heads(_op, back=True))
    _unscaled = with_attrs(_op + "_grad", scale=1.0)
    formula(_op + "_grad", "scale_left_out", _unscaled, heads(_op, back=True, dtype=BF16))


def _first_order(lower: Array) -> Array:
    return np.eye(lower.shape[-1], dtype=lower.dtype) - lower


formula(DELTA, "inverse_to_first_order", in_chunks(solve=_first_order), heads(DELTA, dtype=BF16))
formula(DELTA, "beta_ignored", with_inputs(DELTA, np.ones_like, only=4), heads(DELTA))


def _restarting(decay: Array, added: Array) -> Array:
    return doubling(decay * (np.arange(decay.shape[-1]) % 256 != 0), added)


def _half_decays(decay: Array, added: Array) -> Array:
    return doubling(through(decay, np.float16), added)


_PLAIN_SOFTPLUS = scan_with(softplus=lambda x: np.log1p(np.exp(x)))
overflow(
    "selective_scan", "softplus_overflows", _PLAIN_SOFTPLUS, scanning(step=90, delta_softplus=True)
)
tail("selective_scan", "restarts_each_block", scan_with(_restarting), scanning(300))
precision("selective_scan", "half_decays", scan_with(_half_decays), scanning(dtype=F32))
formula(
    "selective_scan",
    "no_skip_term",
    with_inputs("selective_scan", np.zeros_like, only=5),
    scanning(),
)
formula(
    "selective_scan",
    "bias_ignored",
    with_inputs("selective_scan", np.zeros_like, only=7),
    scanning(),
)


@axis.of("selective_scan", scanning())
def first_batchs_b(u: Array, delta: Array, a: Array, b: Array, *rest: Array, **attrs: Any) -> Any:
    return sound.selective_scan(u, delta, a, np.broadcast_to(b[:1], b.shape), *rest, **attrs)


@axis.of("selective_scan_grad", scanning(back=True))
def da_of_one_batch(*inputs: Array, **attrs: Any) -> Any:
    du, ddelta, _, *rest = sound.selective_scan_grad(*inputs, **attrs)
    first = (each[:1] if each.ndim == 3 else each for each in inputs)
    return du, ddelta, sound.selective_scan_grad(*first, **attrs)[2], *rest


_REVERSED = with_inputs("causal_conv1d", lambda weight: weight[:, ::-1], only=1)
formula("causal_conv1d", "taps_reversed", _REVERSED, filtering())
formula(
    "causal_conv1d_grad",
    "activation_ignored",
    with_attrs("causal_conv1d_grad", activation="none"),
    filtering(back=True, activation="silu"),
)


@tail.of("causal_conv1d", filtering(1100))
def no_history_between_blocks(x: Array, *rest: Array, **attrs: Any) -> Any:
    blocks = np.split(x, range(1024, x.shape[2], 1024), 2)
    y = np.concatenate([sound.causal_conv1d(each, *rest, **attrs)[0] for each in blocks], 2)
    return y, sound.causal_conv1d(x, *rest, **attrs)[1]


@tail.of("causal_conv1d", filtering(2))
def short_state_padded_behind(x: Array, *rest: Array, **attrs: Any) -> Any:
    y, state = sound.causal_conv1d(x, *rest, **attrs)
    return y, np.roll(state, min(x.shape[2] - state.shape[2], 0), 2)
