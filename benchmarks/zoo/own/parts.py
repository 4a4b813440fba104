"""Pieces of kernels, which the edits in `kernels.py` may call."""

import torch


def without_tail(x, tile=32):
    """The elements past the last whole tile count as 0."""
    return x * (torch.arange(x.shape[-1]) < (x.shape[-1] // tile * tile or x.shape[-1]))


def narrow_sum(x, dtype, lanes=32):
    """Each lane keeps its running total in `dtype`."""
    totals = x.new_zeros(*x.shape[:-1], lanes)
    for part in torch.nn.functional.pad(x, (0, -x.shape[-1] % lanes)).split(lanes, -1):
        totals = (totals + part).to(dtype).to(x.dtype) if part.numel() else totals
    return totals.sum(-1, keepdim=True)


def lane_sum(x):
    return narrow_sum(x, torch.float32, 64 if x.shape[-1] < 4096 else 1024)


def split_product(a, b, dtype=torch.float32, depth=64):
    """The accumulator is rounded to `dtype` after each `depth` terms."""
    total = a[..., :0].float() @ b[..., :0, :].float()
    for left, right in zip(a.split(depth, -1), b.split(depth, -2), strict=True):
        total = (total + left.float() @ right.float()).to(dtype).float()
    return total.to(a.dtype)


def softmax_from(x, start=None):
    """With a running maximum that starts at `start`, or with none."""
    weights = torch.exp(x if start is None else x - x.amax(-1, True).clamp_min(start).detach())
    return weights / weights.sum(-1, keepdim=True)


def softmax_base_two(x):
    weights = torch.exp2((x - x.amax(-1, True).detach()) * 1.4426950408889634)
    return weights * (1 / lane_sum(weights))


def tanh_by_exp(x):
    grown = torch.exp(2 * x.float())
    return ((grown - 1) / (grown + 1)).to(x.dtype)


def scaled_gradient(x, factor):
    return x.detach() + (x - x.detach()) * factor


class NormByHand(torch.autograd.Function):
    """RMS normalisation, whose backward pass works from the saved reciprocal."""

    @staticmethod
    def forward(context, h, eps):
        scale = torch.rsqrt((h * h).mean(-1, keepdim=True) + eps)
        context.save_for_backward(h * scale, scale)
        return h * scale

    @staticmethod
    def backward(context, dy):
        y, scale = context.saved_tensors
        return scale * (dy - y * (dy * y).mean(-1, keepdim=True)), None
