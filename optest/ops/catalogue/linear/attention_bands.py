"""Attention's probabilities, a band of queries at a time, and the gradients that follow."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Shape

_BAND_SCORES = 1 << 18


@dataclass(frozen=True)
class Band:
    """Some queries, few enough that their scores take little memory."""

    rows: tuple[Any, ...]
    q: Array
    """Already scaled."""
    k: Array
    visible: Array
    scale: float
    scores: Array
    peak: Array
    p: Array
    softcap: float | None = None
    keys: tuple[Any, ...] = (...,)
    """The keys and values that the band holds."""

    @property
    def slope(self) -> Array | float:
        """Of each score, by the product that it was capped from."""
        if self.softcap is None:
            return 1.0
        return np.where(self.visible, 1 - np.square(self.scores / self.softcap), 0)


def stacked(queries: Array, k: Array) -> Array:
    """The heads that share keys, end to end as one long head."""
    batch, heads, length, width = queries.shape
    return queries.reshape(batch, k.shape[1], heads // k.shape[1] * length, width)


def scale_of(q: Array, scale: float | None) -> float:
    return 1 / math.sqrt(q.shape[3]) if scale is None else scale


def bands(
    q: Array,
    k: Array,
    *,
    causal: bool,
    scale: float | None,
    mask: Array | None = None,
    window: int | None = None,
    softcap: float | None = None,
    bottom_right: bool = False,
    trim: bool = False,
) -> Iterator[Band]:
    """With `trim`, a band leaves out the keys that lie beyond the reach of all its queries."""
    scale, is_long = scale_of(q, scale), math.prod(q.shape[:3]) * k.shape[2] > _BAND_SCORES
    queries, step = stacked(q, k), 1 + _BAND_SCORES // max(math.prod(k.shape[:3]), 1)
    places = np.arange(queries.shape[2])[:, None] % max(q.shape[2], 1)
    places = places + bottom_right * (k.shape[2] - q.shape[2])
    if mask is not None:
        mask = stacked(np.broadcast_to(mask != 0, (*q.shape[:3], k.shape[2])), k)
    for start in range(0, max(len(places), 1), step):
        band = (..., slice(start, start + step), slice(None))
        held = slice(None)
        if trim and is_long:
            first, last, reach = places[band].min(), places[band].max(), window or q.size + k.size
            held = slice(max(first - reach + 1, 0), max(last + (1 if causal else reach), 0))
        keys, own = np.arange(k.shape[2])[held], k[:, :, held]
        visible = keys <= places[band] if causal else np.array(True)
        visible = visible if window is None else visible & (np.abs(keys - places[band]) < window)
        visible = visible if mask is None else visible & mask[band][..., held]
        scaled = scale * queries[band]
        scores = scaled @ own.mT
        scores = scores if softcap is None else softcap * np.tanh(scores / softcap)
        np.copyto(scores, -np.inf, where=~visible)
        peak = scores.max(-1, keepdims=True, initial=-np.inf)
        p = scores - peak
        np.exp(p, out=p)
        p /= p.sum(-1, keepdims=True)
        p[peak[..., 0] == -np.inf] = 0
        yield Band(band, scaled, own, visible, scale, scores, peak, p, softcap, np.s_[:, :, held])


def are_finite(*tensors: Array) -> bool:
    """Then a key with no weight adds nothing, and bands may be trimmed."""
    return all(np.isfinite(each).all() for each in tensors)


def log_sum(band: Band) -> Array:
    """Of each query's weights. −inf where it has no key."""
    total = np.exp(band.scores - band.peak).sum(-1, keepdims=True)
    return np.where(band.peak == -np.inf, -np.inf, band.peak + np.log(total))


def joined(parts: Sequence[Array], shape: Shape) -> Array:
    return np.concatenate(parts, axis=2).reshape(shape)


def gradients(q: Array, k: Array, v: Array, dout: Array, **settings: Any) -> tuple[Array, ...]:
    dq, dk, dv = [], np.zeros_like(k), np.zeros_like(v)
    for band in bands(q, k, **settings, trim=are_finite(q, k, v, dout)):
        upstream = stacked(dout, k)[band.rows]
        dp = upstream @ v[band.keys].mT
        dscores = band.p * (dp - (band.p * dp).sum(-1, keepdims=True)) * band.slope
        dq.append(band.scale * dscores @ band.k)
        dk[band.keys] += dscores.mT @ band.q
        dv[band.keys] += band.p.mT @ upstream
    return joined(dq, q.shape), dk, dv
