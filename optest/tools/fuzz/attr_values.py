"""Plausible values for attrs. Each is put to the op's own check, which drops those it refuses."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from optest.data.dtypes import DType
from optest.ops.core.attrs import FROM_CASE_SEED, NO_DEFAULT, Attr, with_defaults
from optest.ops.core.record import Op


def listed_values(attr: Attr, dtype: DType) -> list[Any]:
    """For attrs whose range does not depend on the number of axes."""
    values = _accepted(attr, attr.examples)
    return [v for v in values if attr.role != "element" or v is None or dtype.holds(v)]


def _accepted(attr: Attr, values: Sequence[Any]) -> list[Any]:
    accepted = []
    for value in values:
        with suppress(ValueError):
            accepted.append(attr.convert(value))
    return list(dict.fromkeys(accepted))


def _options(attr: Attr, dtype: DType, rank: int, random: Random) -> list[Any]:
    order = random.sample(range(rank), rank)
    if attr.role == "axis":
        several = tuple(axis - rank * random.randrange(2) for axis in order[:2])
        return _accepted(attr, [*range(-rank, rank), None, several])
    if attr.role == "permutation":
        return _accepted(attr, [tuple(order)])
    if attr.role == "margins":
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
