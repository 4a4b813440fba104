"""Recurrent layers, a token at a time. Their gradients work from the states that they kept."""

from typing import Any

from optest.backends.array_kernels import Namespace, Tensor, activation, activation_gradient


def _windows(xp: Namespace, x: Tensor, taps: int, state: Tensor) -> tuple[Tensor, Tensor]:
    """The tokens with those before them, and the places that each output reads."""
    before = xp.zeros((*x.shape[:2], taps - 1), x.dtype) if state is None else state
    return xp.concatenate([before, x], 2), xp.arange(x.shape[2])[:, None] + xp.arange(taps)


def causal_conv1d(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, *, state: Tensor = None, **attrs: str
) -> tuple[Tensor, Tensor]:
    history, places = _windows(xp, x, weight.shape[1], state)
    y = xp.matmul(history[:, :, places], weight[:, :, None])[..., 0]
    y = y if bias is None else y + bias[:, None]
    return activation.silu(xp, y) if attrs["activation"] == "silu" else y, history[
        ..., x.shape[2] :
    ]


def causal_conv1d_grad(
    xp: Namespace, *inputs: Tensor, state: Tensor = None, dstate: bool = False, **attrs: str
) -> tuple[Tensor, ...]:
    x, weight, bias, dy = inputs
    if attrs["activation"] == "silu":
        y = causal_conv1d(xp, x, weight, bias, state=state, activation="none")[0]
        dy = activation_gradient.silu_grad(xp, y, dy)
    taps = weight.shape[1]
    history, places = _windows(xp, x, taps, state)
    dweight = xp.matmul(dy[:, :, None], history[:, :, places]).sum((0, 2))
    later = xp.concatenate([dy, xp.zeros((*x.shape[:2], taps - 1), x.dtype)], 2)
    dhistory = causal_conv1d(xp, later, weight[:, ::-1], None, activation="none")[0]
    usual = dhistory[..., taps - 1 :], dweight, dy.sum(2).sum(0)
    return (*usual, dhistory[..., : taps - 1]) if dstate else usual


