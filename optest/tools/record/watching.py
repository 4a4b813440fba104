"""Runs a PyTorch program, and notes each distinct call that reaches the dispatcher."""

import runpy
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from optest.ops.reference.tracing.of_torch import PlainDispatchMode, name_of, tensors_in
from optest.ops.reference.tracing.strides import Layout

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@dataclass(frozen=True)
class Operand:
    layout: Layout
    """Its offset is how many elements it lies past an aligned address."""
    dtype: str


@dataclass
class Call:
    name: str
    """ATen's, without the overload."""
    args: Any
    """With an `Operand` for each tensor."""
    kwargs: dict[str, Any]
    count: int = 0
    seconds: float = 0.0
    is_tracked: bool = False
    """Autograd recorded it."""


@dataclass
class Watch:
    calls: dict[str, Call] = field(default_factory=dict)
    has_backward: bool = False


def _operand(tensor: Any) -> Operand:
    misaligned = tensor.storage_offset() * tensor.element_size() % 16 // tensor.element_size()
    return Operand(Layout(tuple(tensor.shape), tensor.stride(), misaligned), name_of(tensor.dtype))


class _Watching(PlainDispatchMode):
    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = tensors_in((args, kwargs))
        if torch._C._current_graph_task_id() >= 0:  # which `backward: true` stands for
            self.watch.has_backward = True
            return func(*args, **kwargs)
        # As C++ has it: Python also decomposes some ops that are kernels, such as upsampling.
        if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE):
            with self:  # under inference_mode, these come here whole
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        if func.is_view or not tensors or any(each.layout != torch.strided for each in tensors):
            return func(*args, **kwargs)
        described = tree_map_only(torch.Tensor, _operand, (args, kwargs))
        call = self.watch.calls.setdefault(
            f"{func}{described}", Call(func.overloadpacket.__name__, *described)
        )
        call.is_tracked |= torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
        started = time.perf_counter()
        result = func(*args, **kwargs)
        if tensors[0].is_cuda:
            torch.cuda.synchronize(tensors[0].device)
        call.count, call.seconds = call.count + 1, call.seconds + time.perf_counter() - started
        return result


def run_watched(script: Path, arguments: Sequence[str], watch: Watch) -> None:
    """As `python SCRIPT ARGS` would. `watch` keeps what came before any exception."""
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.absolute().parent))
    with _Watching(watch):
        runpy.run_path(str(script.absolute()), run_name="__main__")
