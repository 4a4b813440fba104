"""Fills a plan's buffers on the host for one run, and reads the outputs back from them."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
import xxhash
from numpy.lib.stride_tricks import as_strided

from optest.backends.contract import Skip
from optest.backends.files.plan.arrangements import Arrangement
from optest.backends.files.plan.calls import Buffer, Plan
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import INPUT_BAND, fill_poison, poison_bits
from optest.data.rounding import narrow
from optest.model.results import Finding

Provider = Callable[[Buffer, Array | None], Array]
"""Finds memory for a buffer. Where it is offered an array that is ready, it may return that."""
_ALIGNMENT = 256


def span(array: Array) -> Array:
    """The bytes from an array's first element to the end of its last."""
    last = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
    first = as_strided(array.view(f"u{array.itemsize}"), (1,), (array.itemsize,)).view(np.uint8)
    return as_strided(first, (last + array.itemsize if array.size else 0,), (1,))


def view_of(buffer: Buffer, memory: Array, start: int) -> Array:
    """The buffer, with its first element at byte `start` of `memory`."""
    strides = [stride * buffer.itemsize for stride in buffer.placement.strides]
    return np.ndarray(buffer.shape, DTYPES[buffer.dtype].numpy, memory, start, strides)


def plain_memory(buffer: Buffer, ready: Array | None) -> Array:
    """For drivers that copy the buffers elsewhere, to a device or to files, and back."""
    if ready is not None:
        return ready
    memory = np.empty(buffer.nbytes + 2 * _ALIGNMENT, np.uint8)
    aligned = -memory.ctypes.data % _ALIGNMENT
    return view_of(buffer, memory, aligned + buffer.placement.offset * buffer.itemsize)


class Staging:
    """The kernel works on `arrays`, or on copies of which every one is put back there."""

    def __init__(
        self,
        plan: Plan,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        run: int,
        provide: Provider = plain_memory,
    ) -> None:
        self.plan = plan
        self._run = run
        self._inputs = dict(zip(plan.step.inputs, inputs, strict=True))
        self._outputs = dict(zip(plan.step.outputs, outputs, strict=True))
        self._digests: dict[str, list[tuple[str, int]]] = {}
        self.arrays: dict[str, Array] = {}
        self.results: dict[str, float] = {}
        """The numbers that calls have returned, by the buffer that takes each."""
        for name, buffer in plan.buffers.items():
            ready = self._ready(buffer)
            self.arrays[name] = array = provide(buffer, None if self._is_free(buffer) else ready)
            if array is not ready:
                self._fill(buffer, array, ready)
            if buffer.zero:
                span(array).fill(0)

    def _is_free(self, buffer: Buffer) -> bool:
        """Whether it is an input that the kernel may change, and so a copy that is not put back."""
        return buffer.role == "input" and buffer.name in self.plan.entry.clobbers

    def _ready(self, buffer: Buffer) -> Array | None:
        """The engine's own array, where the buffer is just that."""
        tensor = buffer.holds or buffer.gives
        if tensor is None or not tensor.plain or buffer.role == "inplace":
            return None
        array = (self._inputs if buffer.holds else self._outputs)[tensor.sources[0]]
        strides = zip(buffer.shape, array.strides, buffer.placement.strides, strict=True)
        # An input can keep a layout of its own, as an index or an earlier step's output does.
        fits = all(size < 2 or have == want * buffer.itemsize for size, have, want in strides)
        if not fits and 0 in buffer.placement.strides:
            raise Skip(f"{buffer.name} has values of its own, so it cannot have a stride of 0")
        return array if fits else None

    def _fill(self, buffer: Buffer, array: Array, ready: Array | None) -> None:
        if buffer.holds is None:
            fill_poison(array, DTYPES[buffer.dtype], self._run)
            if buffer.gives and buffer.gives.is_encoded:  # so that each part has its own poison
                with np.errstate(all="ignore"):
                    array[...] = buffer.gives.pack(self._outputs)
        elif ready is not None:
            span(array)[...] = span(ready)
        else:
            if buffer.nbytes > math.prod(buffer.shape) * buffer.itemsize:
                span(array).fill(INPUT_BAND)
            with np.errstate(all="ignore"):
                array[...] = buffer.holds.pack(self._inputs)
            if buffer.role == "input" and not self._is_free(buffer):
                self._digests[buffer.name] = _digests(buffer.holds, array)

    def collect(self, absent: Collection[str] = ()) -> list[Array | None]:
        """The op's outputs. `absent` names the buffers that the kernel left out."""
        for name, number in self.results.items():
            dtype = DTYPES[self.plan.buffers[name].dtype]
            self.arrays[name][...] = narrow(np.array(number), dtype)
        given = set[str]()
        for name, buffer in self.plan.buffers.items():
            array, ready = self.arrays[name], self._ready(buffer)
            if buffer.gives is not None and name not in absent:
                given.update(buffer.gives.sources)
                if array is not ready:
                    self._read_back(buffer.gives, array)
            elif self._is_free(buffer):
                continue
            elif buffer.role == "input" and ready is not None and array is not ready:
                span(ready)[...] = span(array)
        return [array if name in given else None for name, array in self._outputs.items()]

    def _read_back(self, output: Arrangement, array: Array) -> None:
        values = array.view(DTYPES[output.dtype].numpy).reshape(output.shape)
        with np.errstate(all="ignore"):
            for name, part in output.unpack(values):
                target = self._outputs[name]
                target[...] = part
                # Indices that were never written stay poison. A shorter integer has no spare value.
                if part.dtype != target.dtype and part.dtype.kind in "iu" and part.itemsize >= 4:
                    given, own = DTYPES[part.dtype.name], DTYPES[target.dtype.name]
                    unwritten = part.view(given.bits) == poison_bits(given, self._run)
                    target.view(own.bits)[unwritten] = poison_bits(own, self._run)

    def findings(self) -> list[Finding]:
        """Changes to rearranged inputs. The engine finds those to the others."""
        found = []
        for name, before in self._digests.items():
            holds = self.plan.buffers[name].holds
            assert holds is not None
            for source, _ in sorted(set(_digests(holds, self.arrays[name])) - set(before)):
                message = f"the kernel changed its input {source}"
                found.append(Finding("input_changed", source, message))
        return found


def _digests(inputs: Arrangement, array: Array) -> list[tuple[str, int]]:
    return [
        (name, xxhash.xxh3_128_intdigest(span(np.ascontiguousarray(part)).data))
        for name, part in inputs.unpack(array)
    ]
