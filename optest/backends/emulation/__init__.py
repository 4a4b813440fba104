"""Build CUDA source for the CPU and run it with a GPU's block semantics.

    unit = translate(source, folder, compiler=["g++"], flags=["-DTILE=16"], epilogue=trampolines)
    unit.build(library_path)
    library = ctypes.CDLL(library_path)
    device = Device(library)
    device.set_order(run)       # 0 for the first run, 1 for the second
    library.my_trampoline(...)
    message = device.take_error()

`translate` runs the preprocessor (tens of milliseconds) and writes one self-contained C++ file,
`unit.path`. Its text holds every header, the emulator's too, so that text and the compiler are a
complete cache key, together with any flag that is not for the preprocessor. `unit.sources` lists
the user's files that went into it. `unit.command(library_path)` is the compiler's command line.
Run it through `unit.build`, which tells a refusal (inline PTX, for one) from an error. Prefer g++:
with Clang `unit.checks_alignment` is false, and a result should carry a warning.

`epilogue` is CUDA source that follows the user's, and sees its macros and static functions. Only
what it defines is exported. As with nvcc, a launch with over 48 KiB of dynamic shared memory must
follow a `cudaFuncSetAttribute`, and an empty grid is an error.

Both steps raise `NotEmulated` for valid CUDA that the emulator lacks, which should be a skip, and
`CompileError` with the compiler's words for source that is wrong.

A stray access to global memory is an ordinary SIGSEGV. It is raised on a fiber's stack, where a
signal handler has room to run. A library serves one host thread at a time.
"""

from optest.backends.emulation.build import INCLUDE_DIR, Translation, translate
from optest.backends.emulation.device import Device
from optest.backends.emulation.errors import CompileError, NotEmulated

__all__ = ["INCLUDE_DIR", "CompileError", "Device", "NotEmulated", "Translation", "translate"]
