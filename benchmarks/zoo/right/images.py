"""Pools, resampling and nms, by other algebra."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right_for
from benchmarks.zoo.parts import sound, through
from optest.data.dtypes import Array


def _by_steps(x: Array, size: Any, corners: str, keep: Any) -> Array:
    """a + (b − a)·t, the last axis first, with positions from the reciprocal of the ratio."""
    for axis, new in reversed(list(enumerate(np.broadcast_to(size, x.ndim - 2).tolist(), 2))):
        old, inset, half = x.shape[axis], corners == "align_corners", (corners == "half_pixel") / 2
        ratio = x.dtype.type((new - inset) / (old - inset) if min(old, new) > inset else np.inf)
        at = ((np.arange(new, dtype=x.dtype) + half) / ratio - half).clip(0, old - 1)
        low, t = at.astype(int), keep(at % 1).reshape(-1, *[1] * (x.ndim - axis - 1))
        a, b = x.take(low, axis), x.take(np.minimum(low + 1, old - 1), axis)
        x = keep(a + (b - a) * t)
    return x


@right_for("resize")
def by_differences(x: Array, size: Any, mode: str, corners: str) -> Any:
    if mode == "nearest":
        return sound.resize(x, size=size, mode=mode, corners=corners)
    return _by_steps(x, size, corners, np.asarray)


@right_for("resize", dtypes=HALVES, precision="storage")
def stored_after_each_axis(x: Array, size: Any, mode: str, corners: str, dtype: Any) -> Any:
    if mode == "nearest":
        return sound.resize(x, size=size, mode=mode, corners=corners)
    return _by_steps(x, size, corners, lambda values: through(values, dtype))


@right_for("adaptive_avg_pool2d")
def rows_then_columns(x: Array, output_size: Any) -> Any:
    rows, columns = np.broadcast_to(output_size, 2).tolist()
    x = sound.adaptive_avg_pool2d(x, output_size=(rows, x.shape[3]))
    return sound.adaptive_avg_pool2d(x, output_size=(rows, columns))


@right_for("max_pool2d_grad")
def column_by_column(x: Array, dy: Array, **window: Any) -> Any:
    turned = {name: v[::-1] if isinstance(v, tuple) else v for name, v in window.items()}
    return sound.max_pool2d_grad(x.mT, dy.mT, **turned).mT


@right_for("nms")
def best_that_is_left(boxes: Array, scores: Array, iou_threshold: float) -> Any:
    areas, left, kept = (boxes[:, 2:] - boxes[:, :2]).prod(1), np.arange(len(scores)), []
    while len(left):
        kept.append(best := left[scores[left].argmax()])
        low, high = np.maximum(boxes[left], boxes[best]), np.minimum(boxes[left], boxes[best])
        shared = (high[:, 2:] - low[:, :2]).clip(0).prod(1)
        is_dropped = shared / (areas[left] + areas[best] - shared) > iou_threshold
        left = left[~is_dropped & (left != best)]
    return np.array(kept, np.int64)
