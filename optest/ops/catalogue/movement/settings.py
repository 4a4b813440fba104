"""Checks on the attrs of the ops that move elements. Each raises ValueError with the cause."""

from typing import Any

from optest.ops.core import attrs
from optest.ops.core.attrs import Converter

COUNTS = (1, 0, 2, 3, 5, 17, 33, -1, -2)


def list_of(convert: Converter) -> Converter:
    def converted(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, tuple):
            raise ValueError("must be a list of whole numbers")
        return tuple(map(convert, value))

    return converted


def one_of(*words: str) -> Converter:
    def converted(value: Any) -> str:
        if value not in words:
            raise ValueError(f"must be {', '.join(words[:-1])} or {words[-1]}")
        return str(value)

    return converted


def element(value: Any) -> Any:
    """An integer stays one, since a float may not hold it."""
    if not isinstance(value, int | float):
        raise ValueError("must be a number")
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        raise ValueError("must fit in 64 bits, or be written as a float")
    return value


def size_or_open(value: Any) -> int:
    if attrs.integer(value) < -1:
        raise ValueError("must hold no negative size but -1")
    return int(value)


integers = list_of(attrs.integer)
