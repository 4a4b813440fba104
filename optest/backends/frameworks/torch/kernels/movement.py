"""Ops that move or pick elements."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, Kernels, every_axis
from optest.backends.frameworks.slices import kept_by_axis, part_sizes
from optest.backends.frameworks.torch.kernels.shared import autodiff


def _take(x: Any, index: Any, axis: int) -> Any:
    return x[(slice(None),) * (axis % x.ndim) + (index,)]


def _pad(x: Any, pads: Any, value: float, mode: str = "constant") -> Any:
    if mode == "constant":
        return functional.pad(x, pads, value=value)
    if not 1 <= (count := len(pads) // 2) <= 3 or not x.numel():
        raise Skip(f"torch pads by {mode} along one to three axes of a tensor with elements")
    planes = x.reshape(1, -1, *x.shape[-count:])
    y = functional.pad(planes, pads, "replicate" if mode == "edge" else mode)
    return y.reshape(*x.shape[:-count], *y.shape[2:])


def _slice(x: Any, **attrs: Any) -> Any:
    """PyTorch has no negative strides, so its users flip."""
    for axis, kept in kept_by_axis(x.shape, **attrs).items():
        rising = kept[:: 1 if kept.step > 0 else -1]
        x = x[(slice(None),) * axis + (slice(rising.start, rising.stop, rising.step),)]
        x = x if kept.step > 0 else x.flip(axis)
    return x


def _roll(x: Any, shift: Any, axis: Any) -> Any:
    is_shared = isinstance(axis, tuple) and isinstance(shift, int)
    return torch.roll(x, (shift,) * len(axis) if is_shared else shift, () if axis is None else axis)


def _space_to_depth(x: Any, block: int, mode: str) -> Any:
    y = functional.pixel_unshuffle(x, block)
    if mode == "CRD":
        return y
    return y.unflatten(1, (x.shape[1], y.shape[1] // x.shape[1])).transpose(1, 2).flatten(1, 2)


def _one_hot(index: Any, classes: int, axis: int, on: Any, off: Any, to: str) -> Any:
    index = index.long()
    if not torch.compiler.is_compiling() and ((index < 0) | (index >= classes)).any():
        raise Skip("torch refuses an index outside the classes")
    marks, dtype = functional.one_hot(index, classes).movedim(-1, axis), getattr(torch, to)
    return torch.tensor([off, on], dtype=dtype, device=index.device)[marks]


def _gather_nd(x: Any, index: Any, batch_dims: int) -> Any:
    batch = [
        torch.arange(size, device=x.device).reshape(size, *[1] * (index.ndim - 2 - axis))
        for axis, size in enumerate(x.shape[:batch_dims])
    ]
    return x[(*batch, *index.unbind(-1))]


def _scattering(function: Function) -> Function:
    def kernel(x: Any, index: Any, src: Any, axis: int) -> Any:
        if src.requires_grad:  # its gradient is documented only for the shape of the index
            src = src[tuple(map(slice, index.shape))]
        return function(x, axis, index, src)

    return kernel


def _store_kv(k: Any, v: Any, k_cache: Any, v_cache: Any, slots: Any) -> Any:
    used, page = slots >= 0, k_cache.shape[1]
    places = (slots[used] // page, slots[used] % page)
    return k_cache.index_put_(places, k[used]), v_cache.index_put_(places, v[used])


KERNELS: Kernels = {
    "transpose": lambda x, axes: torch.permute(x, axes),
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "pad": _pad,
    "tril": lambda x, k: torch.tril(x, k),
    "triu": lambda x, k: torch.triu(x, k),
    "take": _take,
    "scatter_add": _scattering(torch.scatter_add),
    "sort": lambda x, axis, descending: torch.sort(x, dim=axis, descending=descending),
    "topk": lambda x, k, axis: torch.topk(x, k, axis),
    "argsort": lambda x, axis, **order: torch.argsort(x, dim=axis, **order),
    "searchsorted": torch.searchsorted,
    "reshape": lambda x, shape: torch.reshape(x, shape),
    "broadcast_to": lambda x, shape: torch.broadcast_to(x, shape),
    "tile": lambda x, reps: torch.tile(x, reps),
    "space_to_depth": _space_to_depth,
    "flip": lambda x, axis: torch.flip(x, every_axis(axis, x.ndim)),
    "roll": _roll,
    "diagonal": lambda x, offset, axis1, axis2: torch.diagonal(x, offset, axis1, axis2),
    "slice": _slice,
    "slice_grad": autodiff(_slice),
    "split": lambda x, axis, **parts: torch.split(x, part_sizes(x.shape[axis], **parts), axis),
    "stack": lambda *parts, axis: torch.stack(parts, axis),
    "gather": lambda x, index, axis: torch.gather(x, axis, index),
    "gather_nd": _gather_nd,
    "one_hot": _one_hot,
    "scatter": _scattering(torch.scatter),
    "scatter_nd": lambda x, index, updates, reduction: torch.index_put(
        x, index.unbind(-1), updates, reduction == "add"
    ),
    "index_put": lambda x, values, *indices, accumulate: torch.index_put(
        x, indices, values, accumulate
    ),
    "masked_select": torch.masked_select,
    "nonzero": torch.nonzero,
    "unique": lambda x: torch.unique(x, return_inverse=True, return_counts=True),
    "store_kv": Composed(_store_kv),
}
TAKES = {
    **dict.fromkeys(("concat", "stack", "index_put"), ("more_inputs",)),
    "split": ("more_outputs",),
    "pad": ("mode",),
}
