"""Convolution and pooling, by gathering every window of a padded image."""

import math
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor


def _each(value: Any, rank: int) -> tuple[int, ...]:
    return (value,) * rank if isinstance(value, int) else tuple(value)


def _sides(padding: Any, rank: int) -> list[tuple[int, int]]:
    listed = _each(0 if padding == "valid" else padding, rank)
    before, after = (listed, listed) if len(listed) == rank else (listed[::2], listed[1::2])
    return list(zip(before, after, strict=True))


class _Windows:
    """Tables of (tap, place). `pixels` counts row by row, and is one past the last in padding."""

    def __init__(
        self,
        xp: Namespace,
        image: tuple[int, ...],
        kernel: Any,
        stride: Any,
        padding: Any,
        dilation: Any = 1,
        ceil_mode: bool = False,
        places: tuple[int, ...] | None = None,
    ) -> None:
        rank, self.xp, self.image = len(image), xp, image
        pixels, inside, in_padded = xp.zeros((), xp.int64), xp.ones((), bool), xp.ones((), bool)
        settings = (_each(each, rank) for each in (kernel, stride, dilation))
        for axis, (size, taps, step, apart) in enumerate(zip(image, *settings, strict=True)):
            reach = (taps - 1) * apart
            if padding == "same":
                total = max(reach - (size - 1) % step, 0)
                before, after = total // 2, total - total // 2
            else:
                before, after = _sides(padding, rank)[axis]
            last = size + after - reach - 1
            stop = min(last + step, size) if ceil_mode else last + 1
            starts = xp.arange(-before, stop, step)[: places[axis] if places else None]
            shape = [1] * (2 * rank)
            shape[axis], shape[rank + axis] = taps, len(starts)
            at = (xp.arange(taps)[:, None] * apart + starts).reshape(shape)
            pixels, inside = pixels * size + at, inside & (at >= 0) & (at < size)
            in_padded = in_padded & (at < size + after)
        self.places = pixels.shape[rank:]
        self.inside, self.in_padded, self.pixels = (
            each.reshape(-1, math.prod(self.places))
            for each in (inside, in_padded, xp.where(inside, pixels, math.prod(image)))
        )

    def gather(self, x: Tensor, fill: float = 0) -> Tensor:
        """As (batch, channel, tap, place)."""
        flat = x.reshape(*x.shape[:2], math.prod(self.image))
        beyond = self.xp.full((*x.shape[:2], 1), fill, x.dtype)
        return self.xp.concatenate([flat, beyond], 2).take(self.pixels, 2)

    def scatter(self, columns: Tensor) -> Tensor:
        planes = columns.shape[:2]
        total = self.xp.zeros((math.prod(self.image) + 1, *planes), columns.dtype)
        for pixels, values in zip(self.pixels, columns.transpose(2, 3, 0, 1), strict=True):
            total[pixels] += values
        return total[:-1].transpose(1, 2, 0).reshape(*planes, *self.image)

    def as_image(self, y: Tensor) -> Tensor:
        return y.reshape(*y.shape[:2], *self.places)

    def as_row(self, y: Tensor) -> Tensor:
        return y.reshape(*y.shape[:2], 1, self.pixels.shape[1])


class _Product:
    """A convolution as (group, filter, depth) times (batch, group, depth, place)."""

    def __init__(self, windows: _Windows, weight: Tensor, groups: int) -> None:
        self.windows, self.weight, self.groups = windows, weight, groups
        self.filters = weight.reshape(groups, len(weight) // groups, math.prod(weight.shape[1:]))
        self.taps, self.count = windows.pixels.shape

    def _columns(self, x: Tensor) -> Tensor:
        depth = self.filters.shape[2]
        return self.windows.gather(x).reshape(len(x), self.groups, depth, self.count)

    def _rows(self, y: Tensor) -> Tensor:
        return y.reshape(len(y), *self.filters.shape[:2], self.count)

    def forth(self, x: Tensor) -> Tensor:
        y = self.filters @ self._columns(x)
        return y.reshape(len(x), len(self.weight), *self.windows.places)

    def back(self, y: Tensor) -> Tensor:
        columns = self.filters.swapaxes(1, 2) @ self._rows(y)
        channels = self.groups * self.weight.shape[1]
        return self.windows.scatter(columns.reshape(len(y), channels, self.taps, self.count))

    def across(self, y: Tensor, x: Tensor) -> Tensor:
        return (self._rows(y) @ self._columns(x).swapaxes(2, 3)).sum(0).reshape(self.weight.shape)


def _plain(xp: Namespace, x: Tensor, weight: Tensor, *, groups: int, **window: Any) -> _Product:
    return _Product(_Windows(xp, x.shape[2:], weight.shape[2:], **window), weight, groups)


def _transposed(
    xp: Namespace, x: Tensor, weight: Tensor, *, groups: int, output_padding: Any, **window: Any
) -> _Product:
    rank, places, kernel = x.ndim - 2, x.shape[2:], weight.shape[2:]
    settings = (_each(v, rank) for v in (window["stride"], window["dilation"], output_padding))
    image = tuple(
        (size - 1) * step + (taps - 1) * apart + 1 + extra - sum(sides)
        for size, taps, sides, step, apart, extra in zip(
            places, kernel, _sides(window["padding"], rank), *settings, strict=True
        )
    )
    return _Product(_Windows(xp, image, kernel, **window, places=places), weight, groups)


def _plus_bias(y: Tensor, bias: Tensor) -> Tensor:
    return y if bias is None else y + bias.reshape(len(bias), *[1] * (y.ndim - 2))


def _bias_gradient(dy: Tensor, wanted: bool) -> tuple[Tensor, ...]:
    return (dy.sum(0).sum(tuple(range(1, dy.ndim - 1))),) if wanted else ()


def _conv(xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor = None, **window: Any) -> Tensor:
    return _plus_bias(_plain(xp, x, weight, **window).forth(x), bias)


def _conv_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, dbias: bool = False, **window: Any
) -> tuple[Tensor, ...]:
    product = _plain(xp, x, weight, **window)
    return product.back(dy), product.across(dy, x), *_bias_gradient(dy, dbias)


