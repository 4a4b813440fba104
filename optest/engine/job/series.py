"""Small tests that share one round trip to a worker.

The worker takes them in turn, in the same guarded memory as any other test, and goes on only from
a turn at which nothing unusual happened. So a crash, a hang, a stray write or a printed line always
belongs to the last turn, whose memory the runner then examines as it would outside a series.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array, load_dtypes
from optest.data.poison import INPUT_BAND
from optest.engine.job.attempt import (
    Attempt,
    SharedInputs,
    fill_inputs,
    input_slots,
    is_plain,
    is_small,
)
from optest.engine.job.choices import first_choice
from optest.engine.job.jobs import Job, too_large
from optest.engine.process.protocol import Turn
from optest.engine.process.worker import Worker
from optest.judge.assumptions import broken_assumption
from optest.judge.masks import random_step
from optest.model.tests import Test

Assumes = Mapping[str, Collection[str]]
"""By op, what its kernels have assumed so far. One that assumes more ends a series."""
History = tuple[list[Test], int]
"""The tests of a worker's process, and how many of them came before the present one."""
_SHORTEST_TIMEOUT = 5.0
"""In a series, a test's clock may start a quarter of a second late."""


def may_join(test: Test) -> bool:
    """Whether the test is just two runs, and no code of the user's would run ahead of its turn."""
    return (
        is_small(test)
        and test.timeout >= _SHORTEST_TIMEOUT
        and is_plain(test)
        and not (test.must_refuse or random_step(test.program))
        and not too_large(test, 1)
    )


class SmallJob:
    """With inputs in the runner's own memory, made before any kernel is asked for."""

    def __init__(self, job: Job) -> None:
        self.job = job
        load_dtypes(job.test.program.dtypes)
        self.slots = input_slots(job.test)
        self.images = [bytearray([INPUT_BAND]) * (slot.stop - slot.start) for slot in self.slots]
        self.arrays: list[Array] = [
            np.ndarray(slot.shape, DTYPES[slot.dtype].numpy, image, 0, slot.strides)
            for slot, image in zip(self.slots, self.images, strict=True)
        ]
        fill_inputs(job.test, job.lookup.golden, self.arrays)
        self.attempts: list[Attempt] = []
        """One for each worker that has had its turn."""
        self.earlier: list[History] = []


def run_series(worker: Worker, jobs: Sequence[SmallJob], assumes: Assumes) -> int:
    """Gives the first job an attempt, and as many more as the worker goes on to. Says how many."""
    attempts = [Attempt(each.job.test, worker, first_choice(each.job.test)) for each in jobs]
    turns = [_turn(each, attempt, assumes) for each, attempt in zip(jobs, attempts, strict=True)]
    if attempts[0].has_worker():
        worker.send_series(turns)
    for count, (each, attempt, turn) in enumerate(zip(jobs, attempts, turns, strict=True), 1):
        each.earlier.append((worker.history, len(worker.history)))
        attempt.await_kernel()
        if attempt.stopped is None:
            _await_runs(each, attempt, turn)
        attempt.sign_off()
        each.attempts.append(attempt)
        if not worker.goes_on:
            return count
    raise AssertionError("a worker cannot go on from its last turn")


def _turn(small: SmallJob, attempt: Attempt, assumes: Assumes) -> Turn:
    test = attempt.test
    likely = assumes.get(test.op, ())
    kept = [name for name in likely if not broken_assumption([name], test, small.arrays)]
    first = attempt.planned_runs(small.slots)[0]
    return Turn(attempt.request(test.program), first, small.images, kept)


def _await_runs(small: SmallJob, attempt: Attempt, turn: Turn) -> None:
    test, worker, golden = attempt.test, attempt.worker, small.job.lookup.golden
    if not turn.suits(attempt.declaration):
        attempt.run(SharedInputs(test, golden, worker.inputs))
    else:
        worker.history.append(test)
        attempt.inputs, reply = small.arrays, worker.reply(test.timeout)
        if worker.goes_on:
            attempt.take_copies(reply)
            return
        attempt.resume(SharedInputs(test, golden, worker.inputs, small.images), reply)
    # The next series takes the shared memory, before this test is judged.
    attempt.inputs = small.arrays
    attempt.runs = [[None if a is None else a.copy() for a in run] for run in attempt.runs]
