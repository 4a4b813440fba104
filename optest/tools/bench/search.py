"""Checks each test with each combination of `tune`, times what passes, and ranks it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from optest.engine.job.jobs import Options
from optest.engine.local.pool import Pool
from optest.engine.process.protocol import ListTunables
from optest.engine.process.worker import START_SECONDS, Worker
from optest.model.results import RED
from optest.model.tests import Test
from optest.syntax.problems import usage_error
from optest.tools.bench.records import Benchmark, Measurement
from optest.tools.bench.sampling import Halted, ask, time_test

Tuning = tuple[tuple[str, str], ...]
_MOST_COMBINATIONS = 1000


def run_benchmark(
    tests: Sequence[Test],
    options: Options,
    *,
    seconds: float,
    tune: bool = True,
    on_step: Callable[[str], None] = lambda text: None,
) -> Benchmark:
    """One kernel runs at a time, so that none takes time from another."""
    options = replace(options, jobs=1)
    with Pool(options) as pool:
        names, environment = list(pool.backends()), pool.run([]).environment
        workers = pool.local.workers
        plans = [_plan(tests, worker) if tune else {(): list(tests)} for worker in workers]
    entries: list[Measurement] = []
    for name, worker, plan in zip(names, workers, plans, strict=True):
        for tuning, planned in plan.items():
            on_step(" ".join([name, *map("=".join, tuning)]))
            alone = replace(options, backends=[str(worker.request)], tuning=tuning)
            entries += _check_and_time(planned, alone, name, seconds)
    order = {test.id: number for number, test in enumerate(tests)}
    _rank(entries)
    entries.sort(key=lambda e: (order[e.result.id], names.index(e.result.backend), _slowness(e)))
    return Benchmark(entries, names, environment)


def _plan(tests: Sequence[Test], worker: Worker) -> dict[Tuning, list[Test]]:
    plan: dict[Tuning, list[Test]] = defaultdict(list)
    for test in tests:
        tunable: dict[str, Any] = {}
        with suppress(Halted):  # the check will say what is wrong
            tunable = ask(worker, ListTunables(test.program, test.layout), START_SECONDS)
        for count, values in enumerate(itertools.product(*tunable.values())):
            if count == _MOST_COMBINATIONS:
                cause = f"`tune` gives {test.op} more than {count:,} combinations"
                raise usage_error(cause, "list fewer values, or use --no-tune")
            plan[tuple(zip(tunable, values, strict=True))].append(test)
    return plan


def _check_and_time(
    tests: Sequence[Test], options: Options, name: str, seconds: float
) -> list[Measurement]:
    with Pool(options) as pool:
        results = pool.results(tests)
        entries = [
            Measurement(replace(each, backend=name), dict(options.tuning)) for each in results
        ]
        _drop_wrong(entries)
        for test, entry in zip(tests, entries, strict=True):
            if entry.result.status != "pass" or entry.dropped or test.must_refuse:
                continue
            limited = replace(test, timeout=options.timeout or test.timeout)
            try:
                entry.timing = time_test(limited, pool.local.workers[0], seconds)
            except Halted as halted:
                status, message = halted.stopped.status, f"while being timed: {halted}"
                rerun = options.rerun_command(test, pool.requests[0])
                entry.result = replace(entry.result, status=status, message=message, rerun=rerun)
    _drop_wrong(entries)
    return entries


def _drop_wrong(entries: Sequence[Measurement]) -> None:
    """A combination that fails one of an op's tests is no good for the others."""
    wrong = {e.result.op: e.result for e in reversed(entries) if e.result.status in RED}
    for entry in entries:
        if entry.tuning and (result := wrong.get(entry.result.op)):
            entry.timing, entry.dropped = None, f"{result.status} in {result.id}: {result.message}"


def _slowness(entry: Measurement) -> float:
    return entry.timing.median if entry.timing else float("inf")


def _rank(entries: Sequence[Measurement]) -> None:
    places: dict[tuple[str, str], int] = defaultdict(int)
    for entry in sorted(entries, key=_slowness):
        if entry.tuning and entry.timing:
            key = entry.result.id, entry.result.backend
            places[key] += 1
            entry.rank = places[key]
