"""Attention with a matrix for its state, as in flash-linear-attention."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.dot_product_attention import SCALE
from optest.ops.catalogue.recurrent.data import LOG_DECAYS, PLAIN, TOKENS, UNEVEN
from optest.ops.catalogue.recurrent.terms import Readable, Reading, with_gradient
from optest.ops.core.geometry import Shapes
from optest.ops.core.named_axes import NamedAxes
from optest.ops.core.recipes import Recipes, Site, sprinkled
from optest.ops.core.record import Input, Output
from optest.ops.core.templates import COUNT, WIDTH, Template, templates

_HEAD = tuple(replace(each, values=tuple(v for v in each.values if v <= 128)) for each in WIDTH)


class Heads(NamedAxes):
    def __init__(self, **gates: str) -> None:
        keys, values = "batch, tokens, heads, width", "batch, tokens, heads, value width"
        state = "batch, heads, width, value width"
        inputs = {"q": keys, "k": keys, "v": values, **gates, "state": state}
        super().__init__(inputs, (values, state), "batch, heads")

    def completed(self, sizes: dict[str, int]) -> dict[str, int]:
        if not sizes["width"]:
            raise ValueError("q and k need a width of at least 1")
        return {"value width": sizes["width"]} | sizes

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        unequal = {"q": (2, 19, 3, 8), "v": (2, 19, 3, 5)}
        return [(1, 1, 1, 1), (2, 64, 2, 16), (1, 131, 2, 7), (2, 0, 2, 8), (0, 5, 2, 8), unequal]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        texts = "q=B,T,H,D", "q=B,T,H,D v=B,T,H,E"
        return templates(*texts, B=COUNT, T=TOKENS, H=COUNT, D=_HEAD, E=_HEAD)


def _by_time(*tensors: Array) -> list[Array]:
    """Swaps the batch and the tokens, either way."""
    return [each.swapaxes(0, 1) for each in tensors]


def _first_state(state: Array | None, k: Array, v: Array) -> Array:
    return np.zeros((*k.shape[1:], v.shape[-1])) if state is None else state


def _dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(-1, keepdims=True))


def _attend(q: Array, k: Array, v: Array, decay: Array, state: Array) -> tuple[Array, Array]:
    out, state = np.empty(v.shape), state.copy()
    for t in range(len(q)):
        state *= decay[t, ..., None]
        state += k[t, ..., None] * v[t, ..., None, :]
        out[t] = (q[t, ..., None, :] @ state)[..., 0, :]
    return out, state


def _attend_back(
    q: Array, k: Array, v: Array, decay: Array, state: Array, dout: Array, minus: int
) -> list[Array]:
    """For q, k, v, the logarithm of each decay, and the state."""
    dq, dk, dv, state = np.empty(q.shape), np.empty(k.shape), np.empty(v.shape), state.copy()
    for t in range(len(q)):
        state *= decay[t, ..., None]
        state += k[t, ..., None] * v[t, ..., None, :]
        dq[t] = (state @ dout[t, ..., None])[..., 0]
    dstate = np.zeros(state.shape)
    for t in reversed(range(len(q))):
        dstate += q[t, ..., None] * dout[t, ..., None, :]
        dk[t] = (dstate @ v[t, ..., None])[..., 0]
        dv[t] = (k[t, ..., None, :] @ dstate)[..., 0, :]
        dstate *= decay[t, ..., None]
    # Kernels find it in this way too, which needs no stored states but cancels.
    dg = (q * dq + minus * k * dk)[::-1].cumsum(0)[::-1]
    return [dq, dk, dv, dg, dstate]


def _scale(scale: float | None, q: Array) -> float:
    return q.shape[-1] ** -0.5 if scale is None else scale


def _gated(*inputs: Array, scale: float | None, state: Array | None = None) -> Readable:
    q, k, v, g = _by_time(*inputs)
    q, first = q * _scale(scale, q), _first_state(state, k, v)

    def read(way: Reading) -> tuple[Array, ...]:
        out, last = _attend(way.of(q), way.of(k), way.of(v), way.decay(g), way.of(first))
        return *_by_time(out), last

    return read


def _gated_back(*inputs: Array, scale: float | None, state: Array | None = None) -> Readable:
    q, k, v, g, dout = _by_time(*inputs)
    first, factor = _first_state(state, k, v), _scale(scale, q)

    def read(way: Reading) -> tuple[Array, ...]:
        operands = way.of(q), way.of(k), way.of(v), way.decay(g), way.of(first)
        *gradients, dstate = _attend_back(*operands, way.of(dout * factor), way.minus)
        return *_by_time(*gradients), dstate

    return read


class _Recalled:
    """What each key reads from a state: its value, and the length of the column that it meets."""

    def __init__(self, k: Array, v: Array) -> None:
        self.k, self.value, self.column = k, np.empty(v.shape), np.empty(v.shape)

    def read(self, t: int, state: Array) -> Array:
        self.column[t] = np.einsum("...kv,...kv->...v", state, state)
        self.value[t] = (self.k[t, ..., None, :] @ state)[..., 0, :]
        return np.asarray(self.value[t])

    def seen(self, way: Reading) -> Array:
        squares = self.column * _dot(self.k, self.k)
        typical = np.maximum(squares / self.k.shape[-1], self.value**2)
        return way.of(self.value, np.sqrt(squares if way.power == 1 else typical))


def _recall(k: Array, v: Array, g: Array, beta: Array, state: Array) -> _Recalled:
    recalled, state, decay = _Recalled(k, v), state.copy(), np.exp(g)[..., None]
    for t in range(len(k)):
        state *= decay[t]
        state += k[t, ..., None] * (beta[t] * (v[t] - recalled.read(t, state)))[..., None, :]
    return recalled


def _recall_back(q: Array, k: Array, g: Array, beta: Array, dout: Array) -> _Recalled:
    """The gradient of what each token writes."""
    recalled, decay = _Recalled(k, dout), np.exp(g)[..., None]
    dstate = _first_state(None, k, dout)
    for t in reversed(range(len(k))):
        dstate += q[t, ..., None] * dout[t, ..., None, :]
        dstate -= k[t, ..., None] * (beta[t] * recalled.read(t, dstate))[..., None, :]
        dstate *= decay[t]
    return recalled


def _delta(*inputs: Array, scale: float | None, state: Array | None = None) -> Readable:
    """Once it is known what each token writes, this is gated linear attention."""
    q, k, v, g, beta = _by_time(*inputs)
    q, g, beta = q * _scale(scale, q), g[..., None], beta[..., None]
    first = _first_state(state, k, v)
    recalled = _recall(k, v, g, beta, first)

    def read(way: Reading) -> tuple[Array, ...]:
        written = way.of(beta) * (way.of(v) + way.minus * recalled.seen(way))
        out, last = _attend(way.of(q), way.of(k), written, way.decay(g), way.of(first))
        return *_by_time(out), last

    return read


def _delta_back(*inputs: Array, scale: float | None, state: Array | None = None) -> Readable:
    """Each token reads the state twice: with its query, and with its key."""
    q, k, v, g, beta, dout = _by_time(*inputs)
    g, beta, dout = g[..., None], beta[..., None], dout * _scale(scale, q)
    first = _first_state(state, k, v)
    recalled, pulled = _recall(k, v, g, beta, first), _recall_back(q, k, g, beta, dout)

    def read(way: Reading) -> tuple[Array, ...]:
        keys, rate, minus = way.of(k), way.of(beta), way.minus
        missing = way.of(v) + minus * recalled.seen(way)
        written, drecalled = rate * missing, minus * rate * pulled.seen(way)
        shared = keys, written, way.decay(g), way.of(first)
        dq, *by_query = _attend_back(way.of(q), *shared, way.of(dout), minus)
        dreader, *by_key = _attend_back(keys, *shared, drecalled, minus)
        dk, dwritten, dg, dstate = map(np.add, by_query, by_key)
        # A key reads before its own token writes.
        dk += dreader + minus * 2 * keys * _dot(written, drecalled)
        dwritten += minus * _dot(keys, keys) * drecalled
        dbeta = _dot(dwritten, missing)[..., 0]
        return *_by_time(dq, dk, rate * dwritten, dg.sum(-1), dbeta), dstate

    return read


def _unit_keys(signs: Sequence[float]) -> Any:
    """Of about length 1, as models make them. Past √2 the recurrence would grow without end."""

    def recipe(draw: Draw, site: Site) -> Array:
        return np.asarray(
            (0.5 + 0.8 * draw.uniform()) * draw.pick(signs) / math.sqrt(site.shape[-1])
        )

    return recipe


_UNIT_KEYS: Recipes = {"random": _unit_keys((-1.0, 1.0)), "edge": _unit_keys((1.0,))}
_RATES: Recipes = {
    "random": lambda draw, site: draw.uniform(),
    "edge": lambda draw, site: sprinkled(draw, draw.uniform(), draw.pick((0.0, 1.0)), 0.5),
}
_Q, _V, _G = Input("q", PLAIN), Input("v", UNEVEN), Input("g", LOG_DECAYS)
_OUTPUTS = (Output("out"), Output("final_state", "working", optional=True))
_STATE = Input("state", PLAIN, "float32")
gated_linear_attention, gated_linear_attention_grad = with_gradient(
    "gated_linear_attention",
    _gated,
    _gated_back,
    (_Q, Input("k", UNEVEN), _V, _G),
    _OUTPUTS,
    _STATE,
    attrs=(SCALE,),
    geometry=Heads(g="batch, tokens, heads, width"),
    aliases=("gla", "chunk_gla", "fused_recurrent_gla"),
)
gated_delta_rule, gated_delta_rule_grad = with_gradient(
    "gated_delta_rule",
    _delta,
    _delta_back,
    (_Q, Input("k", _UNIT_KEYS), _V, _G, Input("beta", _RATES)),
    _OUTPUTS,
    _STATE,
    attrs=(SCALE,),
    geometry=Heads(g="batch, tokens, heads", beta="batch, tokens, heads"),
    aliases=("chunk_gated_delta_rule", "fused_recurrent_gated_delta_rule"),
)
