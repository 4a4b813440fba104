"""optest's side of a worker: a plain subprocess in its own process group, reused between tests.

Pool libraries do not fit: loky fails every pending task on one segfault, and pebble misses
`os._exit(0)`.
"""

import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from optest.backends.contract import Request
from optest.engine.arena import Arena
from optest.engine.protocol import Ready, Stopped, receive, send
from optest.syntax.problems import InputError, usage_error

START_SECONDS = 600.0
"""For importing a framework, or building a kernel: neither counts against a test's timeout."""
_LOG_BYTES = 8000
_POLL_SECONDS = 0.2
# The path comes along so that the worker imports the same optest, however this one was found.
_BOOTSTRAP = (
    "import os, sys; sys.path[:] = os.environ.pop('OPTEST_PATH').split(os.pathsep); "
    "from optest.engine.worker_main import main; main()"
)


class Worker:
    def __init__(self, request: Request, inputs: Arena, environment: Mapping[str, str]) -> None:
        self.request = request
        self.inputs = inputs
        self.outputs = Arena()
        """Its own, so that no kernel sees the answers of another backend."""
        self._environment = environment
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._scratch = os.path.join(tempfile.gettempdir(), f"optest-{os.urandom(8).hex()}")
        self._process: subprocess.Popen[bytes] | None = None
        self._ready: Ready | None = None
        self._lock = threading.Lock()
        self._abandoned = False

    def start(self) -> None:
        """Returns at once, so that the worker's imports overlap with other work."""
        with self._lock:
            if self._process is not None:
                return
            if self._abandoned:
                raise InterruptedError
            their_requests, self._requests = os.pipe()
            self._replies, their_replies = os.pipe()
            shared = (
                their_requests,
                their_replies,
                self.inputs.descriptor,
                self.outputs.descriptor,
            )
            path = os.pathsep.join(map(os.path.abspath, sys.path))
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOTSTRAP, *map(str, (os.getpid(), *shared))],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=shared,
                start_new_session=True,
                env={**self._environment, **os.environ, "OPTEST_PATH": path},
            )
            os.close(their_requests)
            os.close(their_replies)
        self.send(replace(self.request, scratch=self._scratch))

    def ready(self) -> Ready:
        """Raises InputError where the backend cannot run."""
        if self._ready is None:
            self.start()
            reply = self.reply(START_SECONDS)
            if isinstance(reply, Stopped):
                last_words = "\n".join(self.take_log().strip().split("\n")[-10:])
                reply = usage_error(f"{self.request} cannot start: {reply.message}", last_words)
            if isinstance(reply, InputError):
                self.stop()
                raise reply
            self.take_log()
            self._ready = reply
        return self._ready

    def send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # the reply will say how it died
            send(self._requests, message)

    def reply(self, seconds: float) -> Any:
        """The answer to the last message, or `Stopped` after a crash or a timeout."""
        assert self._process is not None
        deadline, poller = time.monotonic() + seconds, select.poll()
        poller.register(self._replies, select.POLLIN)
        while not poller.poll(1000 * max(0, min(_POLL_SECONDS, deadline - time.monotonic()))):
            # A child of the kernel may hold the pipe open after the worker has died.
            if self._process.poll() is not None:
                return self._crashed()
            if time.monotonic() >= deadline:
                self.stop()
                return Stopped("timeout", f"no result after {seconds:g} s")
        try:
            reply = receive(self._replies)
        except (EOFError, pickle.UnpicklingError):
            return self._crashed()
        if isinstance(reply, Stopped) and reply.spoilt:
            self.stop()
        return reply

    def _crashed(self) -> Stopped:
        assert self._process is not None
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode
        self.stop()
        if code is None or code >= 0:
            return Stopped("crash", f"the kernel ended its process with exit code {code}")
        name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
        return Stopped("crash", f"killed by {name} ({signal.strsignal(-code)})")

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        descriptor = self._log.fileno()
        if not (size := os.fstat(descriptor).st_size):
            return ""
        skipped = max(0, size - _LOG_BYTES)
        text = os.pread(descriptor, _LOG_BYTES, skipped).decode(errors="replace")
        os.ftruncate(descriptor, 0)
        return f"[{skipped:,} bytes left out]\n{text}" if skipped else text

    def _kill(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def stop(self) -> None:
        """End the process and its children. The next test starts a new one."""
        with self._lock:
            self._kill()
            if self._process is not None:
                os.close(self._requests)
                os.close(self._replies)
            self._process = self._ready = None

    def abandon(self) -> None:
        """End the process for good. Unlike the other methods, this is safe from any thread."""
        with self._lock:
            self._abandoned = True
            self._kill()

    def close(self) -> None:
        self.stop()
        self.outputs.close()
        self._log.close()
