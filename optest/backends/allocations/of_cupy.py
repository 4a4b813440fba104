"""Guards for CuPy's allocations, all of which go through its current allocator."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from optest.backends.allocations.blocks import BAND, BandedBlock, BandedBlocks
from optest.data.poison import BYTE_POISONS


@dataclass
class _Owner:
    """Lives as long as an array uses the memory."""

    memory: Any


@contextmanager
def guarding_cupy(cupy: Any, blocks: BandedBlocks) -> Iterator[None]:
    cuda, usual = cupy.cuda, cupy.cuda.get_allocator()

    def allocate(size: int) -> Any:
        like = blocks.output_that_fits(size)
        if like is None or cuda.get_current_stream().is_capturing():
            return usual(size)
        blocks.release_unused()
        memory = usual(size + 2 * BAND)
        memory.memset(blocks.byte, size + 2 * BAND)
        (inside := memory + BAND).memset(BYTE_POISONS[blocks.run], size)
        cuda.runtime.deviceSynchronize()  # or the poison could land after a kernel's own stream

        def on_host() -> Any:
            cuda.runtime.deviceSynchronize()
            return tuple(cupy.ndarray(BAND, "u1", at).get() for at in (memory, inside + size))

        owner = _Owner(memory)
        blocks.add(BandedBlock(like, inside.ptr, size, on_host, weakref.ref(owner)))
        return cuda.MemoryPointer(cuda.UnownedMemory(inside.ptr, size, owner, memory.device_id), 0)

    with cuda.using_allocator(allocate):
        yield
