"""Spreads jobs over several runners, and gathers their results in the order of the tests."""

import platform
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from optest import __version__, host
from optest.backends.registry import parse_request
from optest.engine.jobs import Job, Options, memory_needed, plan_jobs
from optest.engine.runner import Runner
from optest.model.results import RED, Report, Result
from optest.model.tests import Test
from optest.syntax.problems import Problems

_MOST_BY_DEFAULT = 8
_JOIN_SECONDS = 1.0


class _Dispatcher:
    """Hands out jobs in order, and holds one back while the memory that it needs is taken."""

    def __init__(self, jobs: Sequence[Job], backends: int) -> None:
        self._waiting = list(enumerate(jobs))[::-1]
        self._backends = backends
        self._running: dict[int, int] = {}
        self._changed = threading.Condition()

    def take(self) -> tuple[int, Job] | None:
        with self._changed:
            while self._waiting:
                index, job = self._waiting[-1]
                needed = memory_needed(job.test, self._backends)
                # Half is left for the kernels' own temporaries.
                if (
                    not self._running
                    or sum(self._running.values()) + needed < host.usable_memory() / 2
                ):
                    self._running[index] = needed
                    return self._waiting.pop()
                self._changed.wait()
            return None

    def finish(self, index: int) -> None:
        with self._changed:
            del self._running[index]
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._waiting.clear()
            self._changed.notify_all()


class Pool:
    """Starts its first workers when made, so that they import while the cases are read."""

    def __init__(self, options: Options) -> None:
        self.options = options
        parsed = (parse_request(text, options.device) for text in options.backends)
        self.requests = list(dict.fromkeys(parsed))
        self.size = options.jobs or min(host.usable_cores(), _MOST_BY_DEFAULT)
        self.runners: list[Runner] = []
        self._threads: list[threading.Thread] = []
        self._started = time.perf_counter()
        self._add_runner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for runner in self.runners:
            for worker in runner.workers:
                worker.abandon()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        if not any(thread.is_alive() for thread in self._threads):
            for runner in self.runners:
                runner.close()

    def _add_runner(self) -> None:
        threads = max(1, host.usable_cores() // self.size)
        limits = {"OPENBLAS_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
        # With one OpenMP thread, a race in the user's kernel could not show.
        limits["OMP_NUM_THREADS"] = str(max(2, threads))
        requests = [self.options.for_worker(each, len(self.runners)) for each in self.requests]
        self.runners.append(Runner(requests, self.options, limits))
        for worker in self.runners[-1].workers:
            worker.start()

    def backends(self) -> dict[str, dict[str, Any]]:
        """Each backend's environment by its name. Raises InputError for those that cannot run."""
        problems = Problems()
        found: dict[str, dict[str, Any]] = {}
        for worker in self.runners[0].workers:
            with problems.gathering():
                ready = worker.ready()
                found[str(worker.request) if ready.name in found else ready.name] = (
                    ready.environment
                )
        problems.raise_any()
        return found

    def run(
        self, tests: Sequence[Test], on_job: Callable[[list[Result]], None] | None = None
    ) -> Report:
        """After Ctrl-C, the report holds what had finished."""
        done: dict[int, list[Result]] = {}
        backends: dict[str, dict[str, Any]] = {}
        interrupted = False
        try:
            jobs = plan_jobs(tests, self.options)
            backends = self.backends()
            self._run(jobs, list(backends), done, on_job)
        except KeyboardInterrupt:
            interrupted = True
        return Report(
            results=[result for index in sorted(done) for result in done[index]],
            backends=list(backends),
            environment={
                "optest": __version__,
                "python": platform.python_version(),
                "numpy": np.__version__,
                "platform": f"{platform.system()} {platform.machine()}",
                "seed": self.options.seed,
                "backends": backends,
            },
            seconds=time.perf_counter() - self._started,
            interrupted=interrupted,
            not_run=len(tests) - len(done),
        )

    def _run(
        self,
        jobs: Sequence[Job],
        names: list[str],
        done: dict[int, list[Result]],
        on_job: Callable[[list[Result]], None] | None,
    ) -> None:
        dispatcher = _Dispatcher(jobs, len(names))
        finished: queue.SimpleQueue[tuple[int, list[Result]] | BaseException | None] = (
            queue.SimpleQueue()
        )

        def serve(runner: Runner) -> None:
            try:
                while taken := dispatcher.take():
                    results = runner.run(taken[1], names)
                    if self.options.stop_at_first_failure and any(r.status in RED for r in results):
                        dispatcher.cancel()
                    finished.put((taken[0], results))
                    dispatcher.finish(taken[0])
                finished.put(None)
            except BaseException as error:
                finished.put(error)

        while len(self.runners) < min(self.size, len(jobs)):
            self._add_runner()
        self._threads = [
            threading.Thread(target=serve, args=(r,), daemon=True) for r in self.runners
        ]
        try:
            for thread in self._threads:
                thread.start()
            for _ in self._threads:
                while (item := finished.get()) is not None:
                    if isinstance(item, BaseException):
                        raise item
                    done[item[0]] = item[1]
                    if on_job is not None:
                        on_job(item[1])
        finally:
            dispatcher.cancel()


def run_tests(tests: Sequence[Test], options: Options | None = None) -> Report:
    """Run tests on the backends of `options`. Raises InputError where one cannot run at all."""
    with Pool(options or Options()) as pool:
        return pool.run(tests)
