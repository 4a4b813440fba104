"""How close an output must be to its expected value."""

from collections.abc import Iterable
from typing import Literal

from optest.frozen import frozen

ASSUMPTIONS = ("finite", "nonempty", "moderate")
"""What a kernel may take for granted of its inputs."""
PRECISIONS = ("working", "storage", "tf32", "tf32x3", "fp8_accumulate", "fast_math")


def join_precisions(precisions: Iterable[str]) -> str:
    """One spelling for any set of them, such as `storage+fast_math`. Each may be joined itself."""
    names = {name for precision in precisions for name in precision.split("+")}
    return "+".join(name for name in PRECISIONS[1:] if name in names) or "working"


@frozen
class Tolerance:
    kind: Literal["auto", "close", "exact", "ulp"] = "auto"
    rtol: float = 1e-5
    atol: float = 1e-8
    ulp: float = 0
    equal_nan: bool = True
    adds_to_auto: bool = False
    """Under `auto`, `rtol` and `atol` count only with this: they are then a declared error."""

    def __str__(self) -> str:
        if self.adds_to_auto:
            declared = (f"{k}={v:g}" for k, v in (("rtol", self.rtol), ("atol", self.atol)) if v)
            return "auto + " + " ".join(declared)
        if self.kind == "close":
            return f"rtol={self.rtol:g} atol={self.atol:g}" + " equal_nan" * self.equal_nan
        return f"{self.ulp:g} ulp" if self.kind == "ulp" else self.kind


AUTO = Tolerance()


def auto_plus(rtol: float = 0.0, atol: float = 0.0) -> Tolerance:
    return Tolerance("auto", rtol, atol, adds_to_auto=True) if rtol or atol else AUTO


@frozen
class ToleranceEntry:
    tolerance: Tolerance
    dtype: str | None = None
    output: str | None = None
    line: int = 0


@frozen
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
