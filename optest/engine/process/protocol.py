"""The messages between optest and a worker. Not frozen, which would slow each start and test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from optest.backends.asides import Wishes
from optest.backends.contract import Declaration
from optest.engine.process.arena import Slot
from optest.model.programs import Program
from optest.model.results import Finding, Status


@dataclass(eq=False)
class Ready:
    """The worker's first message, unless that is an `InputError`."""

    name: str
    environment: dict[str, Any]


@dataclass(eq=False)
class Prepare:
    """Answered by the kernel's `Declaration`, or by `Stopped`."""

    program: Program
    layout: str
    wishes: Wishes = field(default_factory=Wishes)


@dataclass(eq=False)
class Run:
    """Answered by `Ran` or `Stopped`."""

    inputs: list[Slot]
    outputs: list[Slot]
    run: int
    following: "Run | None" = None
    """The worker may do this too, to save a round trip, if it finds the inputs as they were."""

    @property
    def both(self) -> list["Run"]:
        return [self] if self.following is None else [self, self.following]


@dataclass(eq=False)
class Ran:
    seconds: float
    present: list[bool] | None
    """For each output, whether the kernel gave it. None where there are none to compare."""
    findings: list[Finding] = field(default_factory=list)
    following: "Ran | None" = None
    copies: Sequence[bytearray] = ()
    """The outputs, where the worker has gone on to use their memory for another test."""

    @property
    def both(self) -> list["Ran"]:
        return [self] if self.following is None else [self, self.following]


@dataclass(eq=False)
class Turn:
    """A test in a series. Answered as `prepare` is, and if it `suits`, then as `run` is."""

    prepare: Prepare
    run: Run
    images: list[bytearray]
    """What each input's slot is to hold."""
    kept: list[str]
    """The assumptions that these inputs are known to keep to."""

    def suits(self, declaration: Declaration) -> bool:
        return all(name in self.kept for name in declaration.assumes)


@dataclass(eq=False)
class Series:
    """Answered in the journal, but for the very last answer."""

    turns: list[Turn]
    until: float
    """By `time.monotonic`. Only the first turn may start later."""


@dataclass(eq=False)
class Onward:
    """A turn's last answer, where the worker goes on to the next."""

    answer: "Ran | Stopped"


@dataclass(eq=False)
class ListTunables:
    """Answered by the result of `Backend.tunable`, or by `Stopped`."""

    program: Program
    layout: str


@dataclass(eq=False)
class TakeInventory:
    """Answered by the result of `Backend.inventory`, or by `Stopped`."""

    wanted: tuple[str, ...]


@dataclass(eq=False)
class TimeLaunches:
    """Times the kernel of the last `Run`. Answered by `Timed` or `Stopped`."""

    launches: int


@dataclass(eq=False)
class Timed:
    seconds: float
    clock: str


@dataclass(eq=False)
class Stopped:
    status: Status
    message: str
    refused: bool = False
    """The kernel itself declined the input, which is what `expect: {error: true}` asks for."""
    spoilt: bool = False
    excusable: bool = True
    """False where the kernel's code was never reached."""
    blocked: str | None = None
    """For a skip that the user did not ask for: the op whose kernel it leaves untested."""


@dataclass(eq=False)
class Read:
    """Sent unasked, like an `Aside`: files, each with a digest where it is code."""

    files: dict[str, str]
