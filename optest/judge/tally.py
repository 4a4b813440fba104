"""Figures about one output, added up block by block."""

from dataclasses import dataclass

import numpy as np

from optest.judge.comparison import Comparison


@dataclass(frozen=True, slots=True)
class Tally:
    mismatched: int = 0
    max_abs_error: float = 0.0
    max_rel_error: float = 0.0
    used: float = 0.0
    """The largest share of its allowance that an element used; the next two are that element's."""
    worst_error: float = 0.0
    worst_allowed: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        worse = max(self, other, key=lambda tally: (tally.used, tally.worst_allowed))
        return Tally(
            self.mismatched + other.mismatched,
            max(self.max_abs_error, other.max_abs_error),
            max(self.max_rel_error, other.max_rel_error),
            worse.used,
            worse.worst_error,
            worse.worst_allowed,
        )


def tally(comparison: Comparison) -> Tally:
    error, allowed = comparison.error, comparison.allowed
    mismatched = int(np.count_nonzero(comparison.wrong))
    if not (largest := float(error.max(initial=0))):
        return Tally(mismatched, worst_allowed=float(allowed[0]) if allowed.size else 0.0)
    off = np.flatnonzero(error)
    error, allowed = error[off], allowed[off]
    with np.errstate(all="ignore"):
        shares = error / allowed
        relative = error / np.abs(comparison.expected[off].astype(np.float64, copy=False))
    worst = int(shares.argmax())
    most = float(np.where(np.isnan(relative), np.inf, relative).max())
    return Tally(
        mismatched, largest, most, *(float(row[worst]) for row in (shares, error, allowed))
    )
