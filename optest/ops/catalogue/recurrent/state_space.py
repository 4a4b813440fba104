"""The two kernels of a Mamba layer. Their tokens run along the last axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.activation import gates
from optest.ops.catalogue.recurrent.data import PLAIN, TOKENS, UNEVEN
from optest.ops.catalogue.recurrent.terms import Readable, Reading, with_gradient
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Shapes
from optest.ops.core.named_axes import NamedAxes
from optest.ops.core.recipes import Recipes, Site, ordinary, sprinkled
from optest.ops.core.record import Input, Output
from optest.ops.core.templates import COUNT, ONE, SizeClass, Template, templates

_SIGNAL = "batch, channels, tokens"
_CHANNELS = (
    SizeClass("a few channels", (3, 5)),
    SizeClass("a whole tile", (16, 64), is_aligned=True),
    SizeClass("a size just above a tile", (17, 33)),
    ONE,
)


def _silu(z: Array) -> tuple[Array, Array, Array]:
    """With its slope, and the size of that slope's terms."""
    gate = gates.sigmoid(z)
    return z * gate, gate * (1 + z * (1 - gate)), gate * (1 + np.abs(z))


class Filtering(NamedAxes):
    def __init__(self) -> None:
        state = "batch, channels, taps - 1"
        inputs = {"x": _SIGNAL, "weight": "channels, taps", "bias": "channels", "state": state}
        super().__init__(inputs, (_SIGNAL, state), "batch, channels")

    def completed(self, sizes: dict[str, int]) -> dict[str, int]:
        taps = sizes.get("taps", sizes.get("taps - 1", 3) + 1)
        if not taps or sizes.get("taps - 1", taps - 1) != taps - 1:
            raise ValueError("weight needs at least one tap, and state holds one token fewer")
        return sizes | {"taps": taps, "taps - 1": taps - 1}

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        pair = {"x": (3, 5, 67), "weight": (5, 2)}
        return [(1, 1, 1), (2, 5, 2), (2, 16, 64), (1, 3, 2051), (2, 3, 0), (0, 3, 5), pair]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        taps = (SizeClass("four taps", (4,)), SizeClass("fewer taps", (2, 3)), ONE)
        tokens = (*TOKENS[:-1], SizeClass("a long sequence", (1031, 2051), is_long=True))
        return templates("x=B,C,T weight=C,W", B=COUNT, C=_CHANNELS, T=tokens, W=taps)


def _history(x: Array, weight: Array, state: Array | None) -> Array:
    before = np.zeros((*x.shape[:2], weight.shape[1] - 1)) if state is None else state
    return np.concatenate([before, x], -1)


def _filtered(way: Reading, history: Array, weight: Array, bias: Array | None) -> Array:
    history, weight, tokens = (
        way.of(history),
        way.of(weight),
        history.shape[2] - weight.shape[1] + 1,
    )
    parts = (history[..., j : j + tokens] * weight[:, j, None] for j in range(weight.shape[1]))
    return np.asarray(sum(parts, 0 if bias is None else way.of(bias)[:, None]))


def _convolve(
    x: Array, weight: Array, bias: Array | None, *, activation: str, state: Array | None = None
) -> Readable:
    history = _history(x, weight, state)
    y, _, slope = _silu(_filtered(Reading(), history, weight, bias))

    def read(way: Reading) -> tuple[Array, ...]:
        total = _filtered(way, history, weight, bias)
        if activation == "silu":
            total = way.of(y) + way.of(0, slope) * total
        return total, way.of(history[..., x.shape[2] :], np.zeros(()))

    return read


