"""What a benchmark found, as plain data and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from optest.model.results import RED, Result

VERSION = 1


@dataclass(frozen=True)
class Timing:
    """Times are seconds for one launch."""

    median: float
    lower_quartile: float
    upper_quartile: float
    fastest: float
    samples: int
    launches_per_sample: int
    clock: str
    bytes: int
    flops: int | None

    @property
    def spread(self) -> float:
        return (self.upper_quartile - self.lower_quartile) / self.median

    @property
    def bytes_per_second(self) -> float:
        return self.bytes / self.median

    @property
    def flops_per_second(self) -> float | None:
        return None if self.flops is None else self.flops / self.median


@dataclass
class Measurement:
    """One test on one backend, with one combination of `tune`."""

    result: Result
    tuning: dict[str, str] = field(default_factory=dict)
    timing: Timing | None = None
    dropped: str | None = None
    """Why this combination is out of the ranking."""
    rank: int | None = None
    baseline: float | None = None
    """The saved median."""
    regression: str | None = None


@dataclass(frozen=True)
class Benchmark:
    entries: list[Measurement]
    backends: list[str]
    environment: dict[str, Any]

    @property
    def failures(self) -> list[Measurement]:
        """Red results, less those of a combination that another can stand in for."""
        timed = {(e.result.id, e.result.backend) for e in self.entries if e.timing}
        return [
            entry
            for entry in self.entries
            if entry.result.status in RED and (entry.result.id, entry.result.backend) not in timed
        ]

    @property
    def idle_backends(self) -> list[str]:
        busy = {entry.result.backend for entry in self.entries if entry.timing}
        return [backend for backend in self.backends if backend not in busy]

    @property
    def exit_code(self) -> int:
        if self.failures or any(entry.regression for entry in self.entries):
            return 1
        return 5 if self.idle_backends else 0


def render_json(benchmark: Benchmark) -> bytes:
    document = {
        "version": VERSION,
        "environment": benchmark.environment,
        "benchmarks": [_plain(entry) for entry in benchmark.entries],
    }
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def _plain(entry: Measurement) -> dict[str, Any]:
    of_result = ("id", "name", "op", "dtype", "shape", "backend", "status", "message", "notes")
    of_entry = ("tuning", "rank", "dropped", "baseline", "regression")
    rates = ("spread", "bytes_per_second", "flops_per_second")
    timing = entry.timing
    return {
        **{name: getattr(entry.result, name) for name in of_result},
        **{name: getattr(entry, name) for name in of_entry},
        "timing": timing and asdict(timing) | {name: getattr(timing, name) for name in rates},
    }
