"""Two pretended GPUs under the installed CuPy, so that optest's side of the GPU path can run.

Device memory is a copy on the host, and `nvcc` beside this file builds with the emulator. Only
names that CuPy has can be replaced. What happens is written to $STAND_IN_LOG.
"""

import ctypes
import json
import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

STARTED = time.monotonic()
CLOCK = SimpleNamespace(milliseconds=0, queued=0)
"""A bare kernel takes a second on a stream of its own, and a wait for the device a millisecond."""


def log(**facts):
    with open(os.environ["STAND_IN_LOG"], "a") as file:
        file.write(json.dumps(facts) + "\n")


class Memory:
    def __init__(self, host):
        import numpy as np

        whole = np.empty(host.nbytes + 256, np.uint8)
        self.bytes = whole[-whole.ctypes.data % 256 :][: host.nbytes]
        self.bytes[...] = host
        self.data = SimpleNamespace(ptr=self.bytes.ctypes.data)
        log(allocated=self.data.ptr, size=host.nbytes)

    def get(self, out):
        out[...] = self.bytes


class Event:
    def record(self):
        self.at = CLOCK.milliseconds

    def synchronize(self):
        pass


def synchronize():
    """A kernel's fault stays in its library, as it would stay in the context."""
    CLOCK.milliseconds, CLOCK.queued = CLOCK.milliseconds + CLOCK.queued + 1, 0
    for path in set(re.findall(r"/.*/kernel\.so", Path("/proc/self/maps").read_text())):
        if ctypes.CDLL(path).optest_finish():
            raise RuntimeError("a sticky error")


class RawKernel:
    max_dynamic_shared_size_bytes = 48 << 10

    def __init__(self, name):
        self.name = name

    def __call__(self, grid, block, args, *, shared_mem):
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        assert all(type(each) is tuple for each in (grid, block, args))
        assert all(argument.size == 1 for argument in args)
        CLOCK.queued += 1000
        values = [argument.tobytes().hex() for argument in args]
        log(kernel=self.name, grid=grid, block=block, shared=shared_mem, arguments=values)


class RawModule:
    def __init__(self, *, path):
        self.cubin = Path(path).read_bytes()

    def get_function(self, name):
        assert f".text.{name}\0".encode() in self.cubin
        return RawKernel(name)


def use(index):
    """With $STAND_IN_MEET, no worker is ready until one has come for each device."""
    log(device=index)
    while "STAND_IN_MEET" in os.environ and time.monotonic() < STARTED + 120:
        if all(f'"device": {n}' in Path(os.environ["STAND_IN_LOG"]).read_text() for n in (0, 1)):
            break
        time.sleep(0.1)


def pretend():
    import cupy

    def put(owner, **members):
        for name, member in members.items():
            getattr(owner, name)
            setattr(owner, name, member)

    put(cupy, asarray=Memory, RawModule=RawModule)
    put(
        cupy.cuda,
        Device=lambda index: SimpleNamespace(use=lambda: use(index)),
        Event=Event,
        get_elapsed_time=lambda start, end: end.at - start.at,
        alloc=lambda size: SimpleNamespace(memset=lambda value, count: log(flushed=count)),
    )
    put(
        cupy.cuda.runtime,
        getDeviceCount=lambda: 2,
        getDeviceProperties=lambda index: {
            "name": b"stand-in",
            "major": 9,
            "minor": 0,
            "l2CacheSize": 50,
        },
        deviceSynchronize=synchronize,
    )


if "OPTEST_PATH" in os.environ:  # a worker
    pretend()
