"""The element types, and what each can hold."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["float", "int", "uint", "bool"]


@dataclass(frozen=True, eq=False)
class DType:
    name: str
    kind: Kind
    itemsize: int
    lowest: int | float
    highest: int | float
    fraction_bits: int = 0
    smallest_normal: float = 0.0
    has_infinity: bool = True
    has_nan: bool = True
    has_negative_zero: bool = True
    is_nibble: bool = False
    """It has four bits, which optest keeps in the low half of a byte."""

    @property
    def width(self) -> int:
        """In bits."""
        return 4 if self.is_nibble else 8 * self.itemsize

    @property
    def is_exponent_only(self) -> bool:
        """It holds powers of two, and neither zero nor a sign."""
        return self.lowest > 0

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def is_narrow(self) -> bool:
        """A float of 16 bits or fewer."""
        return self.is_float and self.itemsize < 4

    @cached_property
    def in_numpy(self) -> bool:
        """False for the types that come from ml_dtypes."""
        return not (self.is_nibble or self.name.startswith(("bfloat", "float8")))

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.in_numpy:
            return np.dtype(self.name)
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.name))  # type: ignore[no-any-return]

    @cached_property
    def bits(self) -> np.dtype[Any]:
        """The unsigned integer type of the same width."""
        return np.dtype(f"u{self.itemsize}")

    @cached_property
    def wide(self) -> np.dtype[Any]:
        """The type in which references compute."""
        if self.name in ("uint64", "bool"):
            return self.numpy
        return np.dtype(np.float64 if self.is_float else np.int64)

    @property
    def working(self) -> "DType":
        """The float type in which a sound kernel computes."""
        return DTYPES["float64" if self.name == "float64" else "float32"]

    @property
    def unit_roundoff(self) -> float:
        return 2.0 ** -(self.fraction_bits + 1)

    @property
    def smallest_subnormal(self) -> float:
        return self.smallest_normal * 2.0**-self.fraction_bits

    @cached_property
    def overflow(self) -> float:
        """Magnitudes past this round to infinity (else to NaN, else to the largest value)."""
        return self.highest + math.ldexp(self.unit_roundoff, math.frexp(self.highest)[1] - 1)

    def holds(self, value: bool | int | float) -> bool:
        """Whether the value fits, give or take a float's rounding."""
        if not self.is_float:
            return self.lowest <= value <= self.highest and value == int(value)
        if isinstance(value, float) and not math.isfinite(value):
            return self.has_nan if math.isnan(value) else self.has_infinity
        if self.is_exponent_only and value <= 0:
            return False
        return abs(value) <= self.highest or abs(value) < min(self.overflow, 1e300)


def _float(name: str, itemsize: int, fraction_bits: int) -> DType:
    bias = 2 ** (itemsize * 8 - fraction_bits - 2) - 1
    highest = (2 - 2.0**-fraction_bits) * 2.0**bias
    return DType(name, "float", itemsize, -highest, highest, fraction_bits, 2.0 ** (1 - bias))


def _finite(name: str, highest: float, fraction_bits: int, bias: int, **traits: bool) -> DType:
    """A float of one byte that has no infinity."""
    smallest = 2.0 ** (1 - bias)
    return DType(name, "float", 1, -highest, highest, fraction_bits, smallest, False, **traits)


_ADDED = (
    _finite("float8_e4m3fnuz", 240.0, 3, 8, has_negative_zero=False),
    _finite("float8_e5m2fnuz", 57344.0, 2, 16, has_negative_zero=False),
    DType("float8_e8m0fnu", "float", 1, 2.0**-127, 2.0**127, 0, 2.0**-127, has_infinity=False),
    _finite("float4_e2m1fn", 6.0, 1, 1, has_nan=False, is_nibble=True),
    DType("int4", "int", 1, -8, 7, is_nibble=True),
    DType("uint4", "uint", 1, 0, 15, is_nibble=True),
)
ADDED_DTYPES = tuple(dtype.name for dtype in _ADDED)
"""Those that the first release lacked."""

DTYPES: dict[str, DType] = {
    dtype.name: dtype
    for dtype in (
        _float("float64", 8, 52),
        _float("float32", 4, 23),
        _float("float16", 2, 10),
        _float("bfloat16", 2, 7),
        _finite("float8_e4m3fn", 448.0, 3, 7),
        _float("float8_e5m2", 1, 2),
        *(
            DType(f"int{n}", "int", n // 8, -(1 << n - 1), (1 << n - 1) - 1)
            for n in (8, 16, 32, 64)
        ),
        *(DType(f"uint{n}", "uint", n // 8, 0, (1 << n) - 1) for n in (8, 16, 32, 64)),
        DType("bool", "bool", 1, 0, 1),
        *_ADDED,
    )
}

DTYPE_SPELLINGS = {
    **{f"{prefix}{n}": f"float{n}" for prefix in ("fp", "f") for n in (16, 32, 64)},
    **{f"{kind[0]}{n}": f"{kind}{n}" for kind in ("int", "uint") for n in (4, 8, 16, 32, 64)},
    **{f"{kind}{n}_t": f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)},
    **{f"{prefix}e4m3": "float8_e4m3fn" for prefix in ("", "fp8_", "float8_")},
    **{f"{prefix}e4m3fn": "float8_e4m3fn" for prefix in ("", "fp8_")},
    **{f"{prefix}e5m2": "float8_e5m2" for prefix in ("", "fp8_")},
    **{f"{p}{n}": f"float8_{n}" for p in ("", "fp8_") for n in ("e4m3fnuz", "e5m2fnuz")},
    **{f"{prefix}e8m0": "float8_e8m0fnu" for prefix in ("", "u", "fp8_", "float8_")},
    **{f"{prefix}e2m1": "float4_e2m1fn" for prefix in ("", "fp4_", "float4_")},
    "fp4": "float4_e2m1fn",
    "half": "float16",
    "bf16": "bfloat16",
    "single": "float32",
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "long": "int64",
    "bool_": "bool",
    "boolean": "bool",
}


def find_dtype(spelling: str) -> DType | None:
    """Takes `fp16`, `half`, `FLOAT16`, `np.float16`, `torch.float16` and the like."""
    word = spelling.strip().lower()
    library, _, name = word.rpartition(".")
    if library and not library.replace(".", "").isidentifier():
        return None
    return DTYPES.get(DTYPE_SPELLINGS.get(name, name))


_BY_NUMPY: dict[np.dtype[Any], DType | None] = {}


def load_dtypes(names: Iterable[str]) -> None:
    """ml_dtypes can take a second to import, so a runner and its workers do that side by side."""
    for name in names:
        _ = DTYPES[name].numpy


def dtype_of(array: Array) -> DType | None:
    """None for a type that optest does not test, such as complex or big-endian."""
    if array.dtype not in _BY_NUMPY:  # NumPy takes microseconds to spell a dtype's name
        _BY_NUMPY[array.dtype] = DTYPES.get(array.dtype.name) if array.dtype.isnative else None
    return _BY_NUMPY[array.dtype]
