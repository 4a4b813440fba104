"""One backend's runs of one test, under the guards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_128_intdigest as digest_of

from optest.backends.asides import Aside, Wishes
from optest.backends.contract import Declaration
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import INPUT_BAND, OUTPUT_BANDS, RUNS
from optest.engine.process.arena import Arena, Slot, lay_out
from optest.engine.process.protocol import Prepare, Ran, Run, Stopped
from optest.engine.process.worker import START_SECONDS, Worker
from optest.golden.archive import Golden
from optest.golden.store import tensor_bytes
from optest.judge.assumptions import broken_assumption
from optest.judge.guards import same_bits
from optest.judge.masks import random_step
from optest.judge.verdict import Trial
from optest.model.programs import Program
from optest.model.results import Finding
from optest.model.tests import Made, Test
from optest.spec.tensors import layout_of, make_inputs
from optest.syntax.problems import InputError

_SMALL_BYTES = 1 << 16
_NOTHING_DECLARED = Declaration()


def is_small(test: Test) -> bool:
    return tensor_bytes(test) <= _SMALL_BYTES


def is_plain(test: Test) -> bool:
    """Whether its inputs may be made ahead of its turn: they are due, and need no user's code."""
    return (
        not (test.skip or test.before)
        and not any(step.user for step in test.program.forward)
        and not any(isinstance(planned.source, Made) for planned in test.inputs)
    )


def input_slots(test: Test) -> list[Slot]:
    layouts = {planned.name: layout_of(planned, test.layout) for planned in test.inputs}
    return lay_out((tensor, layouts[tensor.name]) for tensor in test.program.inputs)


def fill_inputs(test: Test, golden: Golden | None, arrays: Sequence[Array]) -> None:
    targets = {t.name: array for t, array in zip(test.program.inputs, arrays, strict=True)}
    if golden is None:
        make_inputs(test, targets)
    else:
        for name, target in targets.items():
            target[...] = golden.inputs[name]


class SharedInputs:
    """A test's inputs, made once for all backends and made again if a kernel changes them."""

    def __init__(
        self, test: Test, golden: Golden | None, arena: Arena, placed: Sequence[bytearray] = ()
    ) -> None:
        """`placed` are their bytes, where a worker has put them there already."""
        self.test = test
        self.golden = golden
        self.arena = arena
        self.slots = input_slots(test)
        arena.reserve(self.slots)
        self.arrays = [arena.array(slot) for slot in self.slots]
        self.names = [tensor.name for tensor in test.program.inputs]
        self.digests = list(map(digest_of, placed))
        if not placed:
            self._fill()

    def _fill(self) -> None:
        for slot, array in zip(self.slots, self.arrays, strict=True):
            self.arena.fill_bands(slot, INPUT_BAND, gaps=slot.stop - slot.start > array.nbytes)
        fill_inputs(self.test, self.golden, self.arrays)
        self.digests = [digest_of(self.arena.contents(slot)) for slot in self.slots]

    def check_and_restore(self, outputs: Sequence[Array]) -> list[Finding]:
        """An input that the op mutates may hold its output, and nothing else."""
        pairs = zip(self.test.program.outputs, outputs, strict=True)
        mutated = {tensor.overwrites: output for tensor, output in pairs if tensor.overwrites}
        users = (step.user for step in self.test.program.forward if step.user)
        free = {name for user in users for name in user.clobbered}
        found, is_changed = [], False
        for name, slot, digest in zip(self.names, self.slots, self.digests, strict=True):
            if message := self.arena.overrun(slot, INPUT_BAND, name):
                found.append(Finding("out_of_bounds", name, message))
            if digest_of(self.arena.contents(slot)) != digest:
                is_changed = True
                is_output = name in mutated and same_bits(self.arena.array(slot), mutated[name])
                if not (is_output or name in free):
                    message = f"the kernel changed its input {name}"
                    found.append(Finding("input_changed", name, message))
        if found or is_changed:
            self._fill()
        return found


