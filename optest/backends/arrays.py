"""Moves tensors between NumPy on the host and the array library that a kernel works with."""

import importlib
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from optest.backends.contract import Skip
from optest.backends.device_clock import DeviceClock
from optest.data.dtypes import DTYPES, Array, DType
from optest.model.programs import Step, Tensor
from optest.syntax.problems import usage_error

_CACHES_WRITTEN = 2
"""To flush the L2 cache, this many times its size is written."""


def require(module: str, install: str) -> Any:
    try:
        return importlib.import_module(module)
    except Exception as error:
        reason = str(error).strip().split("\n")[0]
        raise usage_error(f"cannot import {module}: {reason}", f"install {install}") from None


def underlying(array: Array) -> tuple[Array, int]:
    """The flat memory under a view, from an aligned start, and the view's offset in it."""
    span = (
        1
        + sum((n - 1) * s for n, s in zip(array.shape, array.strides, strict=True))
        // array.itemsize
    )
    offset = array.ctypes.data % 16 // array.itemsize
    bits = array.view(f"u{array.itemsize}")
    start = as_strided(bits, (offset + 1,), (-array.itemsize,))[offset:]
    return as_strided(start, (offset + span,), (array.itemsize,)), offset


class NumpyArrays:
    """Also the base of the others."""

    name = "numpy"
    has_strides = True
    shares_host_memory = True
    clock = "host"

    def __init__(self, device: str | None = None) -> None:
        self.module: Any = np

    def environment(self) -> dict[str, Any]:
        return {self.name: self.module.__version__, "device": "cpu"}

    def holds(self, dtype: DType) -> bool:
        return True

    def check(self, tensors: Sequence[Tensor], layout: str) -> None:
        for tensor in tensors:
            if not self.holds(DTYPES[tensor.dtype]):
                raise Skip(f"{self.name} has no {tensor.dtype}")
        layouts = [layout, *(tensor.layout for tensor in tensors if tensor.layout)]
        for each in layouts if not self.has_strides else ():
            if each != "contiguous":
                raise Skip(f"{self.name} arrays cannot be {each}")

    def adapt_to(self, step: Step) -> None:
        """Before one of the user's kernels is given its inputs."""

    def from_host(self, array: Array) -> Any:
        """Keeps the strides and the misalignment."""
        return array

    def example(self, dtype: str) -> Any:
        """An array from which to take the library's own dtype and device."""
        return self.from_host(np.zeros(1, DTYPES[dtype].numpy))

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def finish(self, result: Any) -> None:
        """Wait until the device has computed the result."""

    def timed(self, call: Callable[[], Any], count: int) -> float:
        """Seconds for this many calls, each of which may return before the device has finished."""
        started = time.perf_counter()
        for _ in range(count):
            self.finish(call())
        return time.perf_counter() - started

    def is_spoilt(self) -> bool:
        try:
            self.finish(None)
        except Exception:  # a sticky CUDA error: every later call would fail
            return True
        return False

    def write_back(self, hosts: Sequence[Array], copies: Sequence[Any]) -> None:
        """So that a change to a copy of an input is found like any other."""
        if not self.shares_host_memory:
            for host, copy in zip(hosts, copies, strict=True):
                host[...] = self.to_host(copy)


class CupyArrays(NumpyArrays):
    name = "cupy"
    shares_host_memory = False
    clock = "device"

    def __init__(self, device: str | None = None, worker: int = 0) -> None:
        """Unless `device` has an index, workers take the visible GPUs in turn."""
        named = re.fullmatch(r"(?:cuda|gpu)?:?([0-9]{1,4})?", (device or "").lower())
        if named is None:
            raise usage_error(f"'{device}' is not a CUDA device", "write it as cuda:0")
        self.module = require("cupy", "optest with the extra cuda12 or cuda13")
        try:
            runtime = self.module.cuda.runtime
            self.index = int(named[1] or worker % runtime.getDeviceCount())
            self.module.cuda.Device(self.index).use()
            self.properties = runtime.getDeviceProperties(self.index)
        except Exception as error:
            fix = "it needs an NVIDIA GPU and its driver"
            raise usage_error(f"CuPy finds no usable GPU: {error}", fix) from None

    @property
    def arch(self) -> str:
        return f"sm_{self.properties['major']}{self.properties['minor']}"

    def environment(self) -> dict[str, Any]:
        return {"cupy": self.module.__version__, "device": self.properties["name"].decode()}

    def holds(self, dtype: DType) -> bool:
        """CuPy takes bfloat16 from ml_dtypes, and needs a fix in NumPy for it."""
        version = np.lib.NumpyVersion
        is_new = version(self.module.__version__).major >= 14 and version(np.__version__) >= "2.1.2"
        return dtype.in_numpy or (dtype.name == "bfloat16" and is_new)

    def from_host(self, array: Array) -> Any:
        if not array.size:
            return self.module.empty(array.shape, array.dtype)
        flat, offset = underlying(array)
        start = self.module.asarray(flat).data + offset * array.itemsize
        return self.module.ndarray(array.shape, array.dtype, memptr=start, strides=array.strides)

    def to_host(self, array: Any) -> Array:
        return np.asarray(self.module.asnumpy(array))

    def finish(self, result: Any) -> None:
        self.module.cuda.runtime.deviceSynchronize()

    def timed(self, call: Callable[[], Any], count: int) -> float:
        cuda, size = self.module.cuda, _CACHES_WRITTEN * self.properties["l2CacheSize"]
        filler = self.module.cuda.alloc(size)
        events, wait = (cuda.Event(), cuda.Event()), cuda.runtime.deviceSynchronize
        clock = DeviceClock(*events, cuda.get_elapsed_time, wait, lambda: filler.memset(0, size))
        return clock.timed(call, count)


