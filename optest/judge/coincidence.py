"""What a diagnosis works from, and how unlikely a pattern must be before it is named."""

import math
from dataclasses import dataclass

from optest.data.dtypes import Array

RARE = math.log(1e-5)
"""Chances are kept as logarithms. A pattern is named only where luck's chance is below this."""


@dataclass(frozen=True)
class Sample:
    """Some of an output's wrong elements, spread over all of them. Flat arrays of one length."""

    places: Array
    """Counted in C order."""
    actual: Array
    expected: Array
    allowed: Array

    def where(self, chosen: Array | slice) -> "Sample":
        columns = self.places, self.actual, self.expected, self.allowed
        return Sample(*(column[chosen] for column in columns))


@dataclass(frozen=True)
class Clue:
    chance: float
    text: str


def chance_inside(wrong: int, part: int, whole: int) -> float:
    """That this many wrong elements, placed at random, all fall in one given part of the whole."""
    inside = math.lgamma(part + 1) - math.lgamma(part - wrong + 1)
    return inside - math.lgamma(whole + 1) + math.lgamma(whole - wrong + 1)
