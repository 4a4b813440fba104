"""What runs inside a Dask worker: it keeps a runner process for each of its threads."""

import asyncio
import itertools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from optest import __version__
from optest.engine.jobs import Job, Options
from optest.engine.luggage import Luggage
from optest.engine.runner import Environments
from optest.engine.runner_process import RunnerProcess
from optest.model.results import Result
from optest.syntax.problems import InputError

_WATCH_SECONDS, _PATIENCE_SECONDS = 2, 30


@dataclass(frozen=True)
class Orders:
    """The same for every job of a run."""

    run: str
    version: str
    options: Options
    luggage: Luggage


@dataclass
class _Outpost:
    root: Path
    folder: str
    environment: dict[str, str]
    idle: list[RunnerProcess] = field(default_factory=list)
    runners: list[RunnerProcess] = field(default_factory=list)


_outposts: dict[str, _Outpost] = {}
_ended: set[str] = set()
_lock = threading.Lock()
_numbers = itertools.count()


def orders_key(run: str) -> str:
    return f"orders-{run}"


def _watch(worker: Any, run: str) -> None:
    """A client that is killed dismisses no one, but the scheduler then forgets its orders."""
    while run not in _ended:
        time.sleep(_WATCH_SECONDS)
        with suppress(Exception):  # a worker that loses its scheduler closes by itself
            question = worker.scheduler.get_task_status(keys=[orders_key(run)])
            answer = asyncio.run_coroutine_threadsafe(question, worker.loop.asyncio_loop)
            if answer.result(_PATIENCE_SECONDS)[orders_key(run)] in (None, "released", "forgotten"):
                dismiss(run)


def _borrow(orders: Orders) -> tuple[_Outpost, RunnerProcess]:
    from distributed import get_worker

    with _lock:
        if orders.run in _ended:
            raise InterruptedError
        if orders.run not in _outposts:
            # Dask clears its own folder after a worker that was killed.
            root = Path(tempfile.mkdtemp(prefix="optest-", dir=get_worker().local_directory))
            _outposts[orders.run] = _Outpost(root, *orders.luggage.unpack(root))
            threading.Thread(target=_watch, args=(get_worker(), orders.run), daemon=True).start()
        outpost = _outposts[orders.run]
        if outpost.idle:
            return outpost, outpost.idle.pop()
        options = replace(orders.options, jobs=get_worker().state.nthreads)
        number = os.getpid() + next(_numbers)  # so that workers on one machine take different GPUs
        outpost.runners.append(RunnerProcess(options, number, outpost.folder, outpost.environment))
        return outpost, outpost.runners[-1]


def survey(orders: Orders) -> Environments | str:
    """The backends here, or why they cannot run."""
    if orders.version != __version__:
        return f"it has optest {__version__}, not {orders.version}"
    outpost, runner = _borrow(orders)
    try:
        backends = runner.backends()
    except InputError as error:
        return str(error)
    outpost.idle.append(runner)
    return backends


def run_batch(orders: Orders, jobs: Sequence[Job], names: Sequence[str]) -> list[list[Result]]:
    outpost, runner = _borrow(orders)
    results = list(runner.run_all(jobs, names))
    outpost.idle.append(runner)
    return results


def dismiss(run: str) -> None:
    with _lock:
        _ended.add(run)
        outpost = _outposts.pop(run, None)
    if outpost is not None:
        for runner in outpost.runners:
            runner.abandon()
        for runner in outpost.idle:
            runner.close()
        shutil.rmtree(outpost.root, ignore_errors=True)
