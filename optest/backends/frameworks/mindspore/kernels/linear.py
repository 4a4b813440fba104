"""Products, convolutions, pools and attention."""

from typing import Any

from mindspore import ops

from optest.backends.frameworks.base import Kernels, pair
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _conv2d(x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Any:
    return ops.conv2d(x, weight, None, pair(stride), "pad", pair(padding), pair(dilation), groups)


def _avg_pool2d(x: Any, kernel: Any, stride: Any, padding: Any, **more: Any) -> Any:
    rows, columns = pair(padding)
    return ops.avg_pool2d(x, pair(kernel), pair(stride), (rows, rows, columns, columns), **more)


def _max_pool2d(x: Any, kernel: Any, **window: Any) -> Any:
    return ops.max_pool2d(x, kernel, **window)


KERNELS: Kernels = {
    "matmul": ops.matmul,
    "matmul_grad": autodiff(ops.matmul),
    "linear": ops.dense,
    "conv2d": _conv2d,
    "conv2d_grad": autodiff(_conv2d),
    "max_pool2d": _max_pool2d,
    "avg_pool2d": _avg_pool2d,
}
