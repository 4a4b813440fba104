"""Choosing experts and tokens, by other algebra and with other choices among equals."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import INF, online_softmax, product_by_tiles, sound, through, total
from optest.data.dtypes import Array


@right_for("moe_topk")
def softmax_of_the_chosen(x: Array, k: int, renormalize: bool, scoring: str) -> Any:
    indices = np.argsort(-x, stable=True)[..., :k]
    if scoring == "softmax" and renormalize:
        return sound.softmax(np.take_along_axis(x, indices, -1), axis=-1), indices
    scores = online_softmax(x, 32) if scoring == "softmax" else sound.sigmoid(x)
    weights = np.take_along_axis(scores, indices, -1)
    return weights * (1 / total(weights)) if renormalize else weights, indices


@right_for("moe_topk", dtypes=HALVES, precision="storage")
def half_scores(x: Array, k: int, renormalize: bool, scoring: str, dtype: Any) -> Any:
    scores = through(sound.softmax(x, axis=-1) if scoring == "softmax" else sound.sigmoid(x), dtype)
    indices = np.argsort(-scores, stable=True)[..., :k]
    weights = np.take_along_axis(scores, indices, -1)
    return weights / total(weights) if renormalize else weights, indices


@right_for("top_k_filter")
def keeps_all_equals(x: Array, k: Array) -> Array:
    places = np.maximum(x.shape[-1] - k, 0)[..., None]
    return np.where(x < np.take_along_axis(np.sort(x), places, -1), -INF, x)


def _by_threshold(x: Array, p: Array, dtype: Any = None) -> Array:
    """From the small end, as vLLM, and with all the equals of the last token that stays."""
    shares = through(sound.softmax(x, axis=-1), dtype or x.dtype)
    rising = np.sort(shares)
    dropped = total(
        through(rising.cumsum(-1), dtype or x.dtype) <= 1 - p[..., None].astype(x.dtype)
    )
    least = np.take_along_axis(rising, np.minimum(dropped, x.shape[-1] - 1), -1)
    return np.where(shares < least, -INF, x)


right("top_p_filter", "by_threshold", lambda x, p: _by_threshold(x, p))
right("top_p_filter", "half_shares", _by_threshold, HALVES, "storage")


@right_for("grouped_matmul")
def by_tiles(a: Array, b: Array, offsets: Array) -> Array:
    parts = zip(np.split(a, offsets[1:-1]), b, strict=True)
    return np.concatenate([product_by_tiles(rows, matrix, 64) for rows, matrix in parts])
