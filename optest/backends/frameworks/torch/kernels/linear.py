"""Products, recurrent cells and attention."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, InSteps, Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff
from optest.model.programs import Step


def _attention(q: Any, k: Any, v: Any, causal: bool, scale: float | None, mask: Any = None) -> Any:
    if causal and mask is not None:
        raise Skip("PyTorch's attention takes a mask or is causal, but not both")
    return functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=q.shape[-3] != k.shape[-3]
    )


def _rope(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    half = x.shape[-1] // 2
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])
    turned = (a * cos - b * sin, a * sin + b * cos)
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


def _adds_bias_apart(step: Step, layout: str, device: str) -> bool:
    """What it cannot view as a matrix, with a dense bias, gets the bias in a second step."""
    layouts = {each.layout or layout for name, each in step.inputs.items() if name != "weight"}
    return len(step.inputs["x"].shape) != 2 and not layouts <= {"contiguous", "offset"}


def _matmul(a: Any, b: Any, to: str | None = None) -> Any:
    if to is None:
        return torch.matmul(a, b)
    if (a.dtype, to, a.ndim, b.ndim, a.device.type) != (torch.int8, "int32", 2, 2, "cpu"):
        raise Skip("PyTorch's widening product is mapped only for int8 matrices on the CPU")
    return torch._int_mm(a, b)


def _gemm(a: Any, b: Any, c: Any, alpha: float, beta: float, trans_a: bool, trans_b: bool) -> Any:
    c, beta = (a.new_zeros(()), 0) if c is None else (c, beta)
    return torch.addmm(c, a.T if trans_a else a, b.T if trans_b else b, alpha=alpha, beta=beta)


def _einsum(*operands: Any, equation: str) -> Any:
    return torch.einsum(equation, *[each for each in operands if each is not None])


KERNELS: Kernels = {
    "matmul": _matmul,
    "matmul_grad": InSteps(autodiff(torch.matmul)),
    "linear": InSteps(functional.linear, _adds_bias_apart),
    "gemm": _gemm,
    "einsum": InSteps(_einsum),
    "lstm_cell": InSteps(lambda x, h, c, *parameters: torch.lstm_cell(x, (h, c), *parameters)),
    "gru_cell": InSteps(torch.gru_cell),
    "attention": InSteps(_attention),
    "attention_grad": InSteps(autodiff(_attention)),
    "rope": Composed(_rope),
}
TAKES = {
    "attention": ("mask",),
    "attention_grad": ("mask",),
    "matmul": ("to",),
    "gemm": ("no_c",),
    "einsum": ("no_b", "more_inputs"),
    **dict.fromkeys(("lstm_cell", "gru_cell"), ("no_bias_ih", "no_bias_hh")),
    "linear": ("no_bias",),
}
