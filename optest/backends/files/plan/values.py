"""What the expressions of a backend file compute with, and what a call's arguments become."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optest.backends.files.format.calls import as_written, read_expression, spreads
from optest.backends.files.format.entries import Arguments, Expression, Text, kernel_error
from optest.data.dtypes import DTYPES, Array, find_dtype
from optest.data.rounding import narrow
from optest.syntax.expressions import ExpressionError, evaluate
from optest.syntax.scalars import parse_number

OWN_DTYPE = ("OPTEST_T", "T")
"""Spellings of the test's dtype."""
_WORDS = {"true": True, "false": False, "null": None}
_MOST_AXES = 64
_C_NAMES = ("int", "long", "float", "double", "half")
CASTS = {
    **{name: name for name in DTYPES},
    **{f"{name}_t": name for name, dtype in DTYPES.items() if "int" in name and dtype.in_numpy},
    **{name: dtype.name for name in _C_NAMES if (dtype := find_dtype(name))},
    "size_t": "uint64",
    "ssize_t": "int64",
    "ptrdiff_t": "int64",
    "unsigned": "uint32",
}


class Sizes(tuple[int, ...]):
    """A shape or strides. A 0-d tensor has a last axis of 1, so that it needs no entry apart."""

    def __getitem__(self, index: Any) -> Any:
        return 1 if not self and index in (0, -1) else super().__getitem__(index)


class Measured:
    """What an expression may ask of a tensor."""

    shape: Sizes
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def itemsize(self) -> int:
        return DTYPES[self.dtype].itemsize


@dataclass(frozen=True)
class Pointer(Measured):
    """A tensor or a buffer, by its name. `x + n` points n elements further."""

    name: str
    dtype: str
    shape: Sizes
    strides: Sizes
    offset: int = 0
    has_structs: bool = False

    def __add__(self, elements: int) -> "Pointer":
        return replace(self, offset=self.offset + _whole(elements))


@dataclass(frozen=True)
class Number:
    """A cast scalar. A cast list is an array: a pointer as an argument, and inline in a struct."""

    dtype: str
    value: Any
    by_address: bool = False
    is_cast: bool = True
    """Otherwise it takes its parameter's type."""
    spelling: str = ""
    """The source's name for it, which in C++ also has an enum's type."""

    def spread(self) -> list["Number"]:
        if not isinstance(self.value, tuple):
            raise TypeError(f"* spreads a list, which {self.value} is not")
        return [replace(self, value=item) for item in self.value]

    def array(self) -> Array:
        dtype = DTYPES[self.dtype]
        if dtype.is_float:
            return np.asarray(narrow(np.array(self.value, np.float64), dtype))
        return np.array(self.value, dtype.numpy)


@dataclass(frozen=True)
class Struct:
    fields: tuple["Argument", ...]
    names: tuple[str, ...] = ()
    """Empty where the fields were given by position."""
    by_address: bool = False


class Enumerator(int):
    """A whole number that the source defines."""

    spelling = ""


@dataclass(frozen=True)
class Lookup:
    """A value that only a Python driver can find, by its dotted name."""

    name: str


@dataclass(frozen=True)
class SmallTensor:
    number: Number


Argument = Pointer | Number | Struct | None
"""Of a compiled kernel. None is the null pointer."""


def _whole(value: Any) -> int:
    if not isinstance(value, int | float) or value % 1 != 0:
        raise ValueError(f"{_shown(value)} is not a whole number")
    return int(value)


def _shown(value: Any) -> str:
    return f"the tensor {value.name}" if isinstance(value, Pointer) else macro_text(value)


def _held(dtype: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_held(dtype, item) for item in value)
    if value is None:
        raise ValueError("it is null in this test; write `a if a != null else b`, or add `when`")
    if isinstance(value, Number):
        value = value.value
    if not isinstance(value, int | float):
        raise TypeError(f"{_shown(value)} is not a number")
    if DTYPES[dtype].is_float:
        return float(value)
    if dtype == "bool":
        return bool(value)
    if not DTYPES[dtype].holds(_whole(value)):
        raise ValueError(f"{dtype} cannot hold {value}")
    return int(value)


def _cast(dtype: str, by_address: bool, /, *values: Any) -> Number:
    if len(values) != 1:
        raise TypeError(f"a cast takes one value; spread a cast list, as in *{dtype}(x.shape)")
    return Number(dtype, _held(dtype, values[0]), by_address)


def _small_tensor(own: str, value: Any, /) -> SmallTensor:
    """Of the type that PyTorch would choose, but as wide as a float64 test."""
    if isinstance(value, Number):
        return SmallTensor(value)
    kind = np.asarray(value).dtype.kind
    dtype = {"b": "bool", "i": "int64"}.get(kind, "float64" if own == "float64" else "float32")
    return SmallTensor(_cast(dtype, False, value))


