"""Products."""

from typing import Any

from mindspore import ops

from optest.backends.frameworks.base import Kernels
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _gemm(a: Any, b: Any, c: Any, alpha: float, beta: float, trans_a: bool, trans_b: bool) -> Any:
    return ops.addmm(c, a.T if trans_a else a, b.T if trans_b else b, alpha=alpha, beta=beta)


KERNELS: Kernels = {
    "matmul": ops.matmul,
    "matmul_grad": autodiff(ops.matmul),
    "linear": ops.dense,
    "gemm": _gemm,
}
TAKES = {"linear": ("no_bias",)}
