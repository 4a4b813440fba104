"""Recurrent layers as fast kernels compute them, from parts that a fault can replace."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import Function
from benchmarks.zoo.parts import sound
from optest.data.dtypes import Array


def _pair_decays(sums: Array) -> Array:
    """From each token to each later one, and 0 to an earlier one."""
    is_later = np.tri(sums.shape[-2], dtype=bool)[..., None]
    return np.exp(np.where(is_later, sums[..., :, None, :] - sums[..., None, :, :], -np.inf))


def by_division(sums: Array) -> Array:
    is_later = np.tri(sums.shape[-2], dtype=bool)[..., None]
    return np.where(is_later, np.exp(sums)[..., :, None, :] / np.exp(sums)[..., None, :, :], 0)


def _solved(lower: Array) -> Array:
    """The inverse of 1 + lower."""
    inverse = np.zeros_like(lower) + np.eye(lower.shape[-1], dtype=lower.dtype)
    for row in range(1, lower.shape[-1]):
        inverse[..., row, :] -= (lower[..., row, None, :] @ inverse)[..., 0, :]
    return inverse


def in_chunks(
    size: int = 16,
    keep: Function = np.asarray,
    carry: Function = np.asarray,
    decays: Function = _pair_decays,
    solve: Function = _solved,
) -> Function:
    """`keep` rounds each factor of a product, and `carry` the state that a chunk hands on."""

    def kernel(*inputs: Array, scale: float | None) -> tuple[Array, Array]:
        wide = (each if each.ndim == 4 else each[..., None] for each in inputs)
        whole = [each.swapaxes(1, 2) for each in wide]
        batch, heads, tokens, width = whole[0].shape
        out = np.empty(whole[2].shape, whole[2].dtype)
        state = np.zeros((batch, heads, width, out.shape[3]), out.dtype)
        for start in range(0, tokens, size):
            q, k, v, g, *beta = (each[:, :, start : start + size] for each in whole)
            sums = g.cumsum(2)
            seen = decays(sums) * k[..., None, :, :]
            if beta:
                inverse = keep(solve(np.tril((seen @ k[..., None])[..., 0], -1) * beta[0]))
                readers = keep(inverse @ keep(k * beta[0] * np.exp(sums)))
                v = keep(keep(inverse @ keep(v * beta[0])) - readers @ keep(state))
            within = keep((seen @ q[..., None])[..., 0]) @ v
            out[:, :, start : start + size] = within + keep(q * np.exp(sums)) @ keep(state)
            faded = state * np.exp(sums[:, :, -1, :, None])
            state = carry(faded + keep(k * np.exp(sums[:, :, -1:] - sums)).mT @ v)
        return out.swapaxes(1, 2) * (width**-0.5 if scale is None else scale), state

    return kernel


def doubling(decay: Array, added: Array) -> Array:
    """A parallel scan along the last axis."""
    decay, added, gap = decay.copy(), added.copy(), 1
    while gap < added.shape[-1]:
        added[..., gap:] += decay[..., gap:] * added[..., :-gap]
        decay[..., gap:] = decay[..., gap:] * decay[..., :-gap]
        gap *= 2
    return added


def scan_with(scan: Function = doubling, softplus: Function = sound.softplus) -> Function:
    def kernel(*inputs: Array, delta_softplus: bool) -> Any:
        u, delta, a, b, c, d, z, bias = (each.astype(inputs[0].dtype) for each in inputs)
        step = softplus(delta + bias[:, None]) if delta_softplus else delta + bias[:, None]
        decay = np.exp(step[:, :, None] * a[:, :, None])
        states = scan(decay, (step * u)[:, :, None] * b[:, None])
        y = ((states * c[:, None]).sum(2) + d[:, None] * u) * sound.silu(z)
        return y, states[..., -1:].sum(3)

    return kernel
