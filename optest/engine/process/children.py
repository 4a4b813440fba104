"""Python subprocesses, each in its own process group, with a socket to talk over.

Pool libraries do not fit: loky fails every pending task on one segfault, and pebble misses
`os._exit(0)` and cannot start under Dask. This module does not import NumPy, so that the first
worker can be started before optest's own imports.
"""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from optest import host
from optest.engine.process.channel import receive, send

if TYPE_CHECKING:
    from concurrent.futures import Executor

WORKER = "optest.engine.process.worker_main"
_MOST_JOBS_BY_DEFAULT = 8
POLL_SECONDS = 0.2
_KEPT_BYTES = 8000
_PIPE_BYTES = 1 << 20
"""The most that a pipe can hold."""
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""For a kernel's large temporaries, whose page faults can cost more than its arithmetic."""
# The path comes along so that the child imports the same optest, however this one was found.
_BOOTSTRAP = (
    "import gc, os, sys; sys.path[:] = os.environ.pop('OPTEST_PATH').split(os.pathsep); "
    "gc.disable(); from optest.engine.process.children import connect; channel = connect(); "
    "from {} import main; gc.freeze(); gc.enable(); main(channel)"
)


class ChildDied(Exception):
    """The message says how."""


def default_jobs() -> int:
    return min(host.usable_cores(), _MOST_JOBS_BY_DEFAULT)


def thread_limits(jobs: int) -> dict[str, str]:
    """Each job's share of the cores, for libraries whose limit the user has not set."""
    threads = max(1, host.usable_cores() // jobs)
    # With one OpenMP thread, a race in the user's kernel could not show. MKL follows OpenMP, and
    # a limit of its own would be PyTorch's limit for both.
    limits = {"OPENBLAS_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(max(2, threads))}
    return {name: value for name, value in limits.items() if name not in os.environ}


def may_choose_threads() -> bool:
    return not any(f"{name}_NUM_THREADS" in os.environ for name in ("OPENBLAS", "OMP", "MKL"))


@cache
def _lasting_thread() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1)


def _spawn(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    """On Linux a child dies with the thread that started it, so that must be one that lasts."""
    if threading.current_thread() is threading.main_thread():
        return subprocess.Popen(command, **options)
    return _lasting_thread().submit(lambda: subprocess.Popen(command, **options)).result()


class Child:
    def __init__(
        self, module: str, environment: Mapping[str, str], folder: str | None = None
    ) -> None:
        """Returns at once. The child runs `main(channel)` of the module."""
        self.environment = environment
        self._log, printed = os.pipe()
        os.set_blocking(self._log, False)
        self._tail, self._dropped = bytearray(), 0
        self._socket, theirs = socket.socketpair()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        arguments = [_BOOTSTRAP.format(module), str(os.getpid()), str(theirs.fileno())]
        with theirs, open(printed, "wb"):
            self._process = _spawn(
                [sys.executable, "-u", "-c", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                cwd=folder,
                env={**_HUGE_PAGES, **os.environ, **environment, "OPTEST_PATH": path},
            )
        self._poller = select.poll()
        self._poller.register(self._socket, select.POLLIN)
        self._poller.register(self._log, select.POLLIN)

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        with suppress(ConnectionError):  # the reply will say how it died
            if descriptors:
                socket.send_fds(self._socket, [b"."], descriptors)
            send(self._socket.fileno(), message)

    def reply(self, seconds: float = float("inf")) -> Any:
        """Raises ChildDied or TimeoutError."""
        deadline = time.monotonic() + seconds
        while not self._has_spoken(max(0, min(POLL_SECONDS, deadline - time.monotonic()))):
            # A process that a kernel forked may hold the socket open after the child has died.
            if self._process.poll() is not None:
                raise self._death()
            if time.monotonic() >= deadline:
                raise TimeoutError
        try:
            return receive(self._socket.fileno())
        except (EOFError, pickle.UnpicklingError):
            raise self._death() from None

    def await_speech(self, seconds: float) -> None:
        """Leaves unread what it prints meanwhile."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        poller.poll(1000 * seconds)

    def _has_spoken(self, seconds: float) -> bool:
        ready = dict(self._poller.poll(1000 * seconds))
        if self._log in ready:
            self._drain()
        return self._socket.fileno() in ready

    def _drain(self) -> None:
        """Keeps only the end of what the child prints, so that it can fill no disk."""
        with suppress(BlockingIOError):
            if not (printed := os.read(self._log, _PIPE_BYTES)):
                with suppress(KeyError):
                    self._poller.unregister(self._log)
            self._tail += printed
            self._dropped += max(0, len(self._tail) - _KEPT_BYTES)
            del self._tail[:-_KEPT_BYTES]

    def _death(self) -> ChildDied:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode
        if code is None or code >= 0:
            return ChildDied(f"the process ended with exit code {code}")
        name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
        return ChildDied(f"killed by {name} ({signal.strsignal(-code)})")

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        self._drain()
        text, dropped = self._tail.decode(errors="replace"), self._dropped
        self._tail, self._dropped = bytearray(), 0
        return f"[{dropped:,} bytes left out]\n{text}" if dropped else text

    def kill(self, grace: float = 0) -> None:
        """End it and its own children, after `grace` seconds to tidy up. Safe from any thread."""
        if grace:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
        if self._process.returncode is None:  # else its number may be another's by now
            host.kill_descendants(self._process.pid)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        self._socket.close()
        os.close(self._log)


def connect() -> socket.socket:
    """The child's end of the socket."""
    parent, descriptor = map(int, sys.argv[1:])
    del sys.argv[1:]
    host.die_with_parent(parent)
    host.keep_freed_memory()
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


_spares: list[Child] = []


def start_spare_worker() -> None:
    """For a command that is about to need one: it imports while the command does."""
    _spares.append(Child(WORKER, thread_limits(default_jobs())))


def new_worker(environment: Mapping[str, str]) -> Child:
    while _spares:
        spare = _spares.pop()
        if spare.environment == environment:
            return spare
        spare.kill()
        spare.close()
    return Child(WORKER, environment)
