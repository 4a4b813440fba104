"""Verdicts as plain data. Every report is drawn from these alone."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from optest.model.tests import Number

Status = Literal["pass", "fail", "error", "crash", "timeout", "skip", "xfail", "xpass"]
STATUSES: tuple[Status, ...] = get_args(Status)
RED: frozenset[Status] = frozenset({"fail", "error", "crash", "timeout", "xpass"})
BUILT = "built, but not run"
"""Why a test is skipped under `--build-only`."""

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
]


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    tensor: str
    message: str


@dataclass(frozen=True)
class Element:
    """One wrong element, with the inputs that stand at its place."""

    index: list[int]
    actual: Number
    expected: Number
    allowed: float
    inputs: dict[str, Number]


@dataclass(frozen=True)
class AxisCounts:
    """Wrong elements along one axis, in bins of `width` indices."""

    width: int
    counts: list[int]


@dataclass(frozen=True)
class Evidence:
    worst: list[Element]
    axes: list[AxisCounts]
    error_map: list[list[float]]
    """The share of wrong elements in each cell, with the last axis across and the rest down."""
    histogram: dict[str, int]
    """Elements by their error over what was allowed; each key is its bin's upper edge."""


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Shard:
    index: int
    count: int
    suite: str
    """A digest of all the tests that were split."""
    suite_size: int
    places: list[int] = field(default_factory=list)
    """Where in the suite each test that has results stands."""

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
    def skipped_too_many(self) -> bool:
        return self.max_skips is not None and self.summary.get("skip", 0) > self.max_skips

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if any(result.status in RED for result in self.results):
            return 1
        return 5 if self.idle_backends else int(self.skipped_too_many)