def as_argument(value: Any) -> Argument:
    if value is None or isinstance(value, Pointer | Number | Struct):
        return value
    if not isinstance(value, int | float):
        raise TypeError(f"{_shown(value)} needs a cast to its C type, as in int32(...)")
    # The narrowest that holds it, since where there is no prototype C may only widen.
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            dtype = "float32" if float(np.float32(value)) == value else "float64"
    else:
        dtype = "int32" if DTYPES["int32"].holds(value) else "int64"
    spelling = value.spelling if isinstance(value, Enumerator) else ""
    return Number(dtype, _held(dtype, value), is_cast=False, spelling=spelling)


def _struct(by_address: bool, /, *fields: Any, **named: Any) -> Struct:
    if bool(fields) == bool(named):
        raise TypeError("a struct takes its fields either all in order or all by name")
    return Struct(tuple(map(as_argument, fields or named.values())), tuple(named), by_address)


def _pair(value: Any) -> tuple[Any, Any]:
    first, second = value if isinstance(value, tuple) else (value, value)
    return first, second


def _with_rank(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    if not len(shape) <= rank <= _MOST_AXES:
        raise ValueError(f"{list(shape)} cannot be given {rank} axes")
    return (1,) * (rank - len(shape)) + tuple(shape)


def _reduced(shape: tuple[int, ...], axis: int | tuple[int, ...] | None) -> tuple[int, ...]:
    axes = range(len(shape)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    return tuple(1 if n in axes or n - len(shape) in axes else size for n, size in enumerate(shape))


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "len": len,
    "prod": math.prod,
    "sqrt": math.sqrt,
    "floor": math.floor,
    "ceil_div": lambda a, b: -(-_whole(a) // _whole(b)),
    "next_pow2": lambda n: 1 << max(_whole(n) - 1, 0).bit_length(),
    "pair": _pair,
    "with_rank": _with_rank,
    "reduced": _reduced,
}


def dtype_names(own: str) -> dict[str, str]:
    return {**CASTS, **dict.fromkeys(OWN_DTYPE, own)}


def call_functions(own: str) -> dict[str, Callable[..., Any]]:
    functions = dict(ARITHMETIC)
    functions["tensor"] = partial(_small_tensor, own)
    for prefix in ("", "ref_"):
        functions[prefix + "struct"] = partial(_struct, bool(prefix))
        for name, dtype in dtype_names(own).items():
            functions[prefix + name] = partial(_cast, dtype, bool(prefix))
    return functions


def macro_text(value: Any) -> str:
    """As C would have it."""
    if isinstance(value, Number):
        value = value.value
    if isinstance(value, tuple):
        return ",".join(map(macro_text, value))
    return "null" if value is None else str(int(value) if isinstance(value, bool) else value)


@dataclass(frozen=True)
class Scope:
    names: dict[str, Any]
    functions: Mapping[str, Callable[..., Any]]

    def value(self, expression: Expression, convert: Callable[[Any], Any] | None = None) -> Any:
        """Raises KernelError."""
        try:
            value = evaluate(expression.tree, self.names, self.functions)
            return convert(value) if convert else value
        except ExpressionError as error:
            fix = "leave empty tensors out with `when`" if "by zero" in str(error) else ""
            raise kernel_error(expression, as_written(str(error)), fix) from None
        except (TypeError, ValueError) as error:
            raise kernel_error(expression, f"in '{expression.text}', {error}") from None

    def arguments(self, written: Arguments, convert: Callable[[Any], Any]) -> list[tuple[str, Any]]:
        """The positional ones, spread, each with its text."""
        found = []
        for each in written.positional:
            values = self.value(each, partial(_converted, convert, spreads(each)))
            found += [(each.text, value) for value in values]
        return found

    def sizes(self, expression: Expression) -> tuple[int, ...]:
        sizes: tuple[int, ...] = self.value(expression, _sizes)
        return sizes

    def setting(self, text: Text) -> Any:
        if text.mentions(self.names):
            return self.value(read_expression(text, text.text))
        if text.text.lower() in _WORDS:
            return _WORDS[text.text.lower()]
        try:
            number = parse_number(text.text)
        except ValueError:
            return text.text
        return text.text if number is None else number


def _converted(convert: Callable[[Any], Any], is_spread: bool, value: Any) -> list[Any]:
    return list(map(convert, value if is_spread else [value]))


def _sizes(value: Any) -> tuple[int, ...]:
    items = value if isinstance(value, tuple) else (value,)
    sizes = tuple(_whole(item.value if isinstance(item, Number) else item) for item in items)
    if any(size < 0 for size in sizes):
        raise ValueError(f"{min(sizes)} is negative")
    return sizes
