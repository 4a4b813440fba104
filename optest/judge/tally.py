"""Figures about one output, added up block by block."""

import numpy as np

from optest.frozen import frozen
from optest.judge.comparison import Comparison
from optest.judge.drift import Drift


@frozen
class Tally:
    mismatched: int = 0
    max_abs_error: float = 0.0
    max_rel_error: float = 0.0
    used: float = 0.0
    """The largest share of its allowance that an element used; the next two are that element's."""
    worst_error: float = 0.0
    worst_allowed: float = 0.0
    strong: bool = False
    """All zeros would not pass."""
    nonzero: bool = False
    """The right answer is not all zeros. Kept only until the output is known to be strong."""
    drift: Drift | None = None

    def __add__(self, other: "Tally") -> "Tally":
        worse = max(self, other, key=lambda tally: (tally.used, tally.worst_allowed))
        return Tally(
            self.mismatched + other.mismatched,
            max(self.max_abs_error, other.max_abs_error),
            max(self.max_rel_error, other.max_rel_error),
            worse.used,
            worse.worst_error,
            worse.worst_allowed,
            self.strong or other.strong,
            self.nonzero or other.nonzero,
            self.drift + other.drift if self.drift and other.drift else self.drift or other.drift,
        )


def tally(comparison: Comparison, *, strong: bool = False, nonzero: bool = False) -> Tally:
    error, allowed = comparison.error, comparison.allowed
    mismatched = int(np.count_nonzero(comparison.wrong))
    if not error.size or not (largest := float(error.max())):
        return Tally(mismatched, strong=strong, nonzero=nonzero)
    with np.errstate(all="ignore"):
        # NaN comes from 0/0, which counts as none, and from a wrong NaN, which counts as the most.
        shares = np.fmax(error / allowed, 0)
        relative = error / np.abs(comparison.expected.astype(np.float64, copy=False))
    most = largest if largest == np.inf else float(np.fmax.reduce(relative, initial=0))
    worst = int(shares.argmax())
    used, worst_error, worst_allowed = (float(row[worst]) for row in (shares, error, allowed))
    return Tally(mismatched, largest, most, used, worst_error, worst_allowed, strong, nonzero)
