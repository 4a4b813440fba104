"""Choosing experts and tokens, as servers write it in PyTorch."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff

_ALIGNMENT = 16


def _widened(x: Any) -> Any:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _moe_topk(x: Any, k: int, renormalize: bool, scoring: str) -> Any:
    scores = _widened(x).softmax(-1) if scoring == "softmax" else _widened(x).sigmoid()
    weights, indices = scores.topk(k)
    return weights / weights.sum(-1, keepdim=True) if renormalize else weights, indices.int()


def _top_k_filter(x: Any, k: Any) -> Any:
    places = (x.shape[-1] - k.long()).clamp(min=0)[..., None]
    return x.masked_fill(x < x.sort().values.gather(-1, places), -torch.inf)


def _top_p_filter(x: Any, p: Any) -> Any:
    ranked, order = _widened(x).sort()
    is_dropped = ranked.softmax(-1).cumsum(-1) <= 1 - p[..., None].to(ranked.dtype)
    is_dropped[..., -1] = False
    return x.masked_fill(is_dropped.scatter(-1, order, is_dropped), -torch.inf)


def _grouped_matmul(a: Any, b: Any, offsets: Any) -> Any:
    if a.dtype == torch.float64 or any(size * a.itemsize % _ALIGNMENT for size in b.shape[1:]):
        raise Skip(f"torch's grouped_mm takes no float64, and rows of {_ALIGNMENT}-byte multiples")
    return functional.grouped_mm(a.contiguous(), b.contiguous(), offs=offsets[1:].contiguous())


KERNELS: Kernels = {
    "moe_topk": Composed(_moe_topk),
    "top_k_filter": Composed(_top_k_filter),
    "top_p_filter": Composed(_top_p_filter),
    "grouped_matmul": _grouped_matmul,
    "grouped_matmul_grad": autodiff(_grouped_matmul, slice(0, 2)),
}
