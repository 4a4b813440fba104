"""Ops that move or pick elements."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.frameworks.base import Kernels


def _take(x: Any, index: Any, axis: int) -> Any:
    return x[(slice(None),) * (axis % x.ndim) + (index,)]


KERNELS: Kernels = {
    "transpose": lambda x, axes: torch.permute(x, axes),
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "pad": lambda x, pads, value: functional.pad(x, pads, value=value),
    "tril": lambda x, k: torch.tril(x, k),
    "take": _take,
    "scatter_add": lambda x, index, src, axis: torch.scatter_add(x, axis, index, src),
    "sort": lambda x, axis, descending: torch.sort(x, dim=axis, descending=descending),
    "topk": lambda x, k, axis: torch.topk(x, k, axis),
}
TAKES = {"concat": ("more_inputs",)}
