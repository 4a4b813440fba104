"""Runs jobs on this machine: one runner in this process, and more in their own once it pays."""

import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from optest import host
from optest.engine.job.inventory import Inventories, take_inventories
from optest.engine.job.jobs import Job, Options, is_large
from optest.engine.job.runner import Environments, Runner
from optest.engine.local.dispatch import Dispatcher
from optest.engine.local.runner_process import RunnerProcess
from optest.engine.process.children import may_choose_threads
from optest.engine.session import Finished, Session
from optest.model.results import RED, Report, Result
from optest.model.tests import Test

_ALONE_SECONDS = 0.25
"""A run this short would only be slowed by starting more processes."""
_MANY_JOBS = 500
_JOIN_SECONDS = 1.0

Mailbox = queue.SimpleQueue[tuple[int, list[Result]] | BaseException | None]


class Pool(Session):
    """Starts its first workers when made, so that they import while the cases are read."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.local = Runner(options, 0)
        self._expected = 0
        self._others: list[RunnerProcess] = []
        self._threads: dict[Runner | RunnerProcess, threading.Thread] = {}

    def __exit__(self, *exception: object) -> None:
        runners = self._runners()
        for runner in runners:
            runner.abandon()
        deadline = time.monotonic() + _JOIN_SECONDS
        for runner in runners:
            if thread := self._threads.get(runner):
                thread.join(max(0, deadline - time.monotonic()))
            if not (thread and thread.is_alive()):
                runner.close()

    def _runners(self) -> list[Runner | RunnerProcess]:
        return [self.local, *self._others]

    def backends(self) -> Environments:
        """Each backend's environment by its name. Raises InputError for those that cannot run."""
        return self.local.backends()

    def inventories(self, wanted: Sequence[str]) -> Inventories:
        return take_inventories(self.local.workers, wanted)

    def expect(self, tests: int) -> None:
        self._expected += tests
        if self._expected > _MANY_JOBS:
            self._grow(self._expected)

    def _open(self, jobs: Sequence[Job]) -> Environments:
        if self.options.jobs or len(jobs) > _MANY_JOBS:
            self._grow(len(jobs))
        if jobs and not self._threads and not self.options.build_only:
            self.local.begin(jobs[0])
        return self.backends()

    def _grow(self, work: int) -> None:
        while 1 + len(self._others) < min(self.options.workers, work):
            self._others.append(RunnerProcess(self.options, 1 + len(self._others)))

    def _run(self, jobs: Sequence[Job], names: list[str]) -> Finished:
        jobs = _with_idle_cores(jobs, self.options.workers)
        dispatcher, mailbox = Dispatcher(jobs, self.options, len(names)), Mailbox()
        serving: set[Runner | RunnerProcess] = set()
        grow_at = time.monotonic() + _ALONE_SECONDS

        def serve(runner: Runner | RunnerProcess, earlier: threading.Thread | None) -> None:
            try:
                if earlier is not None:  # it was still starting when an earlier run ended
                    earlier.join()
                runner.backends()
                while batch := dispatcher.take():
                    for index, results in zip(
                        batch, runner.run_all([jobs[i] for i in batch], names), strict=True
                    ):
                        if self.options.stop_at_first_failure and any(
                            r.status in RED for r in results
                        ):
                            dispatcher.cancel()
                        mailbox.put((index, results))
                    dispatcher.finish(batch)
                    mailbox.put(None)
            except BaseException as error:
                mailbox.put(error)

        try:
            while not (dispatcher.finished and mailbox.empty()):
                if time.monotonic() >= grow_at:
                    self._grow(1 + dispatcher.waiting)
                for runner in set(self._runners()) - serving:
                    arguments = (runner, self._threads.get(runner))
                    self._threads[runner] = threading.Thread(
                        target=serve, args=arguments, daemon=True
                    )
                    self._threads[runner].start()
                    serving.add(runner)
                with suppress(queue.Empty):
                    item = mailbox.get(timeout=_ALONE_SECONDS)
                    if isinstance(item, BaseException):
                        raise item
                    if item is not None:
                        yield item
        finally:
            dispatcher.cancel()


def _with_idle_cores(jobs: Sequence[Job], runners: int) -> Sequence[Job]:
    """With fewer jobs than runners, the kernels of large ones get the cores that are left over."""
    if not (0 < len(jobs) < runners and may_choose_threads()):
        return jobs
    share = host.usable_cores() // len(jobs)
    return [replace(job, threads=share) if is_large(job.test) else job for job in jobs]


def open_session(options: Options) -> Session:
    if options.scheduler is None:
        return Pool(options)
    from optest.engine.dask.cluster import Cluster

    return Cluster(options)


def run_tests(tests: Sequence[Test], options: Options | None = None) -> Report:
    """Run tests on the backends of `options`. Raises InputError where one cannot run at all."""
    with open_session(options or Options()) as session:
        return session.run(tests)
