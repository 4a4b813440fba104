"""Resampling, by gathering the two neighbours along each axis, and the other ops on images."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor
from optest.backends.array_kernels.windows import _each

_Neighbours = list[tuple[Tensor, Tensor]]
"""Pixels and their weights."""


def _neighbours(xp: Namespace, at: Tensor) -> _Neighbours:
    below = xp.floor(at)
    return [(below.astype(xp.int64), 1 - (at - below)), (below.astype(xp.int64) + 1, at - below)]


def _add_at(xp: Namespace, rows: int, index: Tensor, values: Tensor) -> Tensor:
    """The sum of the rows of `values` that each row is given."""
    total = xp.zeros((rows, *values.shape[1:]), values.dtype)
    width = math.prod(values.shape[1:])
    flat = index[:, None] * width + xp.arange(width)
    xp.add.at(total.reshape(-1), flat.reshape(-1), values.reshape(-1))
    return total


def _column(values: Tensor, like: Tensor) -> Tensor:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def _resized(
    xp: Namespace, old: int, new: int, dtype: Any, mode: str, corners: str, nearest_mode: Any = None
) -> _Neighbours:
    places, is_aligned = xp.arange(new, dtype=dtype), corners == "align_corners"
    step = dtype.type((old - 1) / max(new - 1, 1) if is_aligned else old / new)
    at = ((places + 0.5) * step - 0.5 if corners == "half_pixel" else places * step).clip(
        0, old - 1
    )
    if mode == "linear":
        return [(pixels.clip(0, old - 1), weights) for pixels, weights in _neighbours(xp, at)]
    rule = nearest_mode or ("floor" if corners == "asymmetric" else "round_prefer_ceil")
    (below, _), (_, past) = _neighbours(xp, at)
    goes_up = {"floor": past >= 1, "ceil": past > 0, "round_prefer_floor": past > 0.5}
    return [(below + goes_up.get(rule, past >= 0.5), xp.ones_like(at))]


def resize(xp: Namespace, x: Tensor, *, size: Any, **rule: Any) -> Tensor:
    for axis, new in enumerate(_each(size, x.ndim - 2), 2):
        x = x.swapaxes(0, axis)
        parts = [x[at] * _column(w, x) for at, w in _resized(xp, len(x), new, x.dtype, **rule)]
        x = sum(parts[1:], parts[0]).swapaxes(0, axis)
    return x


def resize_grad(xp: Namespace, x: Tensor, dy: Tensor, *, size: Any, **rule: Any) -> Tensor:
    for axis, old in enumerate(x.shape[2:], 2):
        dy = dy.swapaxes(0, axis)
        neighbours = _resized(xp, old, len(dy), dy.dtype, **rule)
        parts = [_add_at(xp, old, at, dy * _column(w, dy)) for at, w in neighbours]
        dy = sum(parts[1:], parts[0]).swapaxes(0, axis)
    return dy


def _adaptive_windows(image: Any, sizes: Any) -> Iterator[tuple[Any, Any, int]]:
    """Each output's place, its window, and the window's area."""
    spans = (
        [(n, slice(n * old // new, math.ceil((n + 1) * old / new))) for n in range(new)]
        for old, new in zip(image, _each(sizes, 2), strict=True)
    )
    for (row, down), (column, across) in itertools.product(*spans):
        area = (down.stop - down.start) * (across.stop - across.start)
        yield (..., row, column), (..., down, across), area


def adaptive_avg_pool2d(xp: Namespace, x: Tensor, *, output_size: Any) -> Tensor:
    y = xp.empty((*x.shape[:2], *_each(output_size, 2)), x.dtype)
    for place, window, area in _adaptive_windows(x.shape[2:], output_size):
        y[place] = x[window].sum((2, 3)) / area
    return y


def adaptive_avg_pool2d_grad(xp: Namespace, x: Tensor, dy: Tensor, *, output_size: Any) -> Tensor:
    dx = xp.zeros(x.shape, dy.dtype)
    for place, window, area in _adaptive_windows(x.shape[2:], output_size):
        dx[window] += dy[place][..., None, None] / area
    return dx


def _unnormalised(
    xp: Namespace, along: Tensor, size: int, padding_mode: str, align_corners: bool
) -> tuple[Tensor, Tensor]:
    """Positions in pixels, and their slopes."""
    slope = xp.ones_like(along)
    if padding_mode == "reflection":
        folds = xp.rint(along / 2)
        slope = 1 - 2 * (folds % 2)
        along = (along - 2 * folds) * slope
    half = (size - align_corners) / 2
    at = along * half + (size - 1) / 2
    if padding_mode == "zeros":
        return at.clip(-2, size + 1), slope * half
    return at.clip(0, size - 1), slope * half * ((at > 0) & (at < size - 1))


def _corners(
    xp: Namespace, x: Tensor, grid: Tensor, mode: str, **edges: Any
) -> Iterator[tuple[Tensor, list[Tensor], list[Tensor]]]:
    """For each corner of the cells: its row of `_rows`, and each axis's weight and slope."""
    by_axis = []
    for size, along in zip(x.shape[2:], xp.moveaxis(grid, -1, 0)[::-1], strict=True):
        at, slope = _unnormalised(xp, along.reshape(-1), size, **edges)
        if mode == "nearest":
            by_axis.append([(xp.rint(at).astype(xp.int64), xp.ones_like(at), 0 * slope)])
        else:
            by_axis.append(
                [(*n, s * slope) for n, s in zip(_neighbours(xp, at), (-1, 1), strict=True)]
            )
    images = xp.arange(len(x)).repeat(math.prod(grid.shape[1:-1]))
    for corner in itertools.product(*by_axis):
        row, inside = images, True
        for size, (pixels, _, _) in zip(x.shape[2:], corner, strict=True):
            row, inside = row * size + pixels, inside & (pixels >= 0) & (pixels < size)
        outside = len(x) * math.prod(x.shape[2:])
        yield xp.where(inside, row, outside), [c[1] for c in corner], [c[2] for c in corner]


