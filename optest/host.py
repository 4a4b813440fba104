"""Everything that is specific to Linux, each piece with a portable fallback."""

import ctypes
import os
import signal
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def anonymous_file() -> int:
    """Open a nameless file to share between processes. Containers cap /dev/shm, but not this."""
    if sys.platform == "linux":
        return os.memfd_create("optest")
    descriptor, path = tempfile.mkstemp(prefix="optest-")
    os.unlink(path)
    return descriptor


def die_with_parent(parent: int) -> None:
    """End this process when its parent ends, even if the parent is killed outright."""
    if sys.platform == "linux":
        libc().prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    else:
        threading.Thread(target=_watch_parent, args=(parent,), daemon=True).start()
    if os.getppid() != parent:
        os._exit(1)


def _watch_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def keep_freed_memory() -> None:
    """Stop glibc from handing each block's temporaries back to the system, to fault in again."""
    if hasattr(libc(), "mallopt"):
        libc().mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        libc().mallopt(_M_TRIM_THRESHOLD, 32 << 20)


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


def user_cache_folder() -> Path:
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or usual))
