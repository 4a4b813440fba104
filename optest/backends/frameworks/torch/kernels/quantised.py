"""Quantised products, and fake quantisation."""

from typing import Any

import torch

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff


def _int_matmul(a: Any, b: Any, b_dtype: str) -> Any:
    if a.dtype not in (torch.int8, torch.uint8) or b.dtype != torch.int8:
        raise Skip("torch._int_mm takes only int8 or uint8 times int8")
    return torch._int_mm(a, b)


def _scaled_matmul(
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    block: Any,
    scale_dtype: str,
    to: str,
    bias: Any = None,
) -> Any:
    if block or scale_dtype != "float32" or a_scale.ndim != b_scale.ndim:
        raise Skip(
            "torch._scaled_mm is mapped for float32 scales of both tensors, or of both's lines"
        )
    if not (a.is_floating_point() and a.itemsize == 1):
        raise Skip("torch._scaled_mm takes only float8")
    # It refuses any other strides, even along an axis of size 1.
    a_scale, b_scale = (s.clone(memory_format=torch.contiguous_format) for s in (a_scale, b_scale))
    if b.is_cuda or torch.compiler.is_compiling():  # only the CPU's eager kernel takes any layout
        a, b = a.contiguous(), b.t().contiguous().t()
    return torch._scaled_mm(a, b, a_scale, b_scale, bias, out_dtype=getattr(torch, to))


def _weight_only_matmul(
    x: Any, weight: Any, scale: Any, weight_dtype: str, block: Any, scale_dtype: Any
) -> Any:
    if weight_dtype != "int8" or block or scale.dtype != x.dtype or x.dtype == torch.float64:
        raise Skip("torch._weight_int8pack_mm takes int8, with a scale like x for each row")
    if x.requires_grad:
        raise Skip("torch._weight_int8pack_mm has no gradient")
    rows = x.reshape(x.shape[:-1].numel(), x.shape[-1]).contiguous()
    y = torch._weight_int8pack_mm(rows, weight.contiguous(), scale[:, 0].contiguous())
    return y.reshape(*x.shape[:-1], len(weight))


def _fake_quantize(
    x: Any, scale: Any, zero_point: Any, quant_min: int, quant_max: int, axis: int | None
) -> Any:
    if axis is None:
        return torch.fake_quantize_per_tensor_affine(x, scale, zero_point, quant_min, quant_max)
    return torch.fake_quantize_per_channel_affine(
        x, scale, zero_point, axis % x.ndim, quant_min, quant_max
    )


KERNELS: Kernels = {
    "int_matmul": _int_matmul,
    "scaled_matmul": _scaled_matmul,
    "weight_only_matmul": _weight_only_matmul,
    "fake_quantize": _fake_quantize,
    "fake_quantize_grad": autodiff(_fake_quantize, slice(1)),
}
TAKES = {
    "cast": ("float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"),
    "scaled_matmul": ("bias",),
}
