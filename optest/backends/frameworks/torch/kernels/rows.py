"""Reductions and softmax."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.frameworks.base import Function, InSteps, Kernels, every_axis
from optest.backends.frameworks.torch.kernels.shared import aten, autodiff, on_cuda
from optest.model.programs import Step
from optest.ops.core.geometry import collapsed


def _reduction(reduce: Function) -> Function:
    return lambda x, axis, keepdims, **more: reduce(
        x, dim=every_axis(axis, x.ndim), keepdim=keepdims, **more
    )


def _prod(x: Any, axis: Any, keepdims: bool) -> Any:
    """torch.prod takes one axis, so several are first merged into one."""
    axes = every_axis(axis, x.ndim)
    if len(axes) == 1:
        return torch.prod(x, axes[0], keepdims, dtype=x.dtype)
    others = [each for each in range(x.ndim) if each not in axes]
    merged = x.permute([*others, *axes]).flatten(len(others))
    y = torch.prod(merged, -1, dtype=x.dtype)
    return y.reshape(collapsed(tuple(x.shape), axes)) if keepdims else y


def _segments(reduce: str) -> Function:
    def kernel(x: Any, segment_ids: Any, num_segments: int) -> Any:
        """A negative id goes to a spare segment."""
        ids = torch.where(segment_ids < 0, num_segments, segment_ids)
        y = x.new_zeros(num_segments + 1, *x.shape[1:])
        if reduce == "sum":
            return y.index_add(0, ids, x)[:-1]
        # The gradient is shared with an initial value that ties, even one that is left out.
        y = y.fill_(-torch.inf) if x.is_floating_point() else y
        index = ids.reshape(-1, *[1] * (x.ndim - 1)).expand_as(x)
        return y.scatter_reduce(0, index, x, reduce, include_self=False)[:-1]

    return kernel


def _count_nonzero(x: Any, axis: Any, keepdims: bool) -> Any:
    axes = every_axis(axis, x.ndim)
    y = torch.count_nonzero(x, axes)
    return y.reshape(collapsed(tuple(x.shape), axes)) if keepdims else y


def _truth(reduce: Function) -> Function:
    """For uint8, torch answers in uint8."""
    return lambda x, **attrs: _reduction(reduce)(x, **attrs).bool()


def _off_the_last_axis(step: Step, layout: str, device: str) -> bool:
    """There it stores each exp before it divides."""
    return step.attrs["axis"] not in (-1, len(step.inputs["x"].shape) - 1)


KERNELS: Kernels = {
    "sum": lambda x, **attrs: _reduction(torch.sum)(x, dtype=x.dtype, **attrs),
    "mean": _reduction(torch.mean),
    "prod": _prod,
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
    "logsumexp": InSteps(_reduction(torch.logsumexp)),
    "l2_norm": _reduction(torch.linalg.vector_norm),
    "var": _reduction(torch.var),
    "argmax": lambda x, axis, keepdims: torch.argmax(x, axis, keepdims),
    "argmin": lambda x, axis, keepdims: torch.argmin(x, axis, keepdims),
    "cumsum": lambda x, axis: torch.cumsum(x, axis, dtype=x.dtype),
    "softmax": InSteps(lambda x, axis: torch.softmax(x, axis), _off_the_last_axis),
    "log_softmax": InSteps(lambda x, axis: torch.log_softmax(x, axis)),
    "softmax_grad": InSteps(
        lambda y, dy, axis: aten._softmax_backward_data(dy, y, axis, y.dtype), on_cuda
    ),
    "log_softmax_grad": lambda y, dy, axis: aten._log_softmax_backward_data(dy, y, axis, y.dtype),
    "all": _truth(torch.all),
    "any": _truth(torch.any),
    "count_nonzero": _count_nonzero,
    "std": _reduction(torch.std),
    "p_norm": lambda x, p, **attrs: _reduction(torch.linalg.vector_norm)(x, ord=p, **attrs),
    "median": lambda x, axis, keepdims: torch.median(x, axis, keepdims),
    "cumprod": lambda x, axis: torch.cumprod(x, axis, dtype=x.dtype),
    "cummax": lambda x, axis: torch.cummax(x, axis),
    "logcumsumexp": lambda x, axis: torch.logcumsumexp(x, axis),
    "bincount": lambda x, length: torch.bincount(x, minlength=length),
    "segment_sum": _segments("sum"),
    "segment_max": _segments("amax"),
    "mean_grad": autodiff(_reduction(torch.mean)),
    "max_grad": InSteps(autodiff(_reduction(torch.amax))),
    "embedding": functional.embedding,
    "embedding_grad": autodiff(functional.embedding, slice(1, 2)),
}
TAKES = {"argmax": ("all_axes",), "argmin": ("all_axes",)}
