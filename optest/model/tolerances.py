"""How close an output must be to its expected value."""

from dataclasses import dataclass
from typing import Literal

PRECISIONS = ("working", "storage", "tf32")


@dataclass(frozen=True)
class Tolerance:
    kind: Literal["auto", "close", "exact", "ulp"] = "auto"
    rtol: float = 1e-5
    atol: float = 1e-8
    ulp: float = 0
    equal_nan: bool = True

    def __str__(self) -> str:
        if self.kind == "close":
            return f"rtol={self.rtol:g} atol={self.atol:g}" + " equal_nan" * self.equal_nan
        return f"{self.ulp:g} ulp" if self.kind == "ulp" else self.kind


AUTO = Tolerance()


@dataclass(frozen=True)
class ToleranceEntry:
    tolerance: Tolerance
    dtype: str | None = None
    output: str | None = None
    line: int = 0


@dataclass(frozen=True)
class Tolerances:
    """Tolerances by the test's dtype and the output's name. What no entry covers is `auto`."""

    entries: tuple[ToleranceEntry, ...] = ()

    def select(self, dtype: str, output: str) -> Tolerance:
        fitting = [
            entry
            for entry in self.entries
            if entry.dtype in (None, dtype) and entry.output in (None, output)
        ]
        if not fitting:
            return AUTO
        return max(fitting, key=lambda e: (e.output is not None, e.dtype is not None)).tolerance