def _scan(
    xp: Namespace, inputs: Any, delta_softplus: bool, state: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The steps before and after the softplus, the states, and the output before its gate."""
    u, delta, a, b, c, d, _, delta_bias = inputs
    raw = delta if delta_bias is None else delta + delta_bias[:, None]
    step = activation.softplus(xp, raw) if delta_softplus else raw
    states = xp.zeros((u.shape[2] + 1, len(u), *a.shape), u.dtype)
    states[0] = 0 if state is None else state
    decays, added = (
        xp.exp(xp.einsum("bdt,dn->tbdn", step, a)),
        xp.einsum("bdt,bnt->tbdn", step * u, b),
    )
    for t in range(u.shape[2]):
        states[t + 1] = states[t] * decays[t] + added[t]
    y = xp.einsum("tbdn,bnt->bdt", states[1:], c)
    return raw, step, states, y if d is None else y + d[:, None] * u


def selective_scan(
    xp: Namespace, *inputs: Tensor, delta_softplus: bool, state: Tensor = None
) -> tuple[Tensor, Tensor]:
    *_, states, y = _scan(xp, inputs, delta_softplus, state)
    return y if inputs[6] is None else y * activation.silu(xp, inputs[6]), states[-1]


def selective_scan_grad(
    xp: Namespace, *inputs: Tensor, delta_softplus: bool, state: Tensor = None, dstate: bool = False
) -> tuple[Tensor, ...]:
    u, _, a, b, c, d, z, _, dy = inputs
    raw, step, states, y = _scan(xp, inputs[:-1], delta_softplus, state)
    dz = dy if z is None else activation_gradient.silu_grad(xp, z, dy * y)
    dy = dy if z is None else dy * activation.silu(xp, z)
    decays, dstates = xp.exp(xp.einsum("bdt,dn->tbdn", step, a)), xp.einsum("bdt,bnt->tbdn", dy, c)
    carried = xp.zeros_like(states[0])
    for t in reversed(range(u.shape[2])):
        dstates[t] += carried
        carried = dstates[t] * decays[t]
    dlog, dadded = dstates * decays * states[:-1], xp.einsum("tbdn,bnt->bdt", dstates, b)
    ddelta = dadded * u + xp.einsum("tbdn,dn->bdt", dlog, a)
    ddelta = ddelta * activation.sigmoid(xp, raw) if delta_softplus else ddelta
    usual = (
        *(dadded * step + (0 if d is None else dy * d[:, None]), ddelta),
        xp.einsum("tbdn,bdt->dn", dlog, step),
        xp.einsum("tbdn,bdt->bnt", dstates, step * u),
        xp.einsum("tbdn,bdt->bnt", states[1:], dy),
        *((dy * u).sum(2).sum(0), dz, ddelta.sum(2).sum(0)),
    )
    return (*usual, carried) if dstate else usual


class _Memory:
    """Tensors are [tokens, batch, heads, ...]: keys as columns, and values as rows."""

    def __init__(self, xp: Namespace, inputs: Any, scale: float | None, state: Tensor) -> None:
        q, k, v, g, *beta = (each.swapaxes(0, 1) for each in inputs)
        self.xp, self.scale = xp, q.shape[3] ** -0.5 if scale is None else scale
        self.q, self.k, self.v = q[..., None], k[..., None], v[..., None, :]
        self.decay = xp.exp(g)[..., None, None] if beta else xp.exp(g)[..., None]
        self.beta = beta[0][..., None, None] if beta else None
        self.first = xp.zeros((*k.shape[1:], v.shape[3]), q.dtype)
        self.first += 0 if state is None else state

    def advance(self, t: int, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The decayed state, what it lacks of the token's value, and the next state."""
        faded = state * self.decay[t]
        if self.beta is None:
            return faded, self.v[t], faded + self.k[t] * self.v[t]
        missing = self.v[t] - self.k[t].swapaxes(2, 3) @ faded
        return faded, missing, faded + self.k[t] * (self.beta[t] * missing)

    def forward(self) -> tuple[Tensor, Tensor]:
        out, state = self.xp.empty_like(self.v), self.first
        for t in range(len(out)):
            state = self.advance(t, state)[2]
            out[t] = self.q[t].swapaxes(2, 3) @ state
        return self.scale * out[..., 0, :].swapaxes(0, 1), state

    def backward(self, dout: Tensor, dstate: bool) -> tuple[Tensor, ...]:
        xp, states, dout = self.xp, [self.first], self.scale * dout.swapaxes(0, 1)[..., None, :]
        for t in range(len(dout) - 1):
            states.append(self.advance(t, states[t])[2])
        dq, dk, dg, dv = (xp.zeros_like(each) for each in (self.q, self.k, self.k, self.v))
        dbeta, carried = xp.zeros(dv.shape[:3], dv.dtype), xp.zeros_like(self.first)
        for t in reversed(range(len(dout))):
            faded, missing, state = self.advance(t, states[t])
            carried += self.q[t] * dout[t]
            dq[t], dv[t], dk[t] = (
                state @ dout[t].swapaxes(2, 3),
                self.k[t].swapaxes(2, 3) @ carried,
                carried @ missing.swapaxes(2, 3),
            )
            if self.beta is not None:
                dbeta[t] = (dv[t] * missing).sum((2, 3))
                dv[t] *= self.beta[t]
                dk[t] = dk[t] * self.beta[t] - faded @ dv[t].swapaxes(2, 3)
                carried -= self.k[t] * dv[t]
            dg[t] = (carried * faded).sum(3, keepdims=True)
            carried *= self.decay[t]
        gates = (dg[..., 0],) if self.beta is None else (dg.sum((3, 4)), dbeta)
        usual = (each.swapaxes(0, 1) for each in (dq[..., 0], dk[..., 0], dv[..., 0, :], *gates))
        return (*usual, carried) if dstate else tuple(usual)


def gated_linear_attention(
    xp: Namespace, *inputs: Tensor, scale: float | None, state: Tensor = None
) -> tuple[Tensor, Tensor]:
    return _Memory(xp, inputs, scale, state).forward()


def gated_linear_attention_grad(
    xp: Namespace, *inputs: Tensor, scale: float | None, state: Tensor = None, dstate: bool = False
) -> tuple[Tensor, ...]:
    return _Memory(xp, inputs[:-1], scale, state).backward(inputs[-1], dstate)


gated_delta_rule, gated_delta_rule_grad = gated_linear_attention, gated_linear_attention_grad
