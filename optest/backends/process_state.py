"""What a kernel can change for the whole process, and so for every later test."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager, suppress
from functools import cache

from optest import host
from optest.backends import asides

_FENV_BYTES = 128
# For each machine, the bits of fenv_t that control arithmetic: words by their byte offset.
_X86 = {
    "the rounding mode": {0: 0x0C00, 28: 0x6000},
    "flush-to-zero": {28: 0x8040},
    "the floating-point traps": {0: 0x003F, 28: 0x1F80},
    "the x87 precision": {0: 0x0300},
}
_ARM = {
    "the rounding mode": {0: 0x00C00000},
    "flush-to-zero": {0: 0x01080000},
    "the floating-point traps": {0: 0x9F00},
}
_CONTROLS = {("Linux", "x86_64"): _X86, ("Linux", "aarch64"): _ARM}


@cache
def _libm() -> ctypes.CDLL:
    return host.libc() if hasattr(host.libc(), "fegetenv") else ctypes.CDLL("libm.so.6")


class ProcessState:
    """As it is when this is made."""

    def __init__(self) -> None:
        controls = _CONTROLS.get((platform.system(), platform.machine()), {})
        self._masks = {
            name: sum(mask << 8 * offset for offset, mask in words.items())
            for name, words in controls.items()
        }
        self._controls = sum(self._masks.values())
        self._wanted, self._found = (ctypes.create_string_buffer(_FENV_BYTES) for _ in range(2))
        _libm().fegetenv(self._wanted)
        self._bits = int.from_bytes(self._wanted.raw, "little")
        self._rounding = _libm().fegetround()
        self._folder = _current_folder()

    def restore(self) -> None:
        libm = _libm()
        libm.fegetenv(self._found)
        differences = int.from_bytes(self._found.raw, "little") ^ self._bits
        if (
            self._controls
            and not differences & self._controls
            and _current_folder() == self._folder
        ):
            return
        rounding = libm.fegetround()
        libm.fesetenv(self._wanted)  # before any float arithmetic, which a trap could end
        changed = [name for name, mask in self._masks.items() if differences & mask]
        if rounding != self._rounding and not changed:
            changed.append("the rounding mode")
        if changed:
            self._restore_openmp_threads()
        if _current_folder() != self._folder and self._folder is not None:
            os.chdir(self._folder)
            changed.append("the working folder")
        if changed:
            what = " and ".join(changed)
            asides.tell("warning", f"the kernel or its library changed {what}; optest put it back")

    def _restore_openmp_threads(self) -> None:
        """Each has modes of its own, and outlives the kernel."""
        for name in ("libgomp.so.1", "libomp.so.5", "libomp.so", "libiomp5.so"):
            with suppress(OSError, AttributeError):
                openmp = ctypes.CDLL(name, os.RTLD_NOLOAD)
                openmp.GOMP_parallel(_libm().fesetenv, self._wanted, 0, 0)


def _current_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None


_kept: list[ProcessState] = []


def keep() -> None:
    """What a backend's own start has set is meant for all of its tests."""
    _kept[:] = [ProcessState()]


class Restored(AbstractContextManager["Restored"]):
    """Puts the kept state back after the block."""

    def __exit__(self, *exception: object) -> None:
        for state in _kept:
            state.restore()
