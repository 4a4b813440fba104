"""All the guards around one launch of a Python kernel."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from optest import host
from optest.backends import asides
from optest.backends.allocations.blocks import BandedBlocks
from optest.backends.allocations.of_cupy import guarding_cupy
from optest.backends.allocations.of_numpy import NumpyGuard
from optest.backends.allocations.of_torch import guarding_torch
from optest.backends.arrays import NumpyArrays
from optest.data.poison import BYTE_POISONS
from optest.model.programs import Tensor
from optest.model.results import Finding

_CACHED_BYTES, _CACHED_BLOCKS = 1100, 17
"""NumPy and glibc each keep a few small blocks of each size, and hand them out as they are."""


class GuardedAllocations:
    def __init__(self, arrays: NumpyArrays, outputs: Sequence[Tensor], run: int) -> None:
        self.arrays = arrays
        self.blocks = BandedBlocks(outputs, run)
        self.numpy = NumpyGuard(self.blocks)
        self._libraries: ExitStack | None = None

    def active(self, user_globals: dict[str, Any]) -> "GuardedAllocations":
        """For a `with` around the launch."""
        self._user_globals = user_globals
        return self

    def __enter__(self) -> None:
        if self.arrays.name == "jax":
            return
        if "torch" in sys.modules or self.arrays.name == "cupy":
            self._libraries = self._guarding_libraries()
        if self.arrays.shares_host_memory:  # for all other allocators, such as an extension's
            byte = BYTE_POISONS[self.blocks.run]
            for size in self.blocks.sizes:
                if size <= _CACHED_BYTES:
                    filled = np.frombuffer(bytes([byte]) * size, np.uint8)
                    list(map(np.ndarray.copy, [filled] * _CACHED_BLOCKS))
            host.fill_new_memory(byte)
        if self.arrays.name == "numpy":
            self.numpy.start(self._user_globals)

    def __exit__(self, *exception: Any) -> None:
        self.numpy.stop()
        host.fill_new_memory(None)
        if self._libraries is not None:
            self._libraries.__exit__(*exception)

    def _guarding_libraries(self) -> ExitStack:
        with ExitStack() as guards:
            if torch := sys.modules.get("torch"):
                guards.enter_context(guarding_torch(torch, self.blocks))
            if self.arrays.name == "cupy":
                guards.enter_context(guarding_cupy(self.arrays.module, self.blocks))
            return guards.pop_all()

    def account_for(self, outputs: Sequence[Any], given: Sequence[Any]) -> None:
        """Says so where an output has no bands. One that is a view of what was `given` has."""
        if self.arrays.name == "jax":
            asides.tell("guard_off", "no poison or bands in outputs that JAX allocates")
            return
        for output in outputs:
            if isinstance(output, np.ndarray) and self.numpy.check_owner(output):
                continue
            if (span := _span(output)) is None or self.blocks.covers(span.start):
                continue
            if not any(span.start in each for each in filter(None, map(_span, given))):
                lacking = "bands around" if self.arrays.shares_host_memory else "poison or bands in"
                whose = "that came from a library's arithmetic, an extension or an earlier call"
                asides.tell("guard_off", f"no {lacking} outputs {whose}")

    def findings(self) -> list[Finding]:
        return self.blocks.findings()


def _span(array: Any) -> range | None:
    """The addresses of an array of any of the three libraries. None where it has no memory."""
    if isinstance(array, np.generic):
        return None
    if isinstance(array, np.ndarray):
        start, strides = array.ctypes.data, array.strides
    elif hasattr(array, "data_ptr"):
        start, strides = array.data_ptr(), tuple(n * array.itemsize for n in array.stride())
    elif hasattr(getattr(array, "data", None), "ptr"):
        start, strides = array.data.ptr, array.strides
    else:
        return None
    last = sum((size - 1) * abs(stride) for size, stride in zip(array.shape, strides, strict=True))
    return None if 0 in array.shape else range(start, start + last + 1)