def _rows(xp: Namespace, x: Tensor) -> Tensor:
    """A row of channels for each pixel, and one of zeros."""
    rows = xp.moveaxis(x, 1, -1).reshape(len(x) * math.prod(x.shape[2:]), x.shape[1])
    return xp.concatenate([rows, xp.zeros((1, x.shape[1]), x.dtype)])


def _images(xp: Namespace, rows: Tensor, batch: int, image: Any) -> Tensor:
    return xp.moveaxis(rows.reshape(batch, *image, rows.shape[1]), -1, 1)


def grid_sample(xp: Namespace, x: Tensor, grid: Tensor, **rule: Any) -> Tensor:
    rows = _rows(xp, x)
    y = sum(rows[at] * _column(math.prod(w), rows) for at, w, _ in _corners(xp, x, grid, **rule))
    return _images(xp, y, len(x), grid.shape[1:-1])


def grid_sample_grad(
    xp: Namespace, x: Tensor, grid: Tensor, dy: Tensor, **rule: Any
) -> tuple[Tensor, Tensor]:
    rows, upstream = _rows(xp, x), _rows(xp, dy)[:-1]
    dx, dgrid = xp.zeros_like(rows), xp.zeros((len(upstream), grid.shape[-1]), grid.dtype)
    for at, weights, slopes in _corners(xp, x, grid, **rule):
        dx += _add_at(xp, len(rows), at, upstream * _column(math.prod(weights), rows))
        pull = (rows[at] * upstream).sum(1)
        for axis, slope in enumerate(slopes):
            dgrid[:, -1 - axis] += pull * slope * math.prod(weights[:axis] + weights[axis + 1 :])
    return _images(xp, dx[:-1], len(x), x.shape[2:]), dgrid.reshape(grid.shape)


def _bin_weights(
    xp: Namespace, ends: Tensor, bins: int, size: int, sampling_ratio: int, aligned: bool
) -> Tensor:
    """As (box, bin, pixel)."""
    start, stop = (ends - 0.5 * aligned).T[:, :, None]
    width = (stop - start if aligned else xp.maximum(stop - start, 1)) / bins
    count = xp.full_like(width, sampling_ratio) if sampling_ratio else xp.ceil(width)
    total = xp.zeros((len(ends), bins, size), ends.dtype)
    for sample in range(int(count.max()) if len(ends) else 0):
        at = start + width * (xp.arange(bins, dtype=ends.dtype) + (sample + 0.5) / count.clip(1))
        counts = (sample < count) & (at >= -1) & (at <= size)
        gaps = at.clip(0, size - 1)[..., None] - xp.arange(size, dtype=ends.dtype)
        total += (1 - abs(gaps)).clip(0) * counts[..., None]
    return total / count.clip(1)[..., None]


def _box_weights(
    xp: Namespace, x: Tensor, rois: Tensor, output_size: Any, spatial_scale: float, **rule: Any
) -> list[Tensor]:
    axes = zip((rois[:, 1::2], rois[:, ::2]), _each(output_size, 2), x.shape[2:], strict=True)
    return [
        _bin_weights(xp, ends * spatial_scale, bins, size, **rule)[:, None]
        for ends, bins, size in axes
    ]


def _between(xp: Namespace, left: Tensor, x: Tensor, right: Tensor) -> Tensor:
    """`left @ x @ right`, where a NaN reaches only the outputs that give it weight."""
    spoilt = ~xp.isfinite(x)
    y = left @ xp.where(spoilt, 0, x) @ right
    return xp.where(left @ spoilt.astype(x.dtype) @ right > 0, xp.nan, y) if spoilt.any() else y


def roi_align(xp: Namespace, x: Tensor, rois: Tensor, images: Tensor, **rule: Any) -> Tensor:
    down, across = _box_weights(xp, x, rois, **rule)
    return _between(xp, down, x[images], across.swapaxes(2, 3))


def roi_align_grad(
    xp: Namespace, x: Tensor, rois: Tensor, images: Tensor, dy: Tensor, **rule: Any
) -> Tensor:
    down, across = _box_weights(xp, x, rois, **rule)
    return _add_at(xp, len(x), images, _between(xp, down.swapaxes(2, 3), dy, across))


def pixel_shuffle(xp: Namespace, x: Tensor, *, factor: int) -> Tensor:
    *batch, channels, height, width = x.shape
    y = xp.empty((*batch, channels // factor**2, height * factor, width * factor), x.dtype)
    for row, column in itertools.product(range(factor), repeat=2):
        y[..., row::factor, column::factor] = x[..., row * factor + column :: factor**2, :, :]
    return y


def nms(xp: Namespace, boxes: Tensor, scores: Tensor, *, iou_threshold: float) -> Tensor:
    order = xp.argsort(-scores, kind="stable")
    low, high = boxes[order, :2], boxes[order, 2:]
    sides = xp.minimum(high[:, None], high) - xp.maximum(low[:, None], low)
    shared, areas = sides[..., 0].clip(0) * sides[..., 1].clip(0), (high - low).prod(1)
    drops = xp.triu(shared > iou_threshold * (areas[:, None] + areas - shared), 1)
    dropped = xp.zeros(len(order), bool)
    for place, others in enumerate(drops):
        dropped |= others & ~dropped[place]
    return order[~dropped]
