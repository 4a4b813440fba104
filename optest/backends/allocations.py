"""Guards for Python kernels, which allocate their own outputs.

While a kernel runs, `empty` and `empty_like` give poisoned memory. Otherwise an element that is
never written could hold the right value, left there by the run before.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from optest.backends.arrays import NumpyArrays
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import OUTPUT_BANDS, describe_overrun, first_damage, poison_bits
from optest.model.programs import Tensor
from optest.model.results import Finding

_NAMES = ("empty", "empty_like")
_BAND = 4096
_TRACERS = ("numba", "torch._dynamo")
"""These compile calls to `empty` by its identity, and would not know a wrapper."""
_MOST_BANDED = 8


class GuardedAllocations:
    def __init__(self, arrays: NumpyArrays, outputs: Sequence[Tensor], run: int) -> None:
        self.arrays = arrays
        self.outputs = outputs
        self.run = run
        self.banded: list[tuple[str, Array, Array, Array]] = []

    @contextmanager
    def active(self, user_globals: dict[str, Any]) -> Iterator[None]:
        self.banded.clear()
        replaced = []
        library = vars(self.arrays.module)
        if not any(tracer in sys.modules for tracer in _TRACERS):
            for name, original in [(name, library[name]) for name in _NAMES if name in library]:
                for namespace in (library, user_globals):
                    if namespace.get(name) is original:
                        namespace[name] = self._guarded(namespace[name])
                        replaced.append((namespace, name, original))
        try:
            yield
        finally:
            for namespace, name, original in replaced:
                namespace[name] = original

    def _guarded(self, allocate: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any, **keywords: Any) -> Any:
            array = allocate(*arguments, **keywords)
            dtype = DTYPES.get(str(array.dtype).removeprefix("torch."))
            if dtype is None:
                return array
            if type(array) is np.ndarray and array.flags.c_contiguous:
                array = self._with_bands(array)
            bits = np.array(poison_bits(dtype, self.run), dtype.bits).view(f"i{dtype.itemsize}")
            array.view(getattr(self.arrays.module, bits.dtype.name))[...] = bits.item()
            return array

        return guarded

    def _with_bands(self, array: Array) -> Array:
        like = [t for t in self.outputs if t.size == array.size and t.dtype == array.dtype.name]
        if not like or len(self.banded) >= _MOST_BANDED:
            return array
        memory = np.full(array.nbytes + 2 * _BAND + 64, OUTPUT_BANDS[self.run], np.uint8)
        start = _BAND + -memory.ctypes.data % 64
        stop = start + array.nbytes
        inside = memory[start:stop].view(array.dtype).reshape(array.shape)
        self.banded.append((like[0].name, inside, memory[:start], memory[stop:]))
        return inside

    def findings(self) -> list[Finding]:
        found, byte = [], OUTPUT_BANDS[self.run]
        for name, array, before, after in self.banded:
            damage = first_damage(before, byte, from_end=True), first_damage(after, byte)
            if message := describe_overrun(name, *damage, array):
                found.append(Finding("out_of_bounds", name, message))
        return found
