"""The bfloat16 kernels of the tests at a model's sizes, for the script and optest alike."""

import torch
from torch.nn import functional

ARRAYS = "torch"
PRECISION = "storage"


def matmul(a, b):
    """In float32 where the CPU lacks bfloat16 products, since PyTorch's own then take minutes."""
    if torch.cpu._is_avx512_bf16_supported():
        return a @ b
    working = torch.promote_types(a.dtype, torch.float32)
    return (a.to(working) @ b.to(working)).to(a.dtype)


def attention(q, k, v, causal=True, scale=None):
    return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, scale=scale)


def cross_entropy(x, target, reduction="none", ignore_index=-100):
    return functional.cross_entropy(x, target, reduction=reduction, ignore_index=ignore_index)


def rms_norm(x, weight, eps=1e-6):
    return functional.rms_norm(x, weight.shape, weight, eps)


def linear_cross_entropy(x, weight, target, reduction="none", ignore_index=-100):
    return cross_entropy(matmul(x, weight.T), target, reduction, ignore_index)
