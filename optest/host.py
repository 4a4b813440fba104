"""Everything that is specific to Linux, each piece with a portable fallback."""

import ctypes
import fcntl
import mmap
import os
import signal
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_PR_SET_PDEATHSIG = 1
_SA_SIGINFO = 4
_ADDRESS_FAULTS = (1, 2)
"""SEGV_MAPERR and SEGV_ACCERR."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_PERTURB, _M_ARENA_MAX = -1, -3, -6, -8
_MAP_FIXED = 0x10
_MFD_CLOEXEC = 1
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_MADV_POPULATE_WRITE, _MADV_COLLAPSE = 23, 25
HUGE_PAGE = 2 << 20


@cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def anonymous_file() -> int:
    """Open a nameless file to share between processes. Containers cap /dev/shm, but not this."""
    if sys.platform == "linux":
        # Not `os.memfd_create`, which a Python built for an old glibc, such as conda's, lacks.
        if (made := int(libc().memfd_create(b"optest", _MFD_CLOEXEC))) < 0:
            raise OSError(ctypes.get_errno(), "cannot make shared memory")
        return made
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="optest-")
    os.unlink(path)
    return descriptor


def map_shared(descriptor: int, size: int) -> memoryview:
    """Map a file at an address where huge pages can back it."""
    if sys.platform != "linux":
        return memoryview(mmap.mmap(descriptor, size))
    room = memoryview(mmap.mmap(-1, size + HUGE_PAGE, mmap.MAP_PRIVATE))
    view = room[-(_address(room).value or 0) % HUGE_PAGE :][:size]
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED
    length, offset = ctypes.c_size_t(size), ctypes.c_long(0)
    libc().mmap.restype = ctypes.c_ssize_t
    if libc().mmap(_address(view), length, access, flags, descriptor, offset) == -1:
        raise OSError(ctypes.get_errno(), "cannot map shared memory")
    return view


def populate(part: memoryview) -> None:
    """Back whole huge pages of such a mapping at once, which saves a fault for every 4 KiB.

    Most systems give shared memory no huge pages unasked. Where this fails, pages come on demand.
    """
    if sys.platform == "linux":
        part[::HUGE_PAGE].tobytes()  # only a range that holds a page can be collapsed
        for advice in (_MADV_COLLAPSE, _MADV_POPULATE_WRITE):
            if not libc().madvise(_address(part), ctypes.c_size_t(len(part)), advice):
                return


def _address(view: memoryview) -> ctypes.c_void_p:
    return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))


def is_drained(pipe: int) -> bool:
    """Whether all that was written to this end of a pipe has been read. False if unknown."""
    try:
        return sys.platform == "linux" and not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def die_with_parent(parent: int) -> None:
    """End this process when its parent ends, even if the parent is killed outright."""
    if sys.platform == "linux":
        libc().prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    else:
        threading.Thread(target=_watch_parent, args=(parent,), daemon=True).start()
    if os.getppid() != parent:
        os._exit(1)


@contextmanager
def taking_children_along() -> Iterator[None]:
    """In this block, a parent's death ends all that this process has started as well.

    Python must be free to run a signal handler throughout.
    """
    if sys.platform != "linux":
        yield
        return

    def die(number: int, frame: object) -> None:
        kill_descendants(os.getpid())
        os.killpg(os.getpid(), signal.SIGKILL)

    earlier = signal.signal(signal.SIGUSR2, die)
    libc().prctl(_PR_SET_PDEATHSIG, int(signal.SIGUSR2))
    try:
        yield
    finally:
        libc().prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        signal.signal(signal.SIGUSR2, earlier)


def _watch_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def keep_freed_memory() -> None:
    """Stop glibc from handing each block's temporaries back to the system, to fault in again."""
    if hasattr(libc(), "mallopt"):
        libc().mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        libc().mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def share_freed_memory() -> None:
    """Let each thread reuse what the others have freed. They allocate under the GIL anyway."""
    if hasattr(libc(), "mallopt"):
        libc().mallopt(_M_ARENA_MAX, 1)


