"""A job is one test on all chosen backends, with the golden that it will use."""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from optest import host
from optest.backends.contract import Request
from optest.backends.registry import parse_request
from optest.data.dtypes import DTYPES
from optest.data.layouts import place
from optest.engine.process.children import default_jobs
from optest.frozen import frozen
from optest.golden.store import LIVE, Lookup, Store, tensor_bytes
from optest.model.results import Result, Status
from optest.model.tests import Computed, Test
from optest.ops.reference.blocks import Tiling
from optest.ops.reference.computation import computation_of
from optest.ops.reference.plans import plan_of
from optest.syntax.problems import Problem, Problems

_NEGLIGIBLE_BYTES = 1 << 18
_LARGE_BYTES = 4 << 20


@dataclass(frozen=True)
class Options:
    """How to run. The defaults are those of `optest run`."""

    backends: Sequence[str] = ("numpy",)
    device: str | None = None
    jobs: int | None = None
    """How many tests run at once; by default one for each core, up to 8."""
    stop_at_first_failure: bool = False
    timeout: float | None = None
    """In place of each case's own."""
    golden: Literal["auto", "require", "live"] = "auto"
    store: Store = field(default_factory=Store)
    seed: int | None = None
    """The seed with which the tests were loaded, for reports and rerun commands."""
    tuning: tuple[tuple[str, str], ...] = ()
    build_only: bool = False
    arch: str | None = None
    known: Sequence[str] = ()
    """The files whose rules were added to the tests, for rerun commands."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to run there and not here."""
    dump: Path | None = None
    """Where to save the tensors of red tests."""

    @property
    def workers(self) -> int:
        return self.jobs or default_jobs()

    def requests(self, runner: int = 0) -> list[Request]:
        """Raises InputError for a backend that there is no such thing as."""
        parsed = dict.fromkeys(parse_request(text, self.device) for text in self.backends)
        return [
            replace(
                each, worker=runner, tuning=self.tuning, build_only=self.build_only, arch=self.arch
            )
            for each in parsed
        ]

    def rerun_command(self, test: Test, request: Request, after: Sequence[Test] = ()) -> str:
        flags = {
            "--device": self.device,
            "--arch": self.arch,
            "--seed": self.seed,
            "--timeout": None if self.timeout is None else f"{self.timeout:g}",
            "--golden": None if self.golden == "auto" else self.golden,
            "--golden-dir": self.store.folder,
            "--max-size": self.store.max_size,
        }
        given = [str(word) for flag in flags.items() if flag[1] is not None for word in flag]
        given += [word for file in self.known for word in ("--known", file)]
        given += ["--build-only"] * self.build_only
        given += ["-j", "1"] * bool(after)
        return shlex.join(["optest", *self.rerun_start([*after, test], request), *given])

    def rerun_start(self, tests: Sequence[Test], request: Request) -> list[str]:
        """The command, with the words that pick these tests and this backend."""
        return ["run", *(each.id for each in tests), "-b", str(request)]


@frozen
class Job:
    test: Test
    lookup: Lookup = LIVE
    threads: int = 0
    """For its kernel, where that may have more than a worker's usual share."""


def bare_result(job: Job, backend: str, status: Status, message: str, **details: Any) -> Result:
    test = job.test
    return Result(
        id=test.id,
        file=test.file,
        line=test.line,
        name=test.name,
        op=test.op,
        dtype=test.dtype,
        shape=list(test.shape),
        variant=test.variant,
        tags=list(test.tags),
        backend=backend,
        status=status,
        message=message,
        golden="live" if job.lookup.state == "missing" else job.lookup.state,
        **details,
    )


def plan_jobs(tests: Sequence[Test], options: Options) -> list[Job]:
    """Raises InputError where a golden file is damaged."""
    if options.golden == "live":
        return [Job(test) for test in tests]
    problems = Problems()
    jobs: list[Job] = []
    for _, group in itertools.groupby(tests, key=lambda test: test.file):
        with problems.gathering():
            of_file = list(group)
            jobs += map(Job, of_file, options.store.look_up(of_file))
    problems.raise_any()
    return jobs


def is_large(test: Test) -> bool:
    return tensor_bytes(test) >= _LARGE_BYTES


def memory_needed(test: Test, backends: int) -> int:
    """Bytes for the inputs, two runs' outputs on each backend, and the reference's work."""
    program = test.program
    if tensor_bytes(test) < _NEGLIGIBLE_BYTES:
        return 0
    inputs = sum(
        max(t.size, place(t.shape, t.layout or test.layout).extent) * DTYPES[t.dtype].itemsize
        for t in program.inputs
    )
    outputs = sum(tensor.size * DTYPES[tensor.dtype].itemsize for tensor in program.outputs)
    # An `expr` works on whole tensors.
    whole = any(isinstance(planned.source, Computed) for planned in test.inputs)
    computation = computation_of(program)
    work = Tiling(computation).block_bytes if whole else plan_of(computation).working_bytes()
    return inputs + 2 * backends * outputs + work


def too_large(test: Test, backends: int) -> Problem | None:
    needed, usable = memory_needed(test, backends), host.usable_memory()
    tensors = (*test.program.inputs, *test.program.outputs)
    if needed <= usable and all(size < 1 << 48 for tensor in tensors for size in tensor.shape):
        return None
    amounts = f"{needed / 2**30:,.1f} GiB are needed, and there are {usable / 2**30:,.1f}"
    cause = f"the tensors of {test.local_id} would not fit in memory: {amounts}"
    return Problem(test.file, test.line, cause, "use a smaller shape")
