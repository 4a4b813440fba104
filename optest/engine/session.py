"""What every way of running tests shares: the jobs go in, and a report comes out in their order."""

import os
import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Self

import numpy as np

from optest import __version__
from optest.backends.contract import Request
from optest.backends.registry import check_against_tests, is_users
from optest.engine.job.inventory import Inventories
from optest.engine.job.jobs import Job, Options, plan_jobs
from optest.engine.job.runner import Environments
from optest.model.results import KernelId, Report, Result
from optest.model.tests import Test

Finished = Generator[tuple[int, list[Result]], None, None]
"""Each job's index with its results, as they come."""


class Session(ABC):
    def __init__(self, options: Options) -> None:
        self.options = options
        self.requests = options.requests()
        self._started = time.perf_counter()

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *exception: object) -> None:
        """Leaves no process behind."""

    @abstractmethod
    def inventories(self, wanted: Sequence[str]) -> Inventories:
        """`wanted` may name the user's own ops. Raises InputError."""

    @abstractmethod
    def _open(self, jobs: Sequence[Job]) -> Environments:
        """Raises InputError for backends that cannot run."""

    @abstractmethod
    def _run(self, jobs: Sequence[Job], names: list[str]) -> Finished: ...

    def expect(self, tests: int) -> None:  # noqa: B027
        """About so many more are being read, which is time in which to start processes."""

    def results(self, tests: Sequence[Test]) -> list[Result]:
        """For callers that have no use for part of a run, and so take Ctrl-C as an exception."""
        report = self.run(tests)
        if report.interrupted:
            raise KeyboardInterrupt
        return report.results

    def run(
        self,
        tests: Sequence[Test],
        on_job: Callable[[list[Result]], None] | None = None,
        suite: Sequence[Test] = (),
    ) -> Report:
        """After Ctrl-C, the report holds what had finished. The tests may be a shard of `suite`."""
        done: dict[int, list[Result]] = {}
        backends: Environments = {}
        offers: dict[Request, list[KernelId]] = {}
        interrupted = False
        try:
            jobs = plan_jobs(tests, self.options)
            backends = self._open(jobs)
            offers = check_against_tests(self.requests, suite or tests)
            with closing(self._run(jobs, list(backends))) as finished:
                for index, results in finished:
                    done[index] = results
                    if on_job is not None:
                        on_job(results)
        except KeyboardInterrupt:
            interrupted = True
        results = [result for index in sorted(done) for result in done[index]]
        requests = dict(zip(backends, self.requests, strict=False))
        return Report(
            results=results,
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
            entries={name: offers[each] for name, each in requests.items() if each in offers},
            sources={
                name: _sources(each, [result for result in results if result.backend == name])
                for name, each in requests.items()
                if is_users(each)
            },
            files_read=[path for result in results for path in result.files],
        )


def _sources(request: Request, results: Sequence[Result]) -> dict[str, str]:
    """Paths count from the backend's file, so that the checkout's place has no say."""
    folder = os.path.dirname(os.path.abspath(request.target))
    files = (item for result in results for item in result.files.items())
    return {os.path.relpath(path, folder): digest for path, digest in sorted(files) if digest}
