"""An op's attrs, and the checks on their values. A converter raises ValueError with the cause."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from optest.data.dtypes import DTYPES, DType
from optest.frozen import frozen

Converter = Callable[[Any], Any]
NO_DEFAULT = object()
FROM_CASE_SEED = object()
"""A default that optest derives from the case's seed."""
_BY_ROLE: dict[str, Sequence[Any]] = {
    "axis": (-1, 0, 1, -2, None, (0, -1)),
    "permutation": ((1, 0), (0,), (0, 2, 1), (2, 0, 1), (0, 2, 1, 3), (3, 1, 0, 2)),
    "margins": ((1, 2), (0, 3), (2, 0, 1, 3), (0, 0, 1, 1), (-1, 2), (5, 1, 0, 2, 1, 0)),
}


@frozen
class SameAs:
    """A default that is another attr's value."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Attr:
    name: str
    convert: Converter
    default: Any = NO_DEFAULT
    spellings: Mapping[str, Converter] = field(default_factory=dict)
    """Other keys that set this attr, each with its own converter."""
    examples: Sequence[Any] = (False, True, 1, 2, 3, 0.5, -1)
    """Values worth trying, the simplest first. Those that `convert` refuses are dropped."""
    role: Literal["setting", "element", "axis", "permutation", "margins"] = "setting"
    """An `element` must fit the dtype, and the last three depend on the number of axes."""
    typical: Any = None
    """For most tests of an exam, where the default or the simplest value would show little."""

    @property
    def is_required(self) -> bool:
        return self.default is NO_DEFAULT

    def default_in(self, attrs: Mapping[str, Any]) -> Any:
        return attrs[self.default.name] if isinstance(self.default, SameAs) else self.default

    def worth_trying(self, dtype: DType) -> list[Any]:
        """Its examples. Those that depend on the number of axes are for the geometry to refuse."""
        examples = () if self.convert is anything else _BY_ROLE.get(self.role, self.examples)
        return self.accepted(examples, dtype)

    def accepts(self, value: Any) -> bool:
        try:
            self.convert(value)
        except (ValueError, TypeError):
            return False
        return True

    def accepted(self, values: Sequence[Any], dtype: DType) -> list[Any]:
        found = map(self.convert, filter(self.accepts, values))
        held = (v for v in found if self.role != "element" or v is None or dtype.holds(v))
        return list(dict.fromkeys(held))

    def __str__(self) -> str:
        if self.default is NO_DEFAULT or self.default is FROM_CASE_SEED:
            return self.name
        return f"{self.name}={attr_text(self.default)}"


def with_defaults(attrs: Sequence[Attr], given: Mapping[str, Any]) -> dict[str, Any]:
    values = {attr.name: given.get(attr.name, attr.default) for attr in attrs}
    return {name: values[v.name] if isinstance(v, SameAs) else v for name, v in values.items()}


def as_float32(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """As a kernel that takes C floats gets them."""
    held = DTYPES["float32"]
    return {
        name: float(held.numpy.type(v)) if isinstance(v, float) and held.holds(v) else v
        for name, v in attrs.items()
    }


def attr_text(value: Any) -> str:
    """As a case file would write it."""
    if isinstance(value, tuple):
        return f"[{','.join(map(attr_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def anything(value: Any) -> Any:
    return value


def as_given(value: Any) -> Any:
    """Unlike `anything`, for an attr whose `examples` are meant."""
    return value


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def real(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1.7e308:
        raise ValueError("must be a finite number")
    if math.isnan(value):
        raise ValueError("must not be NaN")
    return float(value)


def not_negative(value: Any) -> float:
    if real(value) < 0:
        raise ValueError("must not be negative")
    return float(value)


def positive(value: Any) -> float:
    if real(value) <= 0:
        raise ValueError("must be more than 0")
    return float(value)


def integer(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 != 0:
        raise ValueError("must be a whole number")
    return int(value)


def count(value: Any) -> int:
    if integer(value) < 0:
        raise ValueError("must not be negative")
    return int(value)


def or_null(convert: Converter) -> Converter:
    return lambda value: None if value is None else convert(value)


def positive_count(value: Any) -> int:
    if integer(value) < 1:
        raise ValueError("must be at least 1")
    return int(value)


def probability(value: Any) -> float:
    if not 0 <= real(value) <= 1:
        raise ValueError("must be between 0 and 1")
    return float(value)


def axes(value: Any) -> int | tuple[int, ...] | None:
    """An axis, a list of them, or null for all."""
    if value is None:
        return None
    if value == ():
        raise ValueError("must name an axis, or be null for all: libraries disagree on []")
    return tuple(map(integer, value)) if isinstance(value, tuple) else integer(value)


def axis_attr(default: int) -> Attr:
    return Attr("axis", integer, default, {"dim": integer}, role="axis")


def eps_attr(default: float) -> Attr:
    return Attr("eps", not_negative, default, {"epsilon": not_negative}, (1e-5, 1e-6, 1e-3, 0.1))
