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


def stacked(queries: Array, k: Array) -> Array:
    """The heads that share keys, end to end as one long head."""
    batch, heads, length, width = queries.shape
    return queries.reshape(batch, k.shape[1], heads // k.shape[1] * length, width)


def scale_of(q: Array, scale: float | None) -> float:
    return 1 / math.sqrt(q.shape[3]) if scale is None else scale


def bands(q: Array, k: Array, *, causal: bool, scale: float | None) -> Iterator[Band]:
    scale = scale_of(q, scale)
    queries, step = stacked(q, k), 1 + _BAND_SCORES // max(math.prod(k.shape[:3]), 1)
    places = np.arange(queries.shape[2])[:, None] % max(q.shape[2], 1)
    for start in range(0, max(len(places), 1), step):
        band = (..., slice(start, start + step), slice(None))
        visible = np.arange(k.shape[2]) <= places[band] if causal else np.array(True)
        scaled = scale * queries[band]
        scores = np.where(visible, scaled @ k.mT, -np.inf)
        peak = scores.max(-1, keepdims=True, initial=-np.inf)
        weights = np.exp(scores - peak)
        p = np.where(peak == -np.inf, 0, weights / weights.sum(-1, keepdims=True))
        yield Band(band, scaled, k, visible, scale, scores, peak, p)


def joined(parts: Sequence[Array], shape: Shape) -> Array:
    return np.concatenate(parts, axis=2).reshape(shape)


def gradients(q: Array, k: Array, v: Array, dout: Array, **settings: Any) -> tuple[Array, ...]:
    dq, dk, dv = [], np.zeros_like(k), np.zeros_like(v)
    for band in bands(q, k, **settings):
        upstream = stacked(dout, k)[band.rows]
        dp = upstream @ v.mT
        dscores = band.p * (dp - (band.p * dp).sum(-1, keepdims=True))
        dq.append(band.scale * dscores @ k)
        dk += dscores.mT @ band.q
        dv += band.p.mT @ upstream
    return joined(dq, q.shape), dk, dv
