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
from optest.engine.dask.dumps import Piece, next_pieces
from optest.engine.dask.file_bundle import FileBundle, mirrored
from optest.engine.job.inventory import Inventories
from optest.engine.job.jobs import Job, Options
from optest.engine.job.runner import Environments
from optest.engine.local.runner_process import RunnerProcess
from optest.model.results import Result
from optest.syntax.problems import InputError

_WATCH_SECONDS, _PATIENCE_SECONDS = 2, 30


@dataclass(frozen=True)
class RunSetup:
    """The same for every job of a run. An earlier one may ask which kernels there are."""

    run: str
    stage: int
    version: str
    options: Options
    bundle: FileBundle
    wanted: Sequence[str] | None
    """For the inventories. None asks for none."""


@dataclass(frozen=True)
class Survey:
    backends: Environments
    inventories: Inventories


@dataclass
class _RemoteRunners:
    root: Path
    dump: Path | None
    stages: dict[int, tuple[str, dict[str, str]]] = field(default_factory=dict)
    """Those whose files are unpacked, with the folder and environment for a runner."""
    idle: list[RunnerProcess] = field(default_factory=list)
    runners: list[RunnerProcess] = field(default_factory=list)


_by_run: dict[str, _RemoteRunners] = {}
_ended: set[str] = set()
_lock = threading.Lock()
_numbers = itertools.count()


def setup_key(run: str, stage: int = 0) -> str:
    return f"setup-{run}-{stage}"


def _watch(worker: Any, run: str) -> None:
    """A client that is killed dismisses no one, but the scheduler then forgets its setup."""
    while run not in _ended:
        time.sleep(_WATCH_SECONDS)
        with suppress(Exception):  # a worker that loses its scheduler closes by itself
            question = worker.scheduler.get_task_status(keys=[setup_key(run)])
            answer = asyncio.run_coroutine_threadsafe(question, worker.loop.asyncio_loop)
            if answer.result(_PATIENCE_SECONDS)[setup_key(run)] in (None, "released", "forgotten"):
                dismiss(run)


def _borrow(setup: RunSetup) -> tuple[_RemoteRunners, RunnerProcess]:
    from distributed import get_worker

    with _lock:
        if setup.run in _ended:
            raise InterruptedError
        if setup.run not in _by_run:
            # Dask clears its own folder after a worker that was killed.
            root = Path(tempfile.mkdtemp(prefix="optest-", dir=get_worker().local_directory))
            dump = setup.options.dump and mirrored(root, setup.options.dump)
            _by_run[setup.run] = _RemoteRunners(root, dump)
            threading.Thread(target=_watch, args=(get_worker(), setup.run), daemon=True).start()
        remote = _by_run[setup.run]
        if setup.stage not in remote.stages:
            remote.stages[setup.stage] = setup.bundle.unpack(remote.root)
        if remote.idle:
            return remote, remote.idle.pop()
        options = replace(setup.options, jobs=get_worker().state.nthreads, dump=remote.dump)
        number = os.getpid() + next(_numbers)  # so that workers on one machine take different GPUs
        remote.runners.append(RunnerProcess(options, number, *remote.stages[setup.stage]))
        return remote, remote.runners[-1]


def survey(setup: RunSetup) -> Survey | str:
    """The backends here, or why they cannot run."""
    if setup.version != __version__:
        return f"it has optest {__version__}, not {setup.version}"
    remote, runner = _borrow(setup)
    try:
        backends = runner.backends()
        inventories = [] if setup.wanted is None else runner.inventories(setup.wanted)
    except InputError as error:
        return str(error).replace(str(remote.root), "")
    remote.idle.append(runner)
    return Survey(backends, inventories)


def run_batch(setup: RunSetup, jobs: Sequence[Job], names: Sequence[str]) -> list[list[Result]]:
    remote, runner = _borrow(setup)
    results = list(runner.run_all(jobs, names))
    remote.idle.append(runner)
    return [[_as_on_the_client(each, remote.root) for each in own] for own in results]


def _as_on_the_client(result: Result, root: Path) -> Result:
    """With the user's own paths, where its texts name the mirror."""

    def plain(text: str) -> str:
        return text.replace(str(root), "")

    warnings = list(map(plain, result.warnings))
    return replace(result, message=plain(result.message), log=plain(result.log), warnings=warnings)


def dumped_pieces(run: str, name: str, offset: int) -> list[Piece]:
    dump = _by_run[run].dump
    assert dump is not None
    return next_pieces(dump / name, offset)


def dismiss(run: str) -> None:
    with _lock:
        _ended.add(run)
        remote = _by_run.pop(run, None)
    if remote is not None:
        for runner in remote.runners:
            runner.abandon()
        for runner in remote.idle:
            runner.close()
        shutil.rmtree(remote.root, ignore_errors=True)
