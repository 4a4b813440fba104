"""Verdicts as plain data. Every report is drawn from these alone."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from optest.frozen import frozen
from optest.model.tests import Number
from optest.model.traits import Traits

Status = Literal["pass", "fail", "error", "crash", "timeout", "skip", "xfail", "xpass"]
STATUSES: tuple[Status, ...] = get_args(Status)
RED: frozenset[Status] = frozenset({"fail", "error", "crash", "timeout", "xpass"})
BUILT = "built, but not run"
"""Why a test is skipped under `--build-only`."""
NOTHING_TO_BUILD = "nothing to build"
"""How the reason ends there for a kernel that is not compiled."""
UNREPORTED = {"reported": False}
"""Marks a field that stays inside the run."""

FindingKind = Literal[
    "mismatch",
    "drift",
    "shape",
    "dtype",
    "distribution",
    "unwritten",
    "out_of_bounds",
    "input_changed",
    "nondeterministic",
    "race",
]


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    tensor: str
    message: str


@frozen
class Element:
    """One wrong element, with the inputs that stand at its place."""

    index: list[int]
    actual: Number
    expected: Number
    allowed: float
    inputs: dict[str, Number]


@frozen
class AxisCounts:
    """Wrong elements along one axis, in bins of `width` indices."""

    width: int
    counts: list[int]


@frozen
class Evidence:
    worst: list[Element]
    axes: list[AxisCounts]
    error_map: list[list[float]]
    """The share of wrong elements in each cell, with the last axis across and the rest down."""
    histogram: dict[str, int]
    """Elements by their error over what was allowed; each key is its bin's upper edge."""


@frozen
class OutputResult:
    name: str
    shape: list[int]
    dtype: str
    size: int
    tolerance: str
    mismatched: int
    max_abs_error: float
    max_rel_error: float
    worst_error: float
    """The error of the element that used most of its allowance."""
    worst_allowed: float
    evidence: Evidence | None = None
    diagnosis: str | None = None
    """What the errors look like, where that is clear."""

    @property
    def used(self) -> float:
        """The worst error as a share of what was allowed."""
        if self.worst_allowed > 0:
            return self.worst_error / self.worst_allowed
        return float("inf") if self.worst_error else 0.0


@frozen
class KernelId:
    """One of the user's kernels, in one dtype."""

    op: str
    dtype: str
    """Empty for an entry that declares none."""
    entry: int = 0
    """Counted from 1 in a backend file, as its line is."""
    line: int = 0


@dataclass(frozen=True)
class Result:
    id: str
    file: str
    line: int
    name: str
    op: str
    dtype: str
    shape: list[int]
    variant: str
    tags: list[str]
    backend: str
    status: Status
    message: str = ""
    golden: str = "live"
    convention: str | None = None
    precision: str = "working"
    backend_tolerance: str | None = None
    """The tolerance that the backend declared in place of `auto`."""
    notes: list[str] = field(default_factory=list)
    """What the backend wants every report to say, such as "emulated"."""
    seconds: float = 0.0
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outputs: list[OutputResult] = field(default_factory=list)
    log: str = ""
    """What the kernel printed, kept only where the test went wrong."""
    rerun: str = ""
    dump: str = ""
    """The case file that `--dump` saved, with the tensors beside it."""
    kernels: list[KernelId] = field(default_factory=list)
    """Those of the user's that the test reached."""
    blocked: str | None = None
    """For a skip: the op whose kernel `when` or a limit of optest's kept from this test."""
    assumes: list[str] = field(default_factory=list)
    guards_off: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    """The tests that must run before it in one process, for it to be red."""
    excusable: bool = True
    """False where the kernel was never run, so that no `xfail` rule applies."""
    traits: Traits | None = None
    """None where the kernel was not given its inputs."""
    files: dict[str, str] = field(default_factory=dict, metadata=UNREPORTED)
    """What its worker has read since the test before, with a digest for each file of code."""
    route: str | None = None
    """How a GPU kernel ran without a GPU: ptx, source or interpret."""

    @property
    def was_only_built(self) -> bool:
        return self.status == "skip" and self.message.endswith((BUILT, NOTHING_TO_BUILD))


@frozen
class Shard:
    index: int
    count: int
    suite: str
    """A digest of all the tests that were split."""
    suite_size: int
    places: list[int] = field(default_factory=list)
    """Where in the suite each test that has results stands."""
    problems: list[str] = field(default_factory=list)
    """The ops in KernelBench's form, of which enough tests must run in the whole."""

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


@dataclass(frozen=True)
class Report:
    results: list[Result]
    backends: list[str]
    environment: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    interrupted: bool = False
    not_run: int = 0
    """Tests left over after an interrupt or a stop at the first failure."""
    warnings: list[str] = field(default_factory=list)
    """About the run as a whole."""
    max_skips: int | None = None
    shard: Shard | None = None
    entries: dict[str, list[KernelId]] = field(default_factory=dict)
    """What each backend file offers."""
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each of the user's backends, a digest of each file of its code."""
    unexamined: list[str] = field(default_factory=list)
    """Why `check` has no test for a kernel."""
    files_read: list[str] = field(default_factory=list, metadata=UNREPORTED)

    @property
    def summary(self) -> dict[Status, int]:
        counts = Counter(result.status for result in self.results)
        return {status: counts[status] for status in STATUSES if counts[status]}

    @property
    def idle_backends(self) -> list[str]:
        """Backends on which nothing ran."""
        if self.shard and self.shard.suite_size and not (self.results or self.not_run):
            return []  # there are more shards than tests
        busy = {result.backend for result in self.results if result.status != "skip"}
        return [backend for backend in self.backends if backend not in busy]

    @property
    def untested(self) -> dict[tuple[str, str], list[Result]]:
        """By backend and op, the skips that kept all tests from a kernel of the user's."""
        if self.shard or self.not_run:  # the other tests may reach it
            return {}
        if not any(result.blocked for result in self.results):
            return {}
        ran = {(r.backend, k.op) for r in self.results if r.status != "skip" for k in r.kernels}
        ran |= {(r.backend, r.op) for r in self.results if r.status != "skip"}
        found: dict[tuple[str, str], list[Result]] = {}
        for result in self.results:
            if result.blocked and (result.backend, result.blocked) not in ran:
                found.setdefault((result.backend, result.blocked), []).append(result)
        return found

    @property
    def skipped_too_many(self) -> bool:
        return self.max_skips is not None and self.summary.get("skip", 0) > self.max_skips

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if any(result.status in RED for result in self.results):
            return 1
        if self.idle_backends:
            return 5
        if self.skipped_too_many:
            return 1
        only_built = any(result.was_only_built for result in self.results)
        return 5 if self.untested or self.unexamined or only_built else 0
