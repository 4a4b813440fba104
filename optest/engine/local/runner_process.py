"""A runner in a process of its own, so that judging small tests is not bound to one core."""

import os
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from optest import host
from optest.engine.job.inventory import Inventories, take_inventories
from optest.engine.job.jobs import Job, Options, bare_result
from optest.engine.job.runner import Environments, Runner
from optest.engine.process.channel import receive, send
from optest.engine.process.children import Child, ChildDied, thread_limits
from optest.engine.process.protocol import TakeInventory
from optest.model.results import Result
from optest.syntax.problems import InputError, usage_error

_GRACE_SECONDS = 5.0


class RunnerProcess:
    """Offers what `Runner` does. `folder` and `environment` are those of the process."""

    def __init__(
        self,
        options: Options,
        number: int,
        folder: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._setup = (options, number)
        self._folder = folder
        self._environment = {**thread_limits(options.workers), **(environment or {})}
        self._abandoned = False
        self._start()

    def _start(self) -> None:
        self._child = Child(__name__, self._environment, self._folder)
        self._child.send(self._setup)
        self._backends: Environments | None = None

    def backends(self) -> Environments:
        if self._backends is None:
            self._backends = self._answer()
        return self._backends

    def inventories(self, wanted: Sequence[str]) -> Inventories:
        self.backends()
        self._child.send(TakeInventory(tuple(wanted)))
        found: Inventories = self._answer()
        return found

    def _answer(self) -> Any:
        try:
            reply = self._child.reply()
        except ChildDied as death:
            reply = usage_error(f"a runner cannot start: {death}", self._child.take_log())
        if isinstance(reply, InputError):
            raise reply
        return reply

    def run_all(self, jobs: Sequence[Job], names: Sequence[str]) -> Iterator[list[Result]]:
        self.backends()
        self._child.send((jobs, names))
        done = 0
        while done < len(jobs):
            try:
                group = self._child.reply()
            except ChildDied as death:
                if self._abandoned:
                    raise InterruptedError from None
                cause, log = (
                    f"the process that judges this test died: {death}",
                    self._child.take_log(),
                )
                yield [bare_result(jobs[done], name, "error", cause, log=log) for name in names]
                self._child.close()
                self._start()
                yield from self.run_all(jobs[done + 1 :], names)
                return
            yield from group
            done += len(group)

    def abandon(self) -> None:
        self._abandoned = True
        self._child.kill(_GRACE_SECONDS)

    def close(self) -> None:
        self._child.close()


def main(channel: socket.socket) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    host.share_freed_memory()
    descriptor = channel.fileno()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        runner = Runner(*receive(descriptor))
        try:
            send(descriptor, runner.backends())
            while True:
                if isinstance(asked := receive(descriptor), TakeInventory):
                    send(descriptor, take_inventories(runner.workers, asked.wanted))
                    continue
                for group in runner.run_in_groups(*asked):
                    send(descriptor, group)
        except InputError as error:
            send(descriptor, error)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            runner.abandon()
    sys.stdout.flush()
    os._exit(0)  # the parent is waiting, and there is nothing left to tidy
