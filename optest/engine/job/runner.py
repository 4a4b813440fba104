"""Runs jobs one after another, from inputs to results, with a worker for each backend."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from optest.data.dtypes import Array, load_dtypes
from optest.engine.goldens import disagreement
from optest.engine.job.aftereffects import Aftereffects
from optest.engine.job.attempt import Attempt, SharedInputs, is_plain
from optest.engine.job.choices import first_choice, further_choices
from optest.engine.job.dump import dumped
from optest.engine.job.jobs import Job, Options, is_large, too_large
from optest.engine.job.outcome import explain, matching, result_of
from optest.engine.job.series import History, SmallJob, may_join, run_series
from optest.engine.process.arena import Arena
from optest.engine.process.children import thread_limits
from optest.engine.process.protocol import Stopped
from optest.engine.process.worker import Worker
from optest.golden.store import tensor_bytes
from optest.judge.verdict import Verdict, judge
from optest.model.results import RED, Result
from optest.model.tests import Test
from optest.spec.tensors import given_outputs
from optest.syntax.problems import CaseError, InputError, Problem, Problems

Environments = dict[str, dict[str, Any]]
"""Each backend's environment, by its name in reports."""
_BEFORE = "/before"
_KERNELS_FAULT = RED - {"xpass"}
_OBSTACLES = (InputError, CaseError, MemoryError, OSError)
_FEWEST_TURNS = 4
_MOST_BYTES_AHEAD = 1 << 30
"""Drawing more would be a long wait for a backend that then has no such kernel."""