def _convolve_back(
    x: Array,
    weight: Array,
    bias: Array | None,
    dy: Array,
    *,
    activation: str,
    state: Array | None = None,
) -> Readable:
    history, (tokens, taps) = _history(x, weight, state), (x.shape[2], weight.shape[1])
    _, slope, size = _silu(_filtered(Reading(), history, weight, bias))

    def read(way: Reading) -> tuple[Array, ...]:
        dtotal = way.of(dy)
        if activation == "silu":
            moved = _filtered(way, history, weight, bias) if way.power else 0
            dtotal = dtotal * way.of(slope, size) * (1 + moved)
        seen, dhistory, dweight = way.of(history), np.zeros(history.shape), np.empty(weight.shape)
        for j in range(taps):
            dhistory[..., j : j + tokens] += dtotal * way.of(weight[:, j, None])
            dweight[:, j] = (dtotal * seen[..., j : j + tokens]).sum((0, 2))
        return dhistory[..., taps - 1 :], dweight, dtotal.sum((0, 2)), dhistory[..., : taps - 1]

    return read


def _activation(value: Any) -> str:
    if value not in (None, "none", "silu", "swish"):
        raise ValueError("must be none or silu")
    return "silu" if value in ("silu", "swish") else "none"


causal_conv1d, causal_conv1d_grad = with_gradient(
    "causal_conv1d",
    _convolve,
    _convolve_back,
    (Input("x", UNEVEN), Input("weight", PLAIN), Input("bias", PLAIN, optional=True)),
    (Output("y"), Output("final_state", optional=True)),
    Input("state", PLAIN),
    attrs=(Attr("activation", _activation, "none", examples=("none", "silu")),),
    geometry=Filtering(),
    aliases=("causal_conv1d_fn",),
)


class Scanning(NamedAxes):
    def __init__(self) -> None:
        state, mixing = "batch, channels, states", "batch, states, tokens"
        inputs = {"u": _SIGNAL, "delta": _SIGNAL, "a": "channels, states", "b": mixing, "c": mixing}
        inputs |= {"d": "channels", "z": _SIGNAL, "delta_bias": "channels", "state": state}
        super().__init__(inputs, (_SIGNAL, state), "batch, channels", states=4)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        cases = [
            ((1, 1, 1), 1),
            ((2, 5, 64), 16),
            ((1, 3, 2051), 2),
            ((2, 3, 0), 4),
            ((3, 7, 9), 5),
        ]
        return [{"u": u, "a": (u[1], states)} for u, states in cases]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        states = (SizeClass("a few states", (2, 3, 5)), SizeClass("usual states", (8, 16)), ONE)
        return templates(
            "u=B,C,T a=C,N", B=COUNT, C=_CHANNELS[:1] + _CHANNELS[2:], T=TOKENS, N=states
        )


def _running(decay: Array, added: Array, first: Array) -> Array:
    """`first`, and the state after each token."""
    states = np.concatenate([first[None], added])
    for t in range(len(added)):
        states[t + 1] += decay[t] * states[t]
    return states


