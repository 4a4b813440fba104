"""What any part of a backend may tell the engine while it works, beside its answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

Kind = Literal["note", "warning", "guard_off", "pause", "resume"]


@dataclass(frozen=True)
class Aside:
    kind: Kind
    text: str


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
