"""Keeps the cache folder within its size, by removing what was used least recently.

A process lists each entry that it uses in a lease, a file that it keeps locked while it lives, and
no entry in a living lease is removed. Leasing and removing take turns under the ledger's lock. The
ledger holds a running total of the bytes, so that the entries are seldom measured.
"""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TextIO

from optest import host
from optest.syntax.byte_sizes import parse_size
from optest.syntax.problems import usage_error

SIZE_VARIABLE = "OPTEST_CACHE_SIZE"
_USUAL_SIZE = "2GiB"
_KEPT_SHARE = 0.8
"""Of the limit, after a trim, so that the next build does not start another."""
_LOCKLESS_SECONDS = 24 * 3600
"""How long a lease counts as living on a disk that has no locks."""
_ENTRIES = {
    "builds": r"[0-9a-f]{32}(\.lock)?|partial-\w{8}",
    "triton": r"[A-Z2-7]{52}|[0-9a-f]{64}",
    "last-failed": r"[0-9a-f]{16}\.json",
    "contents": r"[0-9a-f]{16}\.json",
}
"""By folder. Nothing else is touched, since the cache may be a folder that has other uses."""
_LEASES = "lease-" + "[0-9a-f]" * 16


def size_limit() -> int:
    """Raises InputError."""
    try:
        return parse_size(os.environ.get(SIZE_VARIABLE) or _USUAL_SIZE)
    except ValueError as error:
        raise usage_error(f"{SIZE_VARIABLE}: {error}") from None


def hold(entry: Path) -> None:
    """Keeps an entry while this process lives, and marks it as used. It need not exist yet."""
    space = _space(host.cache_folder())
    if entry.stem not in space.held:
        with suppress(OSError), space.ledger() as ledger:  # a full or read-only disk fails no run
            space.lease(entry)
            space.count(ledger, 0)


def grown(size: int) -> None:
    """Says that the cache has gained so many bytes, and trims it if that is too many."""
    space = _space(host.cache_folder())
    with suppress(OSError), space.ledger() as ledger:
        space.count(ledger, size)


def partial_folder() -> Path:
    """A name for what is only half made or half removed. A later trim clears one that is left."""
    return host.cache_folder() / "builds" / f"partial-{os.urandom(4).hex()}"


def bytes_in(path: Path) -> int:
    if path.is_symlink() or not path.is_dir():
        return path.lstat().st_size
    return sum(map(bytes_in, path.iterdir()))


@dataclass
class _Space:
    root: Path
    held: set[str] = field(default_factory=set)
    _lease: TextIO | None = None
    _put_up_with: float = 0
    """More than the limit, where the last trim found that much in use."""

    @contextmanager
    def ledger(self) -> Iterator[int]:
        (self.root / "usage").mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.root / "usage" / "ledger", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(descriptor)
            yield descriptor
        finally:
            os.close(descriptor)

    def lease(self, entry: Path) -> None:
        if self._lease is None:
            self._in_use()  # clears the leases of processes that have ended
            self._lease = (self.root / "usage" / f"lease-{os.urandom(8).hex()}").open("x")
            _lock(self._lease.fileno())
        print(entry.stem, file=self._lease, flush=True)
        self.held.add(entry.stem)
        with suppress(FileNotFoundError):
            os.utime(entry)

    def count(self, ledger: int, added: int) -> None:
        limit, written = size_limit(), os.pread(ledger, 32, 0).strip()
        total = int(written) + added if written.isdigit() else None
        if total is None or total > max(limit, self._put_up_with):
            total = self._trim(limit)
            self._put_up_with = total / _KEPT_SHARE if total > limit else 0
        os.pwrite(ledger, b"%32d" % total, 0)

    def _trim(self, limit: int) -> int:
        """Gives the bytes that are left."""
        entries = sorted(self._entries())
        total = sum(size for _, size, _ in entries)
        if total <= limit:
            return total
        in_use = self._in_use()
        for _, size, path in entries:
            if total > _KEPT_SHARE * limit and path.stem not in in_use:
                with suppress(OSError):  # it may be another user's
                    _remove(path)
                    total -= size
        return total

    def _entries(self) -> Iterator[tuple[int, int, Path]]:
        """Each with the time of its last use, and its bytes."""
        for folder, pattern in _ENTRIES.items():
            for path in (self.root / folder).glob("*"):
                if re.fullmatch(pattern, path.name):
                    with suppress(OSError):  # it is being written, and is counted when done
                        yield path.lstat().st_mtime_ns, bytes_in(path), path

    def _in_use(self) -> set[str]:
        names = set(self.held)
        for path in (self.root / "usage").glob(_LEASES):
            # Over NFS, closing a second handle on its own lease would end this process's lock.
            if self._lease is None or str(path) != self._lease.name:
                with path.open() as lease:
                    if _is_living(lease):
                        names.update(lease.read().split())
                    else:
                        with suppress(OSError):
                            path.unlink()
        return names


_space = cache(_Space)


def _lock(descriptor: int) -> None:
    with suppress(OSError):  # some network disks have no locks
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _is_living(lease: TextIO) -> bool:
    try:
        fcntl.flock(lease, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return time.time() - os.fstat(lease.fileno()).st_mtime < _LOCKLESS_SECONDS
    return False


def _remove(path: Path) -> None:
    """A folder is moved aside first, so that a killed process leaves no half of it to be used."""
    if path.is_symlink() or not path.is_dir():
        path.unlink()
    else:
        (aside := partial_folder()).parent.mkdir(exist_ok=True)
        shutil.rmtree(path.rename(aside))