class TorchArrays(NumpyArrays):
    name = "torch"

    def __init__(self, device: str | None = None) -> None:
        self.module = torch = require("torch", "PyTorch (pip install torch)")
        wanted = (device or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
        try:
            self.device = torch.zeros(1, device=wanted.replace("gpu", "cuda")).device
        except Exception as error:
            raise usage_error(f"PyTorch cannot use the device '{wanted}': {error}") from None
        self.shares_host_memory = self.device.type == "cpu"
        if self.device.type == "cuda":
            self.clock = "device"
            torch.cuda.set_device(self.device)  # events and synchronize use the current one

    def environment(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        device = self.module.cuda.get_device_name(self.device) if on_gpu else str(self.device)
        return {"torch": str(self.module.__version__), "device": device}

    def holds(self, dtype: DType) -> bool:
        """PyTorch names int4, but has no kernel that so much as copies it."""
        return hasattr(self.module, dtype.name) and not dtype.is_nibble

    def from_host(self, array: Array) -> Any:
        torch, dtype = self.module, getattr(self.module, array.dtype.name)
        if not array.size:
            return torch.empty(array.shape, dtype=dtype, device=self.device)
        flat, offset = underlying(array)
        memory = torch.from_numpy(flat.view(f"i{array.itemsize}")).to(self.device).view(dtype)
        return memory.as_strided(array.shape, [s // array.itemsize for s in array.strides], offset)

    def to_host(self, array: Any) -> Array:
        if not isinstance(array, self.module.Tensor):
            return np.asarray(array)
        tensor, dtype = array.detach().cpu(), DTYPES.get(str(array.dtype).removeprefix("torch."))
        if str(array.dtype).endswith("_x2"):  # two to a byte
            return np.asarray(tensor.view(self.module.uint8).numpy())
        if dtype is None or dtype.in_numpy:
            return np.asarray(tensor.numpy(force=True))
        bits = getattr(self.module, f"int{8 * dtype.itemsize}")
        return np.asarray(tensor.resolve_neg().view(bits).numpy()).view(dtype.numpy)

    def finish(self, result: Any) -> None:
        if self.device.type != "cpu":
            getattr(self.module, self.device.type).synchronize()

    def timed(self, call: Callable[[], Any], count: int) -> float:
        if self.clock == "host":
            return super().timed(call, count)
        torch, cuda = self.module, self.module.cuda
        size = _CACHES_WRITTEN * cuda.get_device_properties(self.device).L2_cache_size
        filler = torch.empty(size, dtype=torch.uint8, device=self.device)
        start, end = (cuda.Event(enable_timing=True) for _ in range(2))
        clock = DeviceClock(start, end, cuda.Event.elapsed_time, cuda.synchronize, filler.zero_)
        return clock.timed(call, count)


class JaxArrays(NumpyArrays):
    name = "jax"
    has_strides = False

    def __init__(self, device: str | None = None) -> None:
        self.module = jax = require("jax", "JAX (pip install jax)")
        self._users_x64: bool | None = None
        platform, _, index = (device or "").lower().partition(":")
        try:
            self.device = jax.devices(platform or None)[int(index or 0)]
        except Exception as error:
            raise usage_error(f"JAX cannot use the device '{device}': {error}") from None

    def environment(self) -> dict[str, Any]:
        return {"jax": self.module.__version__, "device": self.device.device_kind}

    def adapt_to(self, step: Step) -> None:
        """64-bit types change what Python's numbers become, so they are on only where needed."""
        if self._users_x64 is None:
            self._users_x64 = bool(self.module.config.jax_enable_x64)
        floats = (t.dtype for t in step.inputs.values() if DTYPES[t.dtype].is_float)
        dtypes = (step.dtype, *floats, *(tensor.dtype for tensor in step.outputs.values()))
        needed = any(DTYPES[name].itemsize == 8 for name in dtypes)
        self.module.config.update("jax_enable_x64", self._users_x64 or needed)

    def is_spoilt(self) -> bool:
        """Only new work shows a sticky error, since there is no call that waits for a device."""
        try:
            (self.module.device_put(np.ones(1, np.float32), self.device) + 1).block_until_ready()
        except Exception:
            return True
        return False

    def from_host(self, array: Array) -> Any:
        # A copy: JAX may alias host memory as a constant, but the next test reuses it.
        return self.module.device_put(array.copy(), self.device)

    def finish(self, result: Any) -> None:
        self.module.block_until_ready(result)


ARRAYS = {kind.name: kind for kind in (NumpyArrays, TorchArrays, CupyArrays, JaxArrays)}