class _Scan:
    """Holds each tensor as [tokens, batch, channels, states], with 1 for an axis that it lacks."""

    gate: Any
    gate_slope: list[Any]
    step: Array
    slope: Any

    def __init__(self, *inputs: Any, delta_softplus: bool, state: Array | None = None) -> None:
        u, delta, self.a, b, c, d, z, bias, *dy = inputs
        self.u, raw, *self.dy = (np.moveaxis(each, 2, 0)[..., None] for each in (u, delta, *dy))
        self.b, self.c = (np.moveaxis(each, 2, 0)[:, :, None] for each in (b, c))
        self.d = 0 if d is None else d[:, None]
        self.gate, *self.gate_slope = (
            (1, 0, 0) if z is None else _silu(np.moveaxis(z, 2, 0)[..., None])
        )
        raw = raw if bias is None else raw + bias[:, None]
        self.step, self.slope = (
            (gates.softplus(raw), gates.sigmoid(raw)) if delta_softplus else (raw, 1)
        )
        # The rounding of the sum with the bias is magnified by the softplus.
        self.step_size = np.abs(self.step) + np.abs(raw) * self.slope * delta_softplus
        self.first = np.zeros((len(u), *self.a.shape)) if state is None else state

    def _states(self, way: Reading) -> tuple[Array, Array, Array]:
        """With the decays, and the output before its gate."""
        decay, u = way.decay(self.step * self.a), way.of(self.u)
        added = way.of(self.step, self.step_size) * u * way.of(self.b)
        states = _running(decay, added, way.of(self.first))
        return states, decay, _over_states(states[1:], way.of(self.c)) + way.of(self.d) * u

    def forward(self, way: Reading) -> tuple[Array, ...]:
        states, _, ungated = self._states(way)
        return _as_signal(ungated * way.of(self.gate)), states[-1]

    def backward(self, way: Reading) -> tuple[Array, ...]:
        states, decay, ungated = self._states(way)
        u, step, dy = way.of(self.u), way.of(self.step, self.step_size), way.of(self.dy[0])
        dungated, nothing = dy * way.of(self.gate), np.zeros(self.first.shape)
        later = np.concatenate([decay[1:], nothing[None]])[::-1]
        dstates = _running(later, (dungated * way.of(self.c))[::-1], nothing)[:0:-1]
        dbefore = dstates * decay
        dlog, dadded = dbefore * states[:-1], _over_states(dstates, way.of(self.b))
        draw = (dadded * u + _over_states(dlog, way.of(self.a))) * way.of(self.slope)
        return (
            *map(_as_signal, (dadded * step + dungated * way.of(self.d), draw)),
            (dlog * step).sum((0, 1)),
            np.moveaxis((dstates * (step * u)).sum(2), 0, 2),
            np.moveaxis((states[1:] * dungated).sum(2), 0, 2),
            (dungated * u).sum((0, 1, 3)),
            _as_signal(dy * ungated * way.of(*self.gate_slope)),
            draw.sum((0, 1, 3)),
            dbefore[:1].sum(0),
        )


def _over_states(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...n,...n->...", a, b)[..., None])


def _as_signal(tensor: Array) -> Array:
    return np.moveaxis(tensor[..., 0], 0, 2)


def _steps(hard: bool) -> Any:
    """The hard ones reach past the threshold of a softplus, and where its exp overflows."""

    def recipe(draw: Draw, site: Site) -> Array:
        if site.attrs["delta_softplus"]:
            usual, others = ordinary(draw, site) - 2, draw.pick((-12.0, 21.0, 90.0))
        else:
            usual, others = draw.uniform() / 2, draw.pick((0.0, 4.0, 12.0))
        return sprinkled(draw, usual, others, 0.1) if hard else usual

    return recipe


_STEPS: Recipes = {"random": _steps(False), "edge": _steps(True)}
_RATES: Recipes = {
    "random": lambda draw, site: -draw.uniform() * draw.pick((0.2, 1.0, 4.0)),
    "lasting": lambda draw, site: -draw.uniform() / 256,
}
_PER_CHANNEL = Input("d", PLAIN, "float32", optional=True)
selective_scan, selective_scan_grad = with_gradient(
    "selective_scan",
    lambda *inputs, **settings: _Scan(*inputs, **settings).forward,
    lambda *inputs, **settings: _Scan(*inputs, **settings).backward,
    (
        *(Input("u", UNEVEN), Input("delta", _STEPS), Input("a", _RATES, "float32")),
        *(Input("b", PLAIN), Input("c", PLAIN), _PER_CHANNEL, Input("z", UNEVEN, optional=True)),
        replace(
            _PER_CHANNEL, name="delta_bias", data={"random": lambda draw, _: draw.uniform() / 4}
        ),
    ),
    (Output("y"), Output("final_state", "working", optional=True)),
    Input("state", PLAIN, "float32"),
    attrs=(Attr("delta_softplus", attrs.flag, False, typical=True),),
    geometry=Scanning(),
    aliases=("selective_scan_fn",),
)
