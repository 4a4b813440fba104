"""optest's side of a worker: the process in which one backend's kernels run, test after test."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from optest.backends.asides import Aside
from optest.backends.contract import Request
from optest.engine.process.arena import Arena
from optest.engine.process.children import POLL_SECONDS, Child, ChildDied, new_worker
from optest.engine.process.journal import Journal
from optest.engine.process.protocol import Onward, Read, Ready, Series, Stopped, Turn
from optest.model.tests import Test
from optest.syntax.problems import InputError, usage_error

START_SECONDS = 600.0
"""For importing a framework, or building a kernel: neither counts against a test's timeout."""
_SERIES_SECONDS = 0.05


class Worker:
    def __init__(self, request: Request, inputs: Arena, environment: Mapping[str, str]) -> None:
        self.request = request
        self.inputs = inputs
        self.outputs = Arena()
        """Its own, so that no kernel sees the answers of another backend."""
        self._journal = Journal()
        self._is_in_series = False
        self.goes_on = False
        """Since its last reply, it has begun the next turn of a series."""
        self._environment = environment
        self._scratch = os.path.join(tempfile.gettempdir(), f"optest-{os.urandom(8).hex()}")
        self._child: Child | None = None
        self._ready: Ready | None = None
        self._last_words = ""
        self._asides: dict[Aside, None] = {}
        self._files: dict[str, str] = {}
        self.history: list[Test] = []
        """The tests that its present process has been given."""
        self._lock = threading.Lock()
        self._abandoned = False

    def start(self) -> None:
        """Returns at once, so that the worker's imports overlap with other work."""
        with self._lock:
            if self._child is not None:
                return
            if self._abandoned:
                raise InterruptedError
            self._child = new_worker(self._environment)
            files = [each.descriptor for each in (self.inputs, self.outputs, self._journal)]
            self._child.send(replace(self.request, scratch=self._scratch), files)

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
        assert self._child is not None
        self._child.send(message)

    def send_series(self, turns: list[Turn]) -> None:
        """Returns when the worker has ended it, or may start no further turn."""
        assert self._child is not None
        self._journal.clear()
        self._is_in_series = True
        self._child.send(Series(turns, time.monotonic() + _SERIES_SECONDS))
        # Until then the log must stay unread, since the worker looks whether a turn has printed.
        self._child.await_speech(_SERIES_SECONDS)

    def reply(self, seconds: float) -> Any:
        """The answer to the last message, or `Stopped` after a crash or a timeout."""
        assert self._child is not None
        self.goes_on = False
        try:
            reply = self._answer(self._child, seconds)
        except ChildDied as death:
            reply = Stopped("crash", str(death), spoilt=True)
        except TimeoutError:
            reply = Stopped("timeout", f"no result after {seconds:g} s", spoilt=True)
        if isinstance(reply, Onward):
            self.goes_on, reply = True, reply.answer
        elif isinstance(reply, Stopped) and reply.spoilt:
            self.stop()
        return reply

    def _answer(self, child: Child, seconds: float) -> Any:
        """Takes in what comes before the answer. A pause stops the clock."""
        deadline, pauses, paused_at = time.monotonic() + seconds, 0, 0.0
        while True:
            message = self._message(child, START_SECONDS if pauses else deadline - time.monotonic())
            if isinstance(message, Read):
                self._files |= {k: v for k, v in message.files.items() if v or k not in self._files}
            elif not isinstance(message, Aside):
                return message
            elif message.kind == "pause":
                paused_at, pauses = paused_at if pauses else time.monotonic(), pauses + 1
            elif message.kind == "resume":
                pauses -= 1
                deadline += 0 if pauses else time.monotonic() - paused_at
            else:
                self._asides[message] = None

    def _message(self, child: Child, seconds: float) -> Any:
        journal, deadline = self._journal, time.monotonic() + seconds
        while self._is_in_series and not (journal.unread or journal.catch_up()):
            left = deadline - time.monotonic()
            try:
                message = child.reply(min(POLL_SECONDS, left))
            except (ChildDied, TimeoutError) as error:
                if (isinstance(error, ChildDied) or left <= 0) and not journal.catch_up():
                    raise
            else:
                self._is_in_series = isinstance(message, Aside)
                journal.catch_up()
                journal.unread.append(message)
        if journal.unread:
            return journal.unread.popleft()
        return child.reply(deadline - time.monotonic())

    def take_asides(self) -> list[Aside]:
        asides, self._asides = list(self._asides), {}
        return asides

    def take_files(self) -> dict[str, str]:
        files, self._files = self._files, {}
        return files

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        words, self._last_words = self._last_words, ""
        return words + (self._child.take_log() if self._child else "")

    def _kill(self) -> None:
        if self._child is not None:
            self._child.kill()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def stop(self) -> None:
        """End the process and its children. The next test starts a new one."""
        with self._lock:
            self._kill()
            if self._child is not None:
                self._last_words += self._child.take_log()
                self._child.close()
            self._child = self._ready = None
            self.history, self._is_in_series = [], False
            self._journal.unread.clear()

    def abandon(self) -> None:
        """End the process for good. Unlike the other methods, this is safe from any thread."""
        with self._lock:
            self._abandoned = True
            self._kill()

    def close(self) -> None:
        self.stop()
        self.outputs.close()
        self._journal.close()