class Runner:
    def __init__(self, options: Options, number: int) -> None:
        """Starts the workers, and does not wait for them."""
        self.options = options
        requests, limits = options.requests(number), thread_limits(options.workers)
        self.inputs = Arena()
        self._aftereffects = Aftereffects()
        self._reached: dict[str, bool] = {}
        """By op, whether a kernel ran in its last test. If none did, no inputs are made ahead."""
        self._assumes: dict[str, set[str]] = {}
        self._turns = _FEWEST_TURNS
        """For the next series: a few times what the last one got through."""
        self._ahead: SharedInputs | None = None
        self.workers = [Worker(request, self.inputs, limits) for request in requests]
        for worker in self.workers:
            worker.start()

    def backends(self) -> Environments:
        """Raises InputError for those that cannot run."""
        problems = Problems()
        found: Environments = {}
        for worker in self.workers:
            with problems.gathering():
                ready = worker.ready()
                found[str(worker.request) if ready.name in found else ready.name] = (
                    ready.environment
                )
        problems.raise_any()
        return found

    def begin(self, job: Job) -> None:
        """Makes a large first job's inputs and room for its outputs, while the workers start."""
        test = job.test
        if not (is_large(test) and tensor_bytes(test) <= _MOST_BYTES_AHEAD and is_plain(test)):
            return
        if not too_large(test, len(self.workers)):
            with suppress(*_OBSTACLES):  # they will be met again
                load_dtypes(test.program.dtypes)
                self._ahead = SharedInputs(test, job.lookup.golden, self.inputs)
                Attempt(test, self.workers[0]).planned_runs(self._ahead.slots)

    def run_all(self, jobs: Sequence[Job], names: Sequence[str]) -> Iterator[list[Result]]:
        return chain.from_iterable(self.run_in_groups(jobs, names))

    def run_in_groups(
        self, jobs: Sequence[Job], names: Sequence[str]
    ) -> Iterator[list[list[Result]]]:
        """The results of jobs that finish together, in the jobs' order."""
        if self._ahead is not None and self._ahead.test is not jobs[0].test:
            self._release()  # another runner has taken that job
        waiting, made = deque(map(self._with_timeout, jobs)), list[SmallJob]()
        while waiting or made:
            while waiting and len(made) < self._turns and len(jobs) > 1:
                if (small := self._made_ahead(waiting[0])) is None:
                    break
                made.append(small)
                waiting.popleft()
            if made:
                yield (finished := self._run_series(made[: self._turns], names))
                del made[: len(finished)]
            else:
                yield [self._run_alone(waiting.popleft(), names)]

    def _with_timeout(self, job: Job) -> Job:
        if self.options.timeout is None:
            return job
        return replace(job, test=replace(job.test, timeout=self.options.timeout))

    def _made_ahead(self, job: Job) -> SmallJob | None:
        """None for one that must run alone, where any obstacle will be met again."""
        if self._reached.get(job.test.op) and may_join(job.test):
            with suppress(*_OBSTACLES):
                self._check_golden(job)
                return SmallJob(job)
        return None

    def _run_series(self, jobs: Sequence[SmallJob], names: Sequence[str]) -> list[list[Result]]:
        """As many of the jobs as the first worker gets through in one series."""
        first, *others = self.workers
        jobs = jobs[: run_series(first, jobs, self._assumes)]
        for worker in others:
            done = 0
            while done < len(jobs):
                done += run_series(worker, jobs[done:], self._assumes)
        self._turns = max(_FEWEST_TURNS, 3 * len(jobs), self._turns // 2)
        # Stage by stage, which is much quicker than job by job, since the code stays in the cache.
        judged = list(map(_judged_ahead, jobs))
        results = [
            self._results(each.job, each.attempts, names, self.options.dump, *verdicts)
            for each, verdicts in zip(jobs, judged, strict=True)
        ]
        return [
            self._settled(each.job, own, each.attempts, each.earlier)
            for each, own in zip(jobs, results, strict=True)
        ]

    def _run_alone(self, job: Job, names: Sequence[str]) -> list[Result]:
        histories = [(worker.history, len(worker.history)) for worker in self.workers]
        choice = first_choice(job.test)
        results, attempts = self._run_once(self.workers, job, names, self.options.dump, choice)
        return self._settled(job, results, attempts, histories)

    def _settled(
        self,
        job: Job,
        results: list[Result],
        attempts: Sequence[Attempt],
        histories: Sequence[History],
    ) -> list[Result]:
        """From the results of the first attempts, a last one for each backend."""
        self._reached[job.test.op] = any(attempt.runs for attempt in attempts)
        for index, (attempt, (history, count)) in enumerate(zip(attempts, histories, strict=True)):
            if assumes := attempt.declaration.assumes:
                self._assumes.setdefault(job.test.op, set()).update(assumes)
            result = self._with_further_choices(job, attempt, results[index], self.options.dump)
            if result.status in _KERNELS_FAULT and result.excusable:
                result = self._traced(job, attempt.worker, result, history[:count])
            files = attempt.worker.take_files()
            results[index] = replace(result, files=files) if files else result
        return results

    def _traced(self, job: Job, worker: Worker, result: Result, earlier: list[Test]) -> Result:
        """The red result, saying so if it takes the tests before it to be red."""
        test = job.test
        if test.before is not None:
            earlier = [*earlier, replace(test.before, id=test.id + _BEFORE)]
            job = replace(job, test=replace(test, before=None))

        def replay(tests: Sequence[Test]) -> bool:
            worker.stop()
            worker.take_log()
            for each in map(self._with_timeout, (*map(Job, tests), job)):
                choice = first_choice(each.test)
                (again,), (first,) = self._run_once([worker], each, [result.backend], None, choice)
                again = self._with_further_choices(each, first, again, None)
            return again.status in _KERNELS_FAULT

        if (effect := self._aftereffects.trace(result, earlier, replay)) is None:
            return result
        # A `before` has no id to run it by, but its test brings it along.
        ids = [each.id.removesuffix(_BEFORE) for each in effect.culprits]
        pairs = zip(effect.culprits, ids, strict=True)
        others = [replace(each, id=own) for each, own in pairs if own != test.id]
        return replace(
            result,
            message=f"{result.message}; {effect.words}",
            after=[each.id for each in effect.culprits],
            rerun=self.options.rerun_command(test, worker.request, others),
        )

    def _with_further_choices(
        self, job: Job, first: Attempt, result: Result, dump: Path | None
    ) -> Result:
        """An autotuned kernel runs once for each configuration that is due, until one is red."""
        for choice in further_choices(job.test, first.choices) if first.asides else ():
            if result.status not in ("pass", "skip", "xpass"):
                break
            (again,), _ = self._run_once([first.worker], job, [result.backend], dump, choice)
            if again.status != "skip":
                result = again
        return result

    def _run_once(
        self,
        workers: Sequence[Worker],
        job: Job,
        names: Sequence[str],
        dump: Path | None,
        choice: int,
    ) -> tuple[list[Result], list[Attempt]]:
        test = job.test
        attempts = [Attempt(test, worker, choice, job.threads) for worker in workers]
        for attempt, name in zip(attempts, names, strict=True):
            if rules := matching(test.skip, attempt, name):
                attempt.stopped = Stopped("skip", rules[0].reason)
        try:
            if test.before is not None:
                self._call_first(replace(test.before, timeout=test.timeout), attempts)
            verdicts, obstacle = self._attempt(job, attempts), None
        except _OBSTACLES as error:
            verdicts, obstacle = [None] * len(attempts), explain(test, error)
        for attempt in attempts:
            attempt.sign_off()
        results = self._results(job, attempts, names, dump, verdicts, obstacle)
        self._release()
        return results, attempts

    def _release(self) -> None:
        self._ahead = None
        for arena in (self.inputs, *(worker.outputs for worker in self.workers)):
            arena.release()

    def _results(
        self,
        job: Job,
        attempts: Sequence[Attempt],
        names: Sequence[str],
        dump: Path | None,
        verdicts: Sequence[Verdict | None],
        obstacle: str | None,
    ) -> list[Result]:
        return [
            dumped(result_of(job, attempt, verdict, name, self.options, obstacle), attempt, dump)
            for attempt, verdict, name in zip(attempts, verdicts, names, strict=True)
        ]

    def _call_first(self, earlier: Test, attempts: Sequence[Attempt]) -> None:
        """Its outputs are not judged, but a crash or a hang in it is the test's."""
        if problem := too_large(earlier, len(attempts)):
            raise InputError(problem)
        load_dtypes(earlier.program.dtypes)
        for attempt in (each for each in attempts if each.stopped is None):
            call, history = (
                Attempt(earlier, attempt.worker, attempt.choice),
                len(attempt.worker.history),
            )
            call.ask_to_prepare()
            call.await_kernel()
            if call.stopped is None:
                call.run(SharedInputs(earlier, None, self.inputs))
            del attempt.worker.history[history:]  # replaying the test replays it too
            attempt.findings += (each for each in call.findings if each.kind == "out_of_bounds")
            if call.stopped is not None and call.stopped.status in ("crash", "timeout"):
                message = f"in the call before it: {call.stopped.message}"
                attempt.stopped = replace(call.stopped, message=message)

    def _attempt(self, job: Job, attempts: Sequence[Attempt]) -> list[Verdict | None]:
        test, lookup = job.test, job.lookup
        wanted = [attempt for attempt in attempts if attempt.stopped is None]
        if wanted and (problem := too_large(test, len(wanted))):
            raise InputError(problem)
        for attempt in wanted:
            attempt.ask_to_prepare()
        load_dtypes(test.program.dtypes)
        for attempt in wanted:
            attempt.await_kernel()
        if not (ready := [attempt for attempt in wanted if attempt.stopped is None]):
            return [None] * len(attempts)
        self._check_golden(job)
        inputs = self._ahead or SharedInputs(test, lookup.golden, self.inputs)
        for attempt in ready:
            attempt.run(inputs)
        return _judged(test, inputs.arrays, attempts)

    def _check_golden(self, job: Job) -> None:
        test, lookup = job.test, job.lookup
        if self.options.golden == "require" and lookup.state in ("missing", "stale"):
            cause = f"the golden of {test.local_id} is {lookup.state}"
            raise InputError(Problem(str(lookup.path), 0, cause, "run `optest gen-golden`"))
        if lookup.golden and (drift := disagreement(test, lookup.golden)):
            fix = "find out which is right, then run `optest gen-golden --force`"
            raise InputError(Problem(str(lookup.path), 0, drift, fix))

    def abandon(self) -> None:
        """End the workers. Safe from any thread."""
        for worker in self.workers:
            worker.abandon()

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
        self.inputs.close()


def _judged(
    test: Test, inputs: Sequence[Array], attempts: Sequence[Attempt]
) -> list[Verdict | None]:
    trials = [attempt.trial for attempt in attempts]
    verdicts = iter(judge(test, inputs, given_outputs(test), list(filter(None, trials))))
    return [next(verdicts) if trial else None for trial in trials]


def _judged_ahead(small: SmallJob) -> tuple[Sequence[Verdict | None], str | None]:
    """With the obstacle, if there was one."""
    try:
        return _judged(small.job.test, small.arrays, small.attempts), None
    except _OBSTACLES as error:
        return [None] * len(small.attempts), explain(small.job.test, error)
