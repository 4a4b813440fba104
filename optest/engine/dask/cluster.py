"""Runs jobs on a Dask cluster, which need not share a file system with this machine."""

import logging
import os
import pickle
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from optest import __version__
from optest.backends.arrays import require
from optest.backends.registry import backend_file_of
from optest.engine.dask import remote_runner
from optest.engine.dask.dumps import Piece, brought_home, place_in_mirror
from optest.engine.dask.file_bundle import FileBundle, pack
from optest.engine.job.inventory import Inventories
from optest.engine.job.jobs import Job, Options, bare_result
from optest.engine.job.runner import Environments
from optest.engine.local.dispatch import batches
from optest.engine.session import Finished, Session
from optest.model.results import RED
from optest.syntax.problems import InputError, usage_error

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 60
"""How long to wait for a first worker, or for one in place of those that were lost."""
_POLL_SECONDS = 0.5
_TRIES = 3


class Cluster(Session):
    """Deals the batches out itself, so that each goes to a worker on which the backends run."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._dask = require("distributed", "optest with the extra dask")
        # A lost worker is dealt with here, but would fill their logs with tracebacks.
        for name in ("distributed", "distributed.client", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        try:
            self._client = self._dask.Client(options.scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise usage_error(
                f"no Dask scheduler answers at {options.scheduler}: {error}"
            ) from None
        self._run_id = os.urandom(8).hex()
        self._setups: list[Any] = []
        """All are kept: a worker takes the loss of the first for the client's."""
        self._surveys: dict[str, Any] = {}

    def __exit__(self, *exception: object) -> None:
        with suppress(Exception):  # the scheduler may be what went wrong
            self._client.run(remote_runner.dismiss, self._run_id, on_error="ignore")
        with suppress(Exception):
            self._client.close(timeout=_CONNECT_SECONDS)

    def inventories(self, wanted: Sequence[str]) -> Inventories:
        if all(map(backend_file_of, self.requests)):
            return [None] * len(self.requests)
        return self._set_up(pack([], self.requests), wanted).inventories

    def _open(self, jobs: Sequence[Job]) -> Environments:
        return self._set_up(pack([job.test for job in jobs], self.requests), None).backends

    def _set_up(self, bundle: FileBundle, wanted: Sequence[str] | None) -> remote_runner.Survey:
        try:
            return self._survey(bundle, wanted)
        except InputError:
            raise
        except Exception as error:
            raise usage_error(f"the cluster was lost: {error}") from None

    def _survey(self, bundle: FileBundle, wanted: Sequence[str] | None) -> remote_runner.Survey:
        options = replace(
            self.options, dump=self.options.dump and place_in_mirror(self.options.dump)
        )
        stage = len(self._setups)
        setup = remote_runner.RunSetup(self._run_id, stage, __version__, options, bundle, wanted)
        # A task and not scattered data, so that it outlives the loss of any worker.
        key = remote_runner.setup_key(self._run_id, stage)
        self._setups.append(self._client.submit(pickle.loads, pickle.dumps(setup), key=key))
        self._surveys = {}
        self._on_gpu = False
        fit = self._fit_workers(patiently=True)
        self._on_gpu = any(_has_gpu(self._surveys[address].result().backends) for address in fit)
        survey: remote_runner.Survey = self._surveys[next(iter(self._fit_workers()))].result()
        return survey

    def _fit_workers(self, *, patiently: bool = False) -> dict[str, int]:
        """Threads by address. With `patiently`, every worker's answer is awaited."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            if self._client.status != "running":
                raise ConnectionError("its scheduler no longer answers")
            threads: dict[str, int] = self._client.nthreads()
            for address in threads.keys() - self._surveys.keys():
                self._surveys[address] = self._submit(address, remote_runner.survey)
            answers = {
                a: _answer(self._surveys[a]) for a in sorted(threads) if self._surveys[a].done()
            }
            fit = {
                address: threads[address]
                for address, answer in answers.items()
                if not isinstance(answer, str) and _has_gpu(answer.backends) >= self._on_gpu
            }
            all_in = len(answers) == len(threads)
            if fit and (all_in or not patiently):
                return fit
            if all_in and ((patiently and answers) or time.monotonic() > deadline):
                reasons = dict.fromkeys(a for a in answers.values() if isinstance(a, str))
                raise usage_error("no Dask worker can run these backends", "\n".join(reasons))
            time.sleep(0.05)

    def _submit(self, address: str, function: Any, *arguments: Any) -> Any:
        setup = self._setups[-1]
        return self._client.submit(function, setup, *arguments, workers=[address], pure=False)

    def _fetch(self, address: str, name: str, offset: int) -> list[Piece]:
        """Not as a task, which would wait behind the worker's tests."""
        arguments = (self._run_id, name, offset)
        answers = self._client.run(remote_runner.dumped_pieces, *arguments, workers=[address])
        pieces: list[Piece] = answers[address]
        return pieces

    def _run(self, jobs: Sequence[Job], names: list[str]) -> Finished:
        unfinished = set(range(len(jobs)))
        try:
            for index, results in self._deal(jobs, names):
                unfinished.discard(index)
                yield index, results
        except Exception as error:  # Dask has no one type for this. Keep what has finished.
            yield from _errors(jobs, sorted(unfinished), names, f"the cluster was lost: {error}")

    def _deal(self, jobs: Sequence[Job], names: list[str]) -> Finished:
        waiting = batches(jobs, self.options, sum(self._fit_workers().values()))
        running: dict[Any, tuple[str, range]] = {}
        tries: dict[int, int] = {}
        stopping = False
        while waiting or running:
            fit = self._fit_workers()
            for address, threads in fit.items():
                while waiting and sum(at == address for at, _ in running.values()) < 2 * threads:
                    batch = waiting.popleft()
                    # Wrapped, or Dask would search the jobs for futures.
                    work = self._submit(
                        address, _run_packed, pickle.dumps([jobs[i] for i in batch]), names
                    )
                    running[work] = (address, batch)
            with suppress(TimeoutError):
                self._dask.wait(list(running), _POLL_SECONDS, return_when="FIRST_COMPLETED")
            for work, (address, batch) in list(running.items()):
                if not work.done() and address in fit:
                    continue
                del running[work]
                answer = _answer(work) if work.done() else "its worker was lost"
                work.cancel()
                if not isinstance(answer, str):
                    fetch = partial(self._fetch, address)
                    for index, results in zip(batch, answer, strict=True):
                        yield index, [brought_home(r, self.options.dump, fetch) for r in results]
                    stopping |= self.options.stop_at_first_failure and any(
                        result.status in RED for results in answer for result in results
                    )
                    continue
                tries[batch[0]] = tries.get(batch[0], 0) + 1
                if tries[batch[0]] < _TRIES:
                    waiting.appendleft(batch)
                else:
                    yield from _errors(
                        jobs, batch, names, f"failed {_TRIES} times on the cluster: {answer}"
                    )
            if stopping:
                waiting.clear()


def _run_packed(setup: remote_runner.RunSetup, jobs: bytes, names: list[str]) -> Any:
    return remote_runner.run_batch(setup, pickle.loads(jobs), names)


def _answer(future: Any) -> Any:
    """The result, or the error as text."""
    try:
        return future.result(timeout=_CONNECT_SECONDS)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _has_gpu(backends: Environments) -> bool:
    """Where a backend would run on either, the worker with an accelerator is the one meant."""
    devices = (str(found.get("device", "cpu")).lower() for found in backends.values())
    return not all(device.startswith("cpu") for device in devices)  # as in CPUExecutionProvider


def _errors(jobs: Sequence[Job], lost: Sequence[int], names: Sequence[str], cause: str) -> Finished:
    for index in lost:
        yield index, [bare_result(jobs[index], n, "error", cause, excusable=False) for n in names]
