"""Convolution and pooling, by gathering every window of a padded image."""

from typing import Any

from optest.backends.array_kernels import Namespace, Tensor

Sizes = int | tuple[int, int]


def _both(value: Sizes) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else value


def _coordinates(
    xp: Namespace,
    image: tuple[int, ...],
    kernel: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """Rows and columns that broadcast to (window height, window width, height, width) of y."""
    axes = []
    for size, taps, step, margin, apart in zip(
        image, *map(_both, (kernel, stride, padding, dilation)), strict=True
    ):
        last = size + margin - (taps - 1) * apart - 1
        stop = min(last + step, size) if ceil_mode else last + 1
        axes.append(xp.arange(taps)[:, None] * apart + xp.arange(-margin, stop, step))
    return axes[0][:, None, :, None], axes[1][None, :, None, :]


def _within(image: tuple[int, ...], at: tuple[Tensor, Tensor], margin: Sizes = 0) -> Tensor:
    (rows, columns), (top, left) = at, _both(margin)
    down = (rows >= -top) & (rows < image[0] + top)
    return down & (columns >= -left) & (columns < image[1] + left)


def _gather(xp: Namespace, x: Tensor, at: tuple[Tensor, Tensor], fill: float) -> Tensor:
    height, width = x.shape[2:]
    pixels = x[:, :, at[0].clip(0, height - 1), at[1].clip(0, width - 1)]
    return xp.where(_within(x.shape[2:], at), pixels, x.dtype.type(fill))


def _as_product(
    xp: Namespace, x: Tensor, weight: Tensor, at: tuple[Tensor, Tensor], groups: int
) -> tuple[Tensor, Tensor]:
    """Filters as (group, filter, depth), and windows as (batch, group, depth, pixel)."""
    depth = weight.shape[1] * weight.shape[2] * weight.shape[3]
    windows = _gather(xp, x, at, 0).reshape(len(x), groups, depth, at[0].shape[2] * at[1].shape[3])
    return weight.reshape(groups, len(weight) // groups, depth), windows


def conv2d(
    xp: Namespace, x: Tensor, weight: Tensor, *, groups: int, bias: Tensor = None, **window: Any
) -> Tensor:
    at = _coordinates(xp, x.shape[2:], weight.shape[2:], **window)
    y = xp.matmul(*_as_product(xp, x, weight, at, groups))
    y = y.reshape(len(x), len(weight), at[0].shape[2], at[1].shape[3])
    return y if bias is None else y + bias.reshape(-1, 1, 1)


def conv2d_grad(
    xp: Namespace,
    x: Tensor,
    weight: Tensor,
    dy: Tensor,
    *,
    groups: int,
    dbias: bool = False,
    **window: Any,
) -> tuple[Tensor, ...]:
    at = _coordinates(xp, x.shape[2:], weight.shape[2:], **window)
    filters, windows = _as_product(xp, x, weight, at, groups)
    upstream = dy.reshape(len(x), *filters.shape[:2], windows.shape[3])
    dweight = xp.matmul(upstream, windows.swapaxes(2, 3)).sum(0)
    spread = xp.matmul(filters.swapaxes(1, 2), upstream)
    spread = spread.reshape(*x.shape[:2], *weight.shape[2:], *dy.shape[2:])
    top, left = _both(window["padding"])
    padded = xp.zeros((*x.shape[:2], x.shape[2] + 2 * top, x.shape[3] + 2 * left), x.dtype)
    for i in range(weight.shape[2]):
        for j in range(weight.shape[3]):
            padded[:, :, at[0][i, 0] + top, at[1][0, j] + left] += spread[:, :, i, j]
    dx = padded[:, :, top : top + x.shape[2], left : left + x.shape[3]]
    usual = dx, dweight.reshape(weight.shape)
    return (*usual, dy.sum(0).sum((1, 2))) if dbias else usual


def max_pool2d(xp: Namespace, x: Tensor, **window: Any) -> Tensor:
    lowest = -xp.inf if x.dtype.kind == "f" else xp.iinfo(x.dtype).min
    return _gather(xp, x, _coordinates(xp, x.shape[2:], **window), lowest).max((2, 3))


def avg_pool2d(xp: Namespace, x: Tensor, *, count_include_pad: bool, **window: Any) -> Tensor:
    at = _coordinates(xp, x.shape[2:], **window)
    counted = _within(x.shape[2:], at, window["padding"] if count_include_pad else 0)
    return _gather(xp, x, at, 0).sum((2, 3)) / counted.sum((0, 1)).astype(x.dtype)
