"""Guards for PyTorch's allocations, in its dispatcher.

`empty_like`, `new_empty`, `zeros`, `clone` and the like all end in one of two ops, in Python and in
C++ alike. The dispatch key is switched on for this thread alone, so no other waits for the GIL,
and `torch.compile` has no wrapper to stumble over.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from optest.backends.allocations.blocks import BAND, BandedBlock, BandedBlocks
from optest.backends.contract import RunAgain
from optest.data.dtypes import DTYPES
from optest.data.poison import poison_bits

_KEY = "TESTING_ONLY_GenericMode"
"""One that PyTorch leaves unused."""


class _Hook:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.key = torch._C._dispatch_key_parse(_KEY)
        self.blocks: BandedBlocks | None = None
        self.adds_bands = True
        self._libraries = [torch.library.Library(space, "IMPL") for space in ("_", "aten")]
        self._libraries[0].fallback(torch.library.fallthrough_kernel, _KEY)
        for op in (torch.ops.aten.empty.memory_format, torch.ops.aten.empty_strided.default):
            self._libraries[1].impl(op, self._guarded(op), _KEY)

    def _guarded(self, allocate: Callable[..., Any]) -> Callable[..., Any]:
        torch, ours = self.torch, self.torch._C.DispatchKeySet(self.key)

        def guarded(*arguments: Any, **keywords: Any) -> Any:
            with torch._C._ExcludeDispatchKeyGuard(ours):
                tensor = allocate(*arguments, **keywords)
                if self.blocks and self._is_plain(tensor) and not keywords.get("pin_memory"):
                    self._guard(tensor, self.blocks)
                return tensor

        # Dynamo must not trace this where it interrupts a compiled function.
        frames = torch._C._dynamo.eval_frame
        never = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
        frames.set_code_exec_strategy(guarded.__code__, never)
        return guarded

    def _is_plain(self, tensor: Any) -> bool:
        torch = self.torch
        return bool(
            type(tensor) is torch.Tensor
            and tensor.layout == torch.strided
            and not torch._C._len_torch_dispatch_stack()
            and not torch.compiler.is_compiling()
            and tensor.numel()
            and (tensor.is_cpu or (tensor.is_cuda and not torch.cuda.is_current_stream_capturing()))
        )

    def _guard(self, tensor: Any, blocks: BandedBlocks) -> None:
        torch, dtype = self.torch, DTYPES.get(str(tensor.dtype).removeprefix("torch."))
        if dtype is None:
            return
        size = tensor.untyped_storage().nbytes()
        if self.adds_bands and (like := blocks.output_that_fits(size, dtype.name)):
            blocks.release_unused()
            memory = tensor.new_empty(size + 2 * BAND, dtype=torch.uint8)
            bands = [memory[:BAND].fill_(blocks.byte), memory[-BAND:].fill_(blocks.byte)]
            inside = memory.untyped_storage()[BAND : BAND + size]
            tensor.set_(inside, 0, tensor.shape, tensor.stride())

            def on_host() -> Any:
                if memory.is_cuda:  # the kernel may be on another stream
                    torch.cuda.synchronize(memory.device)
                return tuple(band.cpu().numpy() for band in bands)

            blocks.add(BandedBlock(like, tensor.data_ptr(), size, on_host, weakref.ref(inside)))
        bits = np.array(poison_bits(dtype, blocks.run), dtype.bits).view(f"i{dtype.itemsize}")
        whole = tensor.new_empty(0, dtype=getattr(torch, bits.dtype.name))
        whole.set_(tensor.untyped_storage()).fill_(bits.item())
        if tensor.is_cuda:  # or the poison could land after a kernel on another stream
            torch.cuda.current_stream(tensor.device).synchronize()


_hook = cache(_Hook)


@contextmanager
def guarding_torch(torch: Any, blocks: BandedBlocks) -> Iterator[None]:
    hook = _hook(torch)
    hook.blocks = blocks
    try:
        with torch._C._IncludeDispatchKeyGuard(hook.key):
            yield
    except RuntimeError as error:
        if hook.adds_bands and "not resizable" in str(error):  # as memory between bands is
            hook.adds_bands = False
            raise RunAgain from None
        raise
    finally:
        hook.blocks = None
