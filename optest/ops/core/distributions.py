"""How an op that draws random numbers describes a kernel's output to the judge."""

from collections.abc import Mapping
from typing import Any

from optest.data.dtypes import Array
from optest.frozen import frozen


@frozen
class Rank:
    """Where each element stands in its own distribution, given the elements before it."""

    below: Array
    """The probability of a value that comes earlier in some order."""
    own: Any = 0.0
    """And of this very value, where the distribution is not continuous."""


@frozen
class Standing:
    impossible: Mapping[str, Array]
    """The elements that no sound kernel gives, by what is wrong with them: "outside [0, 1]"."""
    ranks: Mapping[str, Rank]
    """By the name of the order, such as "by value". May be empty where some are impossible."""
    slack: float = 0.0
    """How far a sound kernel's roundings can move the probability of being below any value."""
    likeliest: float = 1.0
    """No value has a higher probability than this."""
