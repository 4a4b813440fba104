"""Reads cases for their ids and their faults alone, with no work on large tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

MOST_FILLED = 1 << 16
"""A sketch gives values to no tensor with more elements."""


class NotRun(Exception):
    """A step's operands are too large for a sketch to make."""


@dataclass
class Sketch:
    guessed: set[tuple[str, int]] = field(default_factory=set)
    """The file and line of each case in which some shape stands for one that only a run gives."""


_current: ContextVar[Sketch | None] = ContextVar("sketch", default=None)
current_sketch = _current.get


@contextmanager
def sketching() -> Iterator[Sketch]:
    """No test may be run in this process afterwards: modules are cached with unfilled weights."""
    token = _current.set(sketch := Sketch())
    try:
        yield sketch
    finally:
        _current.reset(token)
