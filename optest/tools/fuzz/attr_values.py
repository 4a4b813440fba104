"""Plausible values for attrs. Each is put to the op's own check, which drops those it refuses."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from optest.data.dtypes import DTYPES, DType
from optest.ops.core.attrs import FROM_CASE_SEED, NO_DEFAULT, Attr, with_defaults
from optest.ops.core.record import Op

_WINDOWS = (1, 2, 3, (1, 2), (2, 1), (3, 2), (2, 3))
_BY_NAME: dict[str, Sequence[Any]] = {
    "alpha": (0.5, 1, 0.2, 0.01, 2, 0),
    "approximate": ("none", "tanh"),
    "correction": (0, 1, 2),
    "dilation": _WINDOWS,
    "eps": (1e-5, 1e-6, 1e-3, 0.1),
    "groups": (1, 2, 3, 4),
    "ignore_index": (-100, -1, 0, 1),
    "k": (1, 0, 2, 3, 5, 17, 33, -1, -2),
    "kernel": (*_WINDOWS, 5),
    "max": (None, 1, 6, 0, 0.5, -1),
    "min": (None, 0, 1, -1, -0.5, -3),
    "p": (0.5, 0.1, 0.25, 0.9, 0, 1),
    "padding": (0, 1, 2, (0, 1), (1, 0), (2, 1)),
    "reduction": ("mean", "sum", "none"),
    "scale": (1, 0.5, 0.1, 0.037, 2),
    "seed": (1, 7, 123_456_789),
    "stride": _WINDOWS,
    "to": tuple(DTYPES),
    "value": (0, 1, -2, 0.5),
    "zero_point": (0, 1, 3, -3, 100),
}
"""The simplest first."""
_FOR_ANY = (False, True, 1, 2, 3, 0.5, -1)
_ELEMENTS = ("min", "max", "value")
"""These stand for an element of the tensor, so its dtype must hold them."""


def listed_values(attr: Attr, dtype: DType) -> list[Any]:
    """For attrs whose range does not depend on the number of axes."""
    values = _accepted(attr, _BY_NAME.get(attr.name, _FOR_ANY))
    return [v for v in values if attr.name not in _ELEMENTS or v is None or dtype.holds(v)]


def _accepted(attr: Attr, values: Sequence[Any]) -> list[Any]:
    accepted = []
    for value in values:
        with suppress(ValueError):
            accepted.append(attr.convert(value))
    return list(dict.fromkeys(accepted))


def _options(attr: Attr, dtype: DType, rank: int, random: Random) -> list[Any]:
    order = random.sample(range(rank), rank)
    if attr.name == "axis":
        several = tuple(axis - rank * random.randrange(2) for axis in order[:2])
        return _accepted(attr, [*range(-rank, rank), None, several])
    if attr.name == "axes":
        return _accepted(attr, [tuple(order)])
    if attr.name == "pads":
        count = 2 * random.randint(1, max(rank, 1))
        return _accepted(attr, [tuple(random.choices((0, 0, 1, 2, 3, 5, -1), k=count))])
    return listed_values(attr, dtype)


def draw_attrs(op: Op, dtype: DType, rank: int, random: Random) -> dict[str, Any] | None:
    """None where an attr that has no default has no value for this many axes."""
    drawn = {}
    for attr in op.attrs:
        options = _options(attr, dtype, rank, random)
        required = attr.default is NO_DEFAULT or attr.default is FROM_CASE_SEED
        if required and not options:
            return None
        if required or (options and random.random() < 0.6):
            drawn[attr.name] = random.choice(options)
    return with_defaults(op.attrs, drawn)
