"""What any part of a backend may tell the engine while it works, beside its answers."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from optest.frozen import frozen

Kind = Literal[
    "note",
    "warning",
    "guard_off",
    "hint",
    "route",
    "choices",
    "choice",
    "contained",
    "pause",
    "resume",
]
"""A hint is shown only with wrong values. `choices` is how many configurations an autotuned kernel
has, and `choice` describes the one that was taken. `contained` says that a stray access was stopped
before it was made."""


@frozen
class Aside:
    kind: Kind
    text: str


@dataclass
class Wishes:
    """What the engine asks of the present test, beyond its program."""

    choice: int = 0
    """Which configuration an autotuned kernel takes, modulo their number."""
    timeout: float = math.inf
    threads: int = 0
    """For the kernel's libraries. 0 is the worker's usual share."""


wishes = Wishes()
listeners: list[Callable[[Aside], None]] = []


def tell(kind: Kind, text: str = "") -> None:
    for listener in listeners:
        listener(Aside(kind, text))


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For compiling in the middle of a launch, which does not count against the timeout."""
    tell("pause")
    try:
        yield
    finally:
        tell("resume")
