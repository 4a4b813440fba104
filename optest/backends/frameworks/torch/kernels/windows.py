"""Convolutions and pools."""

from typing import Any

from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Function, Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff
from optest.ops.catalogue.linear.windows import per_axis


def _conv(convolve: Function) -> Function:
    def kernel(x: Any, weight: Any, bias: Any = None, **window: Any) -> Any:
        if window["padding"] == "same" and max(per_axis(window["stride"], 1)) > 1:
            raise Skip("PyTorch's padding cannot be same under a stride")
        return convolve(x, weight, bias, **window)

    return kernel


def _conv_grad(forward: Function) -> Function:
    def kernel(x: Any, weight: Any, dy: Any, dbias: bool = False, **window: Any) -> Any:
        return autodiff(forward)(x, weight, *[dy.new_zeros(dy.shape[1])] * dbias, dy, **window)

    return kernel


def _max_pool(pool: Function) -> Function:
    return lambda x, kernel, indices=False, **window: pool(
        x, kernel, return_indices=indices, **window
    )


def _avg_pool(pool: Function) -> Function:
    def mean(x: Any, kernel: Any, **window: Any) -> Any:
        if x.ndim == 5 and any(map(int.__lt__, x.shape[2:], per_axis(kernel, 3))):
            raise Skip("PyTorch's avg_pool3d takes no image that is smaller than the window")
        return pool(x, kernel, **window)

    return mean


def _unfold(x: Any, kernel: Any, **window: Any) -> Any:
    return functional.unfold(x, kernel, **window)


KERNELS: Kernels = {
    "im2col": _unfold,
    "im2col_grad": lambda x, dy, kernel, **window: functional.fold(
        dy, x.shape[2:], kernel, **window
    ),
}
TAKES: dict[str, tuple[str, ...]] = {}
for _rank in (1, 2, 3):
    for _stem, _adapt, _gradient, _takes in (
        ("conv", _conv, _conv_grad, ("bias", "dbias", "named_padding")),
        ("conv_transpose", _conv, _conv_grad, ("bias", "dbias")),
        ("max_pool", _max_pool, autodiff, ("dilation", "indices")),
        ("avg_pool", _avg_pool, autodiff, ()),
    ):
        _name = f"{_stem}{_rank}d"
        _forward = _adapt(getattr(functional, _name))
        KERNELS |= {_name: _forward, _name + "_grad": _gradient(_forward)}
        TAKES |= dict.fromkeys((_name, _name + "_grad"), _takes)