@dataclass
class Attempt:
    test: Test
    worker: Worker
    choice: int = 0
    """Of an autotuned kernel's configurations."""
    threads: int = 0
    declaration: Declaration = _NOTHING_DECLARED
    stopped: Stopped | None = None
    findings: list[Finding] = field(default_factory=list)
    runs: list[Sequence[Array | None]] = field(default_factory=list)
    inputs: Sequence[Array] = ()
    seconds: float = 0.0
    log: str = ""
    asides: list[Aside] = field(default_factory=list)

    def has_worker(self) -> bool:
        try:
            self.worker.ready()
        except InputError as error:
            self.stopped = Stopped("error", str(error), excusable=False)
        return self.stopped is None

    def ask_to_prepare(self) -> None:
        if self.has_worker():
            self.worker.send(self.request(self.test.program))

    def request(self, program: Program) -> Prepare:
        wishes = Wishes(self.choice, self.test.timeout, self.threads)
        return Prepare(program, self.test.layout, wishes)

    def await_kernel(self) -> None:
        if self.stopped is None:
            reply = self.worker.reply(max(self.test.timeout, START_SECONDS))
            if isinstance(reply, Stopped):
                self.stopped = reply
            else:
                self.declaration = reply

    def run(self, inputs: SharedInputs) -> None:
        """Twice, each time into its own poisoned outputs, and a random op once more, reseeded."""
        self.inputs = inputs.arrays
        if reason := broken_assumption(self.declaration.assumes, self.test, inputs.arrays):
            self.stopped = Stopped("skip", reason)
            return
        self.worker.history.append(self.test)
        runs = self.planned_runs(inputs.slots)
        while len(self.runs) < len(RUNS):
            if not self._launch(inputs, runs[len(self.runs)]):
                return
        if step := random_step(program := self.test.program):
            reseeded = program.with_attrs(step, seed=step.attrs["seed"] + 1)
            self.worker.send(self.request(reseeded))
            self.await_kernel()
            if self.stopped is None:
                self._launch(inputs, runs[-1])

    def planned_runs(self, inputs: list[Slot]) -> list[Run]:
        """With room reserved for their outputs."""
        program, count = self.test.program, len(self.test.program.outputs)
        numbers = (*RUNS, RUNS[0]) if random_step(program) else RUNS
        slots = lay_out([(tensor, "contiguous") for tensor in program.outputs] * len(numbers))
        self.worker.outputs.reserve(slots)
        runs = [Run(inputs, slots[i * count :][:count], run) for i, run in enumerate(numbers)]
        if not self.test.must_refuse and is_small(self.test):
            runs[0].following = runs[1]
        return runs

    def resume(self, inputs: SharedInputs, reply: Ran | Stopped) -> None:
        """In place of `run`, where the worker has started unasked and this is its reply."""
        first, second = self.planned_runs(inputs.slots)
        if self._examine(inputs, first, reply) and len(self.runs) < len(RUNS):
            self._launch(inputs, second)

    def take_copies(self, reply: Ran) -> None:
        """In place of `run`, where the worker has made both and found its guards undisturbed."""
        for ran in reply.both:
            pairs = zip(self.test.program.outputs, ran.copies, strict=True)
            self._keep(ran, [np.ndarray(t.shape, DTYPES[t.dtype].numpy, own) for t, own in pairs])

    def _launch(self, inputs: SharedInputs, first: Run) -> bool:
        for run in first.both:
            for slot in run.outputs:
                self.worker.outputs.poison(slot, run.run)
        self.worker.send(first)
        return self._examine(inputs, first, self.worker.reply(self.test.timeout))

    def _examine(self, inputs: SharedInputs, first: Run, reply: Ran | Stopped) -> bool:
        """False where no further run is due."""
        arena, runs = self.worker.outputs, first.both
        answers = [] if isinstance(reply, Stopped) else reply.both
        arrays = [[arena.array(slot) for slot in run.outputs] for run in runs]
        self._note(finding for ran in answers for finding in ran.findings)
        self._note(inputs.check_and_restore(arrays[len(answers) - 1]))
        for run in runs:
            for tensor, slot in zip(self.test.program.outputs, run.outputs, strict=True):
                if message := arena.overrun(slot, OUTPUT_BANDS[run.run], tensor.name):
                    self._note([Finding("out_of_bounds", tensor.name, message)])
        if isinstance(reply, Stopped):
            self.stopped = reply
            self.seconds = self.test.timeout if reply.status == "timeout" else self.seconds
            return False
        return all(map(self._keep, answers, arrays)) and not self.test.must_refuse

    def _keep(self, ran: Ran, outputs: Sequence[Array]) -> bool:
        self.seconds = min(self.seconds, ran.seconds) if self.runs else ran.seconds
        if ran.present is not None:
            pairs = zip(outputs, ran.present, strict=True)
            self.runs.append([array if given else None for array, given in pairs])
        return ran.present is not None

    def _note(self, found: Iterable[Finding]) -> None:
        known = {(finding.kind, finding.tensor) for finding in self.findings}
        self.findings += [each for each in found if (each.kind, each.tensor) not in known]

    def sign_off(self) -> None:
        """Takes what the worker has told and printed, and leaves it fit for the next test."""
        self.log = "" if self.worker.goes_on else self.worker.take_log()
        self.asides = self.worker.take_asides()
        strays = sum(finding.kind == "out_of_bounds" for finding in self.findings)
        if strays and strays > bool(self.said("contained")):
            self.worker.stop()  # its heap may be damaged too

    def said(self, kind: str) -> list[str]:
        return [aside.text for aside in self.asides if aside.kind == kind]

    @property
    def choices(self) -> int:
        """How many configurations its kernel turned out to have."""
        return max(map(int, self.said("choices")), default=1)

    @property
    def trial(self) -> Trial | None:
        """None where the runs left nothing to compare."""
        if self.stopped is not None or len(self.runs) < len(RUNS):
            return None
        reseeded = self.runs[2] if len(self.runs) > 2 else None
        declared = self.declaration
        return Trial(self.runs[0], self.runs[1], reseeded, declared.precision, declared.tolerances)
