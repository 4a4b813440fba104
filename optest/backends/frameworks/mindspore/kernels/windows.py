"""Convolutions, pools and resampling."""

from typing import Any

from mindspore import ops

from optest.backends.frameworks.base import Function, Kernels
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _each(value: Any, x: Any) -> Any:
    return (value,) * (x.ndim - 2) if isinstance(value, int) else value


def _conv(convolve: Function) -> Function:
    def kernel(
        x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, groups: int, bias: Any = None
    ) -> Any:
        mode, pads = (padding, 0) if isinstance(padding, str) else ("pad", _each(padding, x))
        return convolve(x, weight, bias, _each(stride, x), mode, pads, _each(dilation, x), groups)

    return kernel


def _max_pool(pool: Function) -> Function:
    return lambda x, kernel, indices=False, **window: pool(
        x, kernel, return_indices=indices, **window
    )


def _avg_pool1d(x: Any, kernel: Any, **window: Any) -> Any:
    return ops.avg_pool1d(x, _each(kernel, x)[0], **window)


def _avg_pool(pool: Function) -> Function:
    def mean(x: Any, kernel: Any, stride: Any, padding: Any, **more: Any) -> Any:
        sides: tuple[int, ...] = ()
        for size in _each(padding, x):
            sides += (size, size)
        return pool(x, _each(kernel, x), _each(stride, x), sides, **more)

    return mean


def _resize(x: Any, size: Any, mode: str, corners: str) -> Any:
    if mode == "linear" and corners != "asymmetric":
        name, aligned = ("linear", "bilinear", "trilinear")[x.ndim - 3], corners == "align_corners"
        return ops.interpolate(x, _each(size, x), mode=name, align_corners=aligned)
    if mode == "nearest" and corners == "asymmetric":
        return ops.interpolate(x, _each(size, x), mode=mode)
    raise NotImplementedError(f"mindspore's interpolate is not mapped for {mode} with {corners}")


def _grid_sample(x: Any, grid: Any, mode: str, padding_mode: str, align_corners: bool) -> Any:
    name = "bilinear" if mode == "linear" else mode
    return ops.grid_sample(x, grid, name, padding_mode, align_corners)


_DIFFERENTIABLE: dict[str, Function] = {
    "conv1d": _conv(ops.conv1d),
    "conv2d": _conv(ops.conv2d),
    "conv3d": _conv(ops.conv3d),
    "max_pool2d": _max_pool(ops.max_pool2d),
    "max_pool3d": _max_pool(ops.max_pool3d),
    "avg_pool1d": _avg_pool1d,
    "avg_pool2d": _avg_pool(ops.avg_pool2d),
    "avg_pool3d": _avg_pool(ops.avg_pool3d),
    "adaptive_avg_pool2d": lambda x, output_size: ops.adaptive_avg_pool2d(x, output_size),
    "resize": _resize,
    "grid_sample": _grid_sample,
}
KERNELS: Kernels = {
    **_DIFFERENTIABLE,
    **{name + "_grad": autodiff(forward) for name, forward in _DIFFERENTIABLE.items()},
    "pixel_shuffle": lambda x, factor: ops.pixel_shuffle(x, factor),
}
TAKES = {
    **{f"conv{n}d{end}": ("bias", "named_padding") for n in (1, 2, 3) for end in ("", "_grad")},
    **{f"max_pool{n}d{end}": ("dilation", "indices") for n in (2, 3) for end in ("", "_grad")},
}
