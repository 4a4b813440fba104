"""The gate: compares a benchmark with the JSON of an earlier one."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optest.syntax.problems import InputError, Problem
from optest.tools.bench.records import VERSION, Benchmark, Measurement

Key = tuple[str, str, frozenset[tuple[str, str]]]


def _key(test: str, backend: str, tuning: dict[str, str]) -> Key:
    return test, backend, frozenset(tuning.items())


@dataclass(frozen=True)
class Baseline:
    path: Path
    times: dict[Key, tuple[float, float]]
    """The median and the upper quartile."""
    devices: dict[str, Any]

    def apply(self, benchmark: Benchmark, allowed: float) -> list[str]:
        """Marks the entries, and returns warnings. Raises InputError if none can be compared."""
        unmatched = 0
        for entry in benchmark.entries:
            saved = self.times.get(_key(entry.result.id, entry.result.backend, entry.tuning))
            if saved is not None:
                entry.baseline, entry.regression = saved[0], _regression(entry, *saved, allowed)
            unmatched += saved is None and entry.timing is not None
        if unmatched and all(entry.baseline is None for entry in benchmark.entries):
            cause = "it holds none of these tests on these backends, so nothing was compared"
            raise InputError(Problem(str(self.path), 0, cause, "save a new one with --json"))
        warnings = [f"{self.path} lacks {unmatched:,} of these timings"] if unmatched else []
        for name, device in _devices(benchmark.environment).items():
            if (before := self.devices.get(name, device)) != device:
                warnings.append(f"{name} ran on {before} for {self.path}, and now on {device}")
        return warnings


def _regression(
    entry: Measurement, median: float, upper_quartile: float, allowed: float
) -> str | None:
    timing = entry.timing
    if timing is None:
        return "timed in the baseline, but not now"
    # Where the middle halves of the two overlap, the difference may be noise.
    if timing.median > median * (1 + allowed) and timing.lower_quartile > upper_quartile:
        return f"{timing.median / median - 1:,.0%} slower than the baseline"
    return None


def _devices(environment: dict[str, Any]) -> dict[str, Any]:
    return {name: each.get("device") for name, each in environment["backends"].items()}


def _seconds(value: Any) -> float:
    if not 0 < value < math.inf:
        raise ValueError(value)
    return float(value)


def read_baseline(path: Path) -> Baseline:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] != VERSION:
            raise ValueError(document["version"])
        times = {
            _key(entry["id"], entry["backend"], entry["tuning"]): (
                _seconds(entry["timing"]["median"]),
                _seconds(entry["timing"]["upper_quartile"]),
            )
            for entry in document["benchmarks"]
            if entry["timing"]
        }
        return Baseline(path, times, _devices(document["environment"]))
    except OSError as error:
        problem = Problem(str(path), 0, f"cannot be read: {error.strerror}")
    except json.JSONDecodeError as error:
        problem = Problem(str(path), error.lineno, f"not JSON: {error.msg}")
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        problem = Problem(str(path), 0, "not a baseline", "save one with `optest bench --json`")
    raise InputError(problem)
