"""Guards for NumPy's allocations.

An allocator of our own (NEP 49) reaches every array, even one that an extension makes. It must
leave freeing to NumPy, which frees while exceptions are in flight, so it can only add a band after
the data. `empty` and `empty_like` are therefore wrapped as well, for a band before it.
"""

import ctypes
import sys
import weakref
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_size_t, c_void_p, py_object
from functools import cache
from typing import Any

import numpy as np

from optest.backends.allocations.blocks import BAND, BandedBlock, BandedBlocks
from optest.data.dtypes import DTYPES, Array, DType, dtype_of
from optest.data.poison import OUTPUT_BANDS, fill_poison, poison_bits

_SET_HANDLER, _GET_HANDLER = 304, 305
"""Places in NumPy's table of C functions, which never change."""
_CAPSULE, _NAME = b"mem_handler", "optest"
_WRAPPED = ("empty", "empty_like")
_TRACERS = ("numba", "torch._dynamo")
"""These compile calls to `empty` by its identity, and would not know a wrapper."""
_Malloc = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t)
_Calloc = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize // 2)).from_address(1)).cast("B")
"""All of it, from the address 1."""
_PIECE = 1 << 16
_BANDS = [bytes([byte]) * BAND for byte in OUTPUT_BANDS]
_multiarray: Any = sys.modules["numpy._core._multiarray_umath"]


class _Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((name, c_void_p) for name in ("context", "malloc", "calloc", "realloc", "free")),
    )


def _bytes_at(address: int, size: int) -> memoryview:
    return _MEMORY[address - 1 : address - 1 + size]


def _poison_of(dtype: DType, run: int) -> bytes:
    return poison_bits(dtype, run).to_bytes(dtype.itemsize, sys.byteorder)


def _fill(memory: memoryview, element: bytes) -> None:
    """Without NumPy, from inside whose allocator it is called."""
    piece = element * (min(len(memory), _PIECE) // len(element))
    for start in range(0, len(memory), _PIECE):
        memory[start : start + _PIECE] = piece[: len(memory) - start]


class _Allocator:
    """One for the process, since each array keeps a pointer to the handler that made it."""

    def __init__(self) -> None:
        api = ctypes.pythonapi
        unwrap = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", api))
        wrap = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", api))
        table = (c_size_t * (_GET_HANDLER + 1)).from_address(unwrap(_multiarray._ARRAY_API, None))
        self.install = PYFUNCTYPE(py_object, py_object)(table[_SET_HANDLER])
        self._usual_capsule = PYFUNCTYPE(py_object)(table[_GET_HANDLER])()
        usual = _Handler.from_address(unwrap(self._usual_capsule, _CAPSULE))
        self._malloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t)(usual.malloc)
        self._calloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)(usual.calloc)
        self._callbacks = _Malloc(self._on_malloc), _Calloc(self._on_calloc)
        ours = (ctypes.cast(callback, c_void_p) for callback in self._callbacks)
        self._handler = _Handler(_NAME.encode(), 1, usual.context, *ours, usual.realloc, usual.free)
        self.capsule = wrap(ctypes.addressof(self._handler), _CAPSULE, None)
        api.Py_IncRef(py_object(self))  # arrays are still freed while the interpreter shuts down
        self.guard: NumpyGuard | None = None

    def _on_malloc(self, context: int, size: int) -> Any:
        if (guard := self.guard) is None or size < guard.smallest:
            return self._malloc(context, size)
        return guard.adopt(self._malloc(context, size + BAND), size, poison=True)

    def _on_calloc(self, context: int, count: int, each: int) -> Any:
        if (guard := self.guard) is None or count * each < guard.smallest:
            return self._calloc(context, count, each)
        return guard.adopt(self._calloc(context, count * each + BAND, 1), count * each)


_allocator = cache(_Allocator)


class NumpyGuard:
    def __init__(self, blocks: BandedBlocks) -> None:
        self.blocks = blocks
        self.smallest = min(blocks.sizes, default=sys.maxsize)
        self._sizes: dict[int, int] = {}
        # Worked out now, since that allocates too.
        self._poisons = {
            size: _poison_of(DTYPES[tensor.dtype], blocks.run)
            for size, tensor in blocks.sizes.items()
        }
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []
        self._usual: object = None

    def adopt(self, address: int | None, size: int, *, poison: bool = False) -> int | None:
        if address:
            self._sizes[address] = size
            _bytes_at(address + size, BAND)[:] = _BANDS[self.blocks.run]
            if poison and (element := self._poisons.get(size)):
                _fill(_bytes_at(address, size), element)
        return address

    def check_owner(self, array: Array) -> bool:
        """Checks the band after the array's memory. False where this launch did not allocate it."""
        while isinstance(array.base, np.ndarray):
            array = array.base
        address, size = array.ctypes.data, array.nbytes
        if _multiarray.get_handler_name(array) != _NAME or self._sizes.get(address) != size:
            return False
        band = _bytes_at(address + size, BAND)
        if bytes(band) != _BANDS[self.blocks.run] and (like := self.blocks.output_that_fits(size)):
            self.blocks.check(like, size, np.empty(0, np.uint8), np.frombuffer(band, np.uint8))
        return True

    def start(self, user_globals: dict[str, Any]) -> None:
        for name in _WRAPPED if sys.modules.keys().isdisjoint(_TRACERS) else ():
            original = getattr(np, name)
            for namespace in (vars(np), user_globals):
                if namespace.get(name) is original:
                    namespace[name] = _wrapped(namespace[name])
                    self._replaced.append((namespace, name, original))
        allocator = _allocator()
        allocator.guard, self._usual = self, allocator.install(allocator.capsule)

    def stop(self) -> None:
        if self._usual is not None:
            allocator = _allocator()
            allocator.guard = None
            allocator.install(self._usual)
        while self._replaced:
            namespace, name, original = self._replaced.pop()
            namespace[name] = original

    def between_bands(self, array: Array) -> Array:
        like, size = self.blocks.sizes.get(array.nbytes), array.nbytes
        if like is None or like.dtype != array.dtype.name or not array.flags.c_contiguous:
            return array
        self.blocks.release_unused()
        memory = np.full(size + 2 * BAND + 64, self.blocks.byte, np.uint8)
        start = BAND + -memory.ctypes.data % 64
        # Through a memoryview, so that all views hold this array and not `memory`.
        inside: Array = np.frombuffer(memory.data[start : start + size], np.uint8)
        bands = memory[:start], memory[start + size :]
        self.blocks.add(
            BandedBlock(like, inside.ctypes.data, size, lambda: bands, weakref.ref(inside))
        )
        return inside.view(array.dtype).reshape(array.shape)


def _wrapped(allocate: Callable[..., Any]) -> Callable[..., Any]:
    def allocate_between_bands(*arguments: Any, **keywords: Any) -> Any:
        array = allocate(*arguments, **keywords)
        # A module that is imported during a launch may keep this function for good.
        guard = _allocator().guard
        if guard and type(array) is np.ndarray and (dtype := dtype_of(array)):
            array = guard.between_bands(array)
            fill_poison(array, dtype, guard.blocks.run)
        return array

    return allocate_between_bands
