"""Products, convolutions, pools and attention."""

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


KERNELS: Kernels = {
    "matmul": torch.matmul,
    "matmul_grad": InSteps(autodiff(torch.matmul)),
    "linear": InSteps(functional.linear, _adds_bias_apart),
    "conv2d": functional.conv2d,
    "conv2d_grad": autodiff(functional.conv2d),
    "max_pool2d": lambda x, kernel, **window: functional.max_pool2d(x, kernel, **window),
    "avg_pool2d": lambda x, kernel, **window: functional.avg_pool2d(x, kernel, **window),
    "attention": InSteps(_attention),
    "attention_grad": InSteps(autodiff(_attention)),
    "rope": Composed(_rope),
}
TAKES = {
    "attention": ("mask",),
    "attention_grad": ("mask",),
    "conv2d": ("bias",),
    "linear": ("no_bias",),
}