def _conv_transpose(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor = None, **window: Any
) -> Tensor:
    return _plus_bias(_transposed(xp, x, weight, **window).back(x), bias)


def _conv_transpose_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, dbias: bool = False, **window: Any
) -> tuple[Tensor, ...]:
    product = _transposed(xp, x, weight, **window)
    return product.forth(dy), product.across(x, dy), *_bias_gradient(dy, dbias)


def _candidates(xp: Namespace, x: Tensor, windows: _Windows) -> Tensor:
    return windows.gather(x, -xp.inf if x.dtype.kind == "f" else xp.iinfo(x.dtype).min)


def _winning_taps(candidates: Tensor, windows: _Windows) -> Tensor:
    is_top = (candidates == candidates.max(2, keepdims=True)) | (candidates != candidates)
    return (is_top & windows.inside).argmax(2)


def _max_pool(xp: Namespace, x: Tensor, indices: bool = False, **window: Any) -> Any:
    windows = _Windows(xp, x.shape[2:], **window)
    candidates = _candidates(xp, x, windows)
    y = windows.as_image(candidates.max(2))
    if not indices:
        return y
    taps = _winning_taps(candidates, windows)
    return y, windows.as_image(windows.pixels[taps, xp.arange(taps.shape[2])])


def _max_pool_grad(xp: Namespace, x: Tensor, dy: Tensor, **window: Any) -> Tensor:
    windows = _Windows(xp, x.shape[2:], **window)
    taps = _winning_taps(_candidates(xp, x, windows), windows)
    wins = taps[:, :, None] == xp.arange(len(windows.pixels))[:, None]
    return windows.scatter(xp.where(wins, windows.as_row(dy), 0))


def _divisors(windows: _Windows, count_include_pad: bool, like: Tensor) -> Tensor:
    return (windows.in_padded if count_include_pad else windows.inside).sum(0).astype(like.dtype)


def _avg_pool(xp: Namespace, x: Tensor, *, count_include_pad: bool, **window: Any) -> Tensor:
    windows = _Windows(xp, x.shape[2:], **window)
    return windows.as_image(windows.gather(x).sum(2) / _divisors(windows, count_include_pad, x))


def _avg_pool_grad(
    xp: Namespace, x: Tensor, dy: Tensor, *, count_include_pad: bool, **window: Any
) -> Tensor:
    windows = _Windows(xp, x.shape[2:], **window)
    shares = windows.as_row(dy) / _divisors(windows, count_include_pad, dy)
    return windows.scatter(xp.broadcast_to(shares, (*x.shape[:2], *windows.pixels.shape)))


def im2col(xp: Namespace, x: Tensor, **window: Any) -> Tensor:
    columns = _Windows(xp, x.shape[2:], **window).gather(x)
    return columns.reshape(len(x), math.prod(columns.shape[1:3]), columns.shape[3])


def im2col_grad(xp: Namespace, x: Tensor, dy: Tensor, **window: Any) -> Tensor:
    windows = _Windows(xp, x.shape[2:], **window)
    return windows.scatter(dy.reshape(*x.shape[:2], *windows.pixels.shape))


conv1d = conv2d = conv3d = _conv
conv1d_grad = conv2d_grad = conv3d_grad = _conv_grad
conv_transpose1d = conv_transpose2d = conv_transpose3d = _conv_transpose
conv_transpose1d_grad = conv_transpose2d_grad = conv_transpose3d_grad = _conv_transpose_grad
max_pool1d = max_pool2d = max_pool3d = _max_pool
max_pool1d_grad = max_pool2d_grad = max_pool3d_grad = _max_pool_grad
avg_pool1d = avg_pool2d = avg_pool3d = _avg_pool
avg_pool1d_grad = avg_pool2d_grad = avg_pool3d_grad = _avg_pool_grad