def fill_new_memory(byte: int | None) -> None:
    """Until told None, glibc's malloc fills what it hands out, but for small reused blocks."""
    if hasattr(libc(), "mallopt"):
        libc().mallopt(_M_PERTURB, 0 if byte is None else 0x100 | byte ^ 0xFF)


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        numbers = [number for name in files for number in _cgroup_numbers(name)]
        if len(numbers) == 2:
            cores = min(cores, max(1, round(numbers[0] / numbers[1])))
    return cores


@cache
def usable_memory() -> int:
    """Bytes of memory that the machine, or the container, allows."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = _cgroup_numbers("memory.max") + _cgroup_numbers("memory/memory.limit_in_bytes")
    return min([physical, *limits])


def _cgroup_numbers(name: str) -> list[int]:
    try:
        return [int(word) for word in (_CGROUP / name).read_text().split() if word.isdigit()]
    except OSError:
        return []


def cache_folder() -> Path:
    if chosen := os.environ.get("OPTEST_CACHE_DIR"):
        return Path(chosen).absolute()
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or usual), "optest")


def protect(address: int, size: int, closed: bool) -> None:
    """Make whole pages fault on any access, or open them again."""
    access = 0 if closed else mmap.PROT_READ | mmap.PROT_WRITE
    if libc().mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), access):
        raise OSError(ctypes.get_errno(), "cannot protect a guard page")


_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_char * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


@contextmanager
def catching_faults(look: Callable[[int | None, bool | None], None]) -> Iterator[None]:
    """Show `look` a segmentation fault's address and whether it wrote, each None if unknown.

    If `look` returns, the process crashes as it would have. Off Linux, it just does that.
    """
    if sys.platform != "linux" or (machine := os.uname().machine) not in ("x86_64", "aarch64"):
        yield
        return
    earlier = _SignalAction()

    def handle(number: int, info: int, context: int) -> None:
        try:
            # Offsets of si_code and si_addr in siginfo_t, and of REG_ERR in ucontext_t.
            if ctypes.c_int.from_address(info + 8).value not in _ADDRESS_FAULTS:
                look(None, None)
                signal.raise_signal(number)  # one that was sent would not come again by itself
                return
            cause = ctypes.c_uint64.from_address(context + 192).value if machine == "x86_64" else 0
            look(ctypes.c_uint64.from_address(info + 16).value, bool(cause & 2) if cause else None)
        finally:
            libc().sigaction(number, ctypes.byref(earlier), None)

    action = _SignalAction(_Handler(handle), b"", _SA_SIGINFO)
    libc().sigaction(int(signal.SIGSEGV), ctypes.byref(action), ctypes.byref(earlier))
    try:
        yield
    finally:
        libc().sigaction(int(signal.SIGSEGV), ctypes.byref(earlier), None)


def own_symbols_first() -> tuple[str, ...]:
    """Linker flags by which a kernel named like a function of libm calls itself, and not that."""
    return ("-Wl,-Bsymbolic",) if sys.platform == "linux" else ()


def kill_descendants(ancestor: int) -> None:
    """Reaches those that left the process group, as under `timeout` or `mpirun`. Needs /proc."""
    waiting = _children_of(ancestor)
    for process in waiting:  # all are found first, since a death hands its children to init
        waiting += _children_of(process)
    for process in waiting:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process, signal.SIGKILL)


def _children_of(parent: int) -> list[int]:
    found: list[int] = []
    if os.path.exists("/proc/thread-self/children"):  # much quicker, but a kernel may lack it
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                with suppress(OSError):
                    listed = Path(f"/proc/{parent}/task/{thread}/children").read_bytes()
                    found += map(int, listed.split())
        return found
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == parent:
                found.append(int(status.parent.name))
    return found
