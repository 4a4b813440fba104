"""What a backend must offer. All of it runs in a worker process.

Opening a backend that cannot run here raises `InputError`, with what to install.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optest.data.dtypes import Array
from optest.frozen import frozen
from optest.model.programs import Program, Step
from optest.model.results import NOTHING_TO_BUILD, Finding, KernelId
from optest.model.tolerances import Tolerances


class Skip(Exception):
    """The backend cannot run this test. The message is the reason."""

    op: str | None = None
    """The step that it concerns, in a program of several."""


class RuledOut(Skip):
    """There is no kernel for the test, or its author has declined the test on purpose."""


def not_asked_for(features: Sequence[str]) -> RuledOut:
    return RuledOut(f"the kernel does not take {' or '.join(features)}")


def refuse_novelties(step: Step) -> None:
    if step.features:
        raise not_asked_for(step.features)
    if any(tensor.layout for tensor in step.inputs.values()):
        raise RuledOut("it takes one layout for all inputs")


class KernelError(Exception):
    """The kernel cannot be built or called. Shown without a traceback, and never a refusal."""


class CannotRun(KernelError):
    """The kernel's code was never reached, so the error says nothing about it."""


class RunAgain(Exception):
    """A guard or a route got in the kernel's way, and is not used from now on."""


class Refusal(Exception):
    """The kernel declined its input, as by a status code. Shown without a traceback."""


class Crash(Exception):
    """The kernel ran in a process of its own, which a signal ended."""


class WrongOutput(Exception):
    """What the kernel did leaves no outputs to compare."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


@dataclass(frozen=True)
class Request:
    """A backend as the user asked for it."""

    target: str
    """A built-in name or a file."""
    mode: str | None = None
    device: str | None = None
    scratch: str = ""
    """A folder that the backend may create. It is removed when the worker ends, however it ends."""
    worker: int = 0
    """Which of the backend's workers this is, so that they can spread over the GPUs."""
    tuning: tuple[tuple[str, str], ...] = ()
    """A value for each name under `tune`, in place of its first."""
    build_only: bool = False
    """Kernels will be built but never run, so no device is needed."""
    arch: str | None = None

    def __str__(self) -> str:
        return self.target if self.mode is None else f"{self.target}:{self.mode}"


@dataclass(frozen=True)
class Declaration:
    """What a kernel says of itself. Reports show all of it."""

    precision: str = "working"
    tolerances: Tolerances = field(default_factory=Tolerances)
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    """What may explain wrong values. Shown only with those."""
    assumes: tuple[str, ...] = ()
    """Tests whose inputs break these are skipped."""
    kernels: tuple[KernelId, ...] = ()


@frozen
class Inventory:
    """The kernels that a backend has, for `optest check`."""

    ops: Mapping[str, int] | None = None
    """With the line of each. None where it may have any."""
    assumes: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()


class Kernel(ABC):
    """A program that is ready to run: `bind`, then `launch` once or more, then `collect`."""

    declaration = Declaration()
    clock = "host"
    """What `timed` reads: "host", or "device" for a GPU's events."""

    @abstractmethod
    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        """Take host arrays for the program's inputs, in the test's layout, and for its outputs.

        The outputs are contiguous and hold the poison of `run`, which is 0 or 1.
        """

    @abstractmethod
    def launch(self) -> None:
        """Run, and return when the device has finished."""

    @abstractmethod
    def collect(self) -> Sequence[Array | None]:
        """The outputs on the host: the bound arrays, or others. None for an optional one left out.

        A kernel that worked on copies of its inputs writes any change to them back, to be found.
        """

    def findings(self) -> list[Finding]:
        """What the kernel's own guards saw in this run. Asked after `collect`."""
        return []

    def timed(self, count: int) -> float:
        """Seconds for this many launches. Asked after one `launch`."""
        started = time.perf_counter()
        for _ in range(count):
            self.launch()
        return time.perf_counter() - started


class Backend(ABC):
    name: str | None = None
    """For reports, where it is not what followed `-b`."""
    is_users = False
    """Its kernels are the user's own, so one that no test reaches is an untested one."""

    @abstractmethod
    def environment(self) -> dict[str, Any]:
        """Versions and the device, for reports."""

    def admit(self, program: Program) -> None:
        """Raises Skip for what `prepare` may never have been written for. Asked before it."""
        if not program.is_chain:
            raise RuledOut("it takes no graph")
        for step in program.forward + program.backward:
            refuse_novelties(step)

    @abstractmethod
    def prepare(self, program: Program, layout: str) -> Kernel:
        """Raises Skip or KernelError."""

    def build_only(self, program: Program, layout: str) -> None:
        """In place of `prepare`, under `Request.build_only`. Raises Skip or KernelError."""
        raise Skip(f"there is {NOTHING_TO_BUILD}")

    def tunable(self, program: Program, layout: str) -> dict[str, tuple[str, ...]]:
        """The values that `bench` may try for each name."""
        return {}

    def inventory(self, wanted: Sequence[str]) -> Inventory:
        """`wanted` may name the user's own ops, which the catalogue lacks."""
        return Inventory()

    def is_spoilt(self) -> bool:
        """Asked after a kernel raised: whether the next test needs a new process."""
        return False
