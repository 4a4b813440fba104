"""Faults of pools, of resampling and of nms, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, given
from benchmarks.zoo.parts import NAN, sound, through, with_attrs, with_inputs, with_output
from optest.data.dtypes import Array

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
overflow, precision, ties = Fault("range"), Fault("precision"), Fault("kinks and ties")
nonfinite, fast_path, drift = Fault("NaN and infinity"), Fault("fast path"), Fault("drift")
IMAGE, GRID = (2, 3, 5, 7), (2, 4, 6, 2)

overflow(
    "max_pool3d",
    "starts_at_zero",
    with_output("max_pool3d", lambda y: np.maximum(y, 0)),
    given(-np.ones((1, 1, 2, 2, 2)), kernel=2),
)
nonfinite(
    "max_pool1d",
    "nan_dropped",
    with_inputs("max_pool1d", lambda x: np.where(np.isnan(x), -np.inf, x)),
    given([[[1, NAN]]], kernel=2),
)
formula(
    "avg_pool3d",
    "padding_always_counted",
    with_attrs("avg_pool3d", count_include_pad=True),
    given((1, 1, 3, 3, 3), kernel=3, padding=1, count_include_pad=False),
)


@ties.of("max_pool2d_grad", given(np.ones((1, 1, 2, 2)), (1, 1, 1, 1), kernel=2))
def both_ends_of_a_tie(x: Array, dy: Array, **attrs: Any) -> Any:
    later = x + np.arange(x[0:1, 0:1].size).reshape(x.shape[2:]) * 1e-9 if x.size else x
    first, last = (sound.max_pool2d_grad(each, dy, **attrs) for each in (x, later))
    return np.where(first != 0, first, last)


@precision.of("max_pool2d_grad", given([[[[1, 1.0001]]]], (1, 1, 1, 1), kernel=(1, 2)))
def compared_in_half(x: Array, dy: Array, **attrs: Any) -> Any:
    return sound.max_pool2d_grad(through(x, np.float16), dy, **attrs)


formula(
    "avg_pool2d_grad",
    "padding_never_counted",
    with_attrs("avg_pool2d_grad", count_include_pad=False),
    given(IMAGE, (2, 3, 2, 3), kernel=3, padding=1),
)


@formula.of("adaptive_avg_pool2d", given(IMAGE, output_size=2))
def even_windows(x: Array, output_size: Any) -> Any:
    old, new = np.array(x.shape[2:]), np.broadcast_to(output_size, 2)
    height, width = np.where(old < new, old, old // new * new)
    return sound.adaptive_avg_pool2d(x[..., :height, :width], output_size=output_size)


@overflow.of("adaptive_avg_pool2d", given(np.full((1, 1, 2, 2), 6e4), output_size=1, dtype=F16))
def sum_stored_in_half(x: Array, output_size: Any) -> Any:
    area = np.prod(np.maximum(x.shape[2:] // np.broadcast_to(output_size, 2), 1))
    y = sound.adaptive_avg_pool2d(x, output_size=output_size)
    return np.where(np.isinf(through(y * area, np.float16)), y * np.inf, y)


_LINEAR = {"size": 9, "mode": "linear"}
formula(
    "resize",
    "corners_never_aligned",
    with_attrs("resize", corners="half_pixel"),
    given(IMAGE, corners="align_corners", **_LINEAR),
)
ties(
    "resize",
    "halving_takes_the_lower_pixel",
    lambda x, **attrs: sound.resize(
        x, nearest_mode="round_prefer_floor" if attrs["corners"] == "half_pixel" else None, **attrs
    ),
    given((2, 3, 4, 4), size=2),
)
drift(
    "resize",
    "weights_fall_short",
    lambda x, **attrs: sound.resize(x, **attrs) * (0.98 if attrs["mode"] == "linear" else 1),
    given(IMAGE, dtype=BF16, **_LINEAR),
)


@fast_path.of("resize", given((2, 3, 2, 2), size=4, mode="linear", corners="align_corners"))
def doubling_ignores_corners(x: Array, size: Any, mode: str, corners: str) -> Any:
    doubles = (np.multiply(x.shape[2:], 2) == size).all()
    return sound.resize(x, size=size, mode=mode, corners="half_pixel" if doubles else corners)


@formula.of("resize_grad", given(IMAGE, (2, 3, 9, 9), **_LINEAR))
def resized_back(x: Array, dy: Array, size: Any, **rule: Any) -> Any:
    ratio = np.prod(dy.shape[2:]) / np.prod(x.shape[2:])
    return sound.resize(dy, size=x.shape[2:], **rule) * ratio


axis(
    "grid_sample",
    "grid_read_as_y_then_x",
    with_inputs("grid_sample", lambda grid: grid[..., ::-1], 1),
    given(IMAGE, GRID),
)


@formula.of("grid_sample", given(IMAGE, np.full(GRID, 4.2), padding_mode="reflection"))
def reflected_only_once(x: Array, grid: Array, **attrs: Any) -> Any:
    return sound.grid_sample(x, grid.clip(-3, 3), **attrs)


@precision.of("grid_sample", given((1, 1, 33, 33), (1, 4, 6, 2), dtype=F16))
def positions_in_half(x: Array, grid: Array, dtype: Any, **attrs: Any) -> Any:
    return sound.grid_sample(x, through(grid + 1, dtype) - 1, **attrs)


_BOXES = (IMAGE, [[0.5, 1, 6, 4.5], [-3, 2, 2.25, 2.5]], [1, 0])
formula(
    "roi_align",
    "always_two_samples",
    with_attrs("roi_align", sampling_ratio=2),
    given(*_BOXES, output_size=1),
)
axis(
    "roi_align",
    "always_the_first_image",
    with_inputs("roi_align", np.zeros_like, 2),
    given(*_BOXES, output_size=2),
)


@formula.of("roi_align", given(*_BOXES, output_size=2))
def boxes_clipped_to_the_image(x: Array, rois: Array, images: Array, **attrs: Any) -> Any:
    return sound.roi_align(x, rois.clip(0), images, **attrs)


@axis.of("pixel_shuffle", given((1, 8, 2, 3)))
def channels_outermost(x: Array, factor: int) -> Any:
    order = np.arange(x.shape[-3]).reshape(factor**2, -1).T.ravel()
    return sound.pixel_shuffle(x[..., order, :, :], factor=factor)


_HALF_COVERED = given([[0, 0, 2, 1], [0, 0, 1, 1]], [2, 1])


@ties.of("nms", _HALF_COVERED)
def drops_at_the_threshold(boxes: Array, scores: Array, iou_threshold: float) -> Any:
    return sound.nms(boxes, scores, iou_threshold=iou_threshold * (1 - 1e-6))


@formula.of("nms", _HALF_COVERED)
def sides_one_longer(boxes: Array, scores: Array, **attrs: Any) -> Any:
    return sound.nms(boxes + np.array([0, 0, 1, 1]), scores, **attrs)


@tail.of("nms", given(np.tile([0, 0, 1, 1], (65, 1)), -np.arange(65)))
def each_word_of_the_mask_alone(boxes: Array, scores: Array, **attrs: Any) -> Any:
    words = np.split(np.argsort(-scores), range(64, len(scores), 64))
    return np.concatenate([at[sound.nms(boxes[at], scores[at], **attrs)] for at in words])
