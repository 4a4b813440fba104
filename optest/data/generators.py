"""The generators that a case can name."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.rounding import narrow
from optest.data.streams import Draw, portable_exp, portable_log
from optest.frozen import frozen
from optest.model.tests import Generated

REQUIRED = object()
SPELLINGS = {"normal": "gaussian", "randn": "gaussian", "rand": "uniform"}
PARAMETER_SPELLINGS = {"mean": "miu", "mu": "miu", "std": "sigma"}


class LegacyDraw(Draw):
    """The numbers of `np.random.seed`. Blocks must be asked for in order."""

    def __init__(self, state: "np.random.RandomState", key: int, start: int, count: int) -> None:
        super().__init__(key, start, count)
        self._state = state

    def uniform(self) -> Array:
        return self._state.random_sample(self.count)

    def normal(self) -> Array:
        return self._state.standard_normal(self.count)

    def integers(self, low: int, high: int) -> Array:
        return self._state.randint(low, high, self.count, np.uint64 if high > 1 << 63 else np.int64)


def _gaussian(draw: Draw, size: int, dtype: DType, miu: float, sigma: float) -> Array:
    values = draw.normal()
    values *= float(sigma)
    values += float(miu)
    return values


def _uniform(draw: Draw, size: int, dtype: DType, low: float, high: float) -> Array:
    share = draw.uniform()
    span = float(high) - float(low)
    values = low + span * share if math.isfinite(span) else low * (1 - share) + high * share
    return values if dtype.is_float else np.floor(values)


def _loguniform(draw: Draw, size: int, dtype: DType, low: float, high: float) -> Array:
    start, stop = portable_log(np.array([low, high], dtype=np.float64))
    values: Array = portable_exp(start + (stop - start) * draw.uniform())
    return values.clip(low, high)


def _randint(draw: Draw, size: int, dtype: DType, low: int, high: int) -> Array:
    return draw.integers(int(low), int(high))


def _bernoulli(draw: Draw, size: int, dtype: DType, p: float) -> Array:
    return draw.uniform() < p


def _choice(draw: Draw, size: int, dtype: DType, values: tuple[float, ...]) -> Array:
    return draw.pick(exact_array(values, dtype))


def _constant(draw: Draw, size: int, dtype: DType, value: float) -> Array:
    return exact_array((value,), dtype).repeat(draw.count)


def _arange(draw: Draw, size: int, dtype: DType, start: float, step: float) -> Array:
    if dtype.is_float:
        return float(start) + float(step) * draw.position
    first, stride = (np.uint64(int(number) % (1 << 64)) for number in (start, step))
    return (first + stride * draw.position.view(np.uint64)).astype(dtype.wide)


def _linspace(draw: Draw, size: int, dtype: DType, start: float, stop: float) -> Array:
    step = (float(stop) - float(start)) / max(size - 1, 1)
    values = float(start) + step * draw.position
    return np.where((draw.position == size - 1) & (size > 1), float(stop), values)


def _whole(draw: Draw, count: int) -> Draw:
    """For generators whose values depend on each other, however the tensor is cut."""
    return Draw(draw.key, 0, count)


def _permutation(draw: Draw, size: int, dtype: DType, high: int) -> Array:
    order = np.argsort(_whole(draw, int(high) or size).bits(), stable=True)
    return np.asarray(order[draw.position])


def _offsets(draw: Draw, size: int, dtype: DType, total: int, least: int) -> Array:
    cuts = np.sort(_whole(draw, size).integers(0, int(total - least * (size - 1)) + 1))
    cuts += int(least) * np.arange(size)
    cuts[-1], cuts[0] = total, 0
    return np.asarray(cuts[draw.position])


@frozen
class Generator:
    block: Callable[..., Array]
    defaults: Mapping[str, Any]


GENERATORS = {
    "gaussian": Generator(_gaussian, {"miu": 0, "sigma": 1}),
    "uniform": Generator(_uniform, {"low": 0, "high": 1}),
    "loguniform": Generator(_loguniform, {"low": REQUIRED, "high": REQUIRED}),
    "randint": Generator(_randint, {"low": 0, "high": REQUIRED}),
    "bernoulli": Generator(_bernoulli, {"p": 0.5}),
    "choice": Generator(_choice, {"values": REQUIRED}),
    "constant": Generator(_constant, {"value": REQUIRED}),
    "arange": Generator(_arange, {"start": 0, "step": 1}),
    "linspace": Generator(_linspace, {"start": 0, "stop": 1}),
    "permutation": Generator(_permutation, {"high": 0}),
    "offsets": Generator(_offsets, {"total": REQUIRED, "least": 0}),
}


def exact_array(values: tuple[float, ...], dtype: DType) -> Array:
    """In the dtype's wide type, so that large integers never pass through a float."""
    return np.array(values if dtype.is_float else [int(value) for value in values], dtype.wide)


def generate(source: Generated, draw: Draw, size: int, dtype: DType) -> Array:
    """One block of a tensor of `size` elements, not yet rounded to the dtype."""
    generator = GENERATORS[source.generator]
    return generator.block(draw, size, dtype, **{**generator.defaults, **source.parameters})


def to_dtype(values: Array, dtype: DType) -> Array:
    """Round drawn numbers to the dtype. A finite draw past its range stops at the limit."""
    if dtype.is_exponent_only:
        values = np.abs(values)
    if values.dtype.kind != "f" or not values.size:
        return narrow(values, dtype)
    if not dtype.is_float:
        top = float(dtype.highest) if dtype.itemsize < 8 else np.nextafter(float(dtype.highest), 0)
        return narrow(np.rint(np.nan_to_num(values)).clip(dtype.lowest, top), dtype)
    if not (dtype.lowest <= values.min() and values.max() <= dtype.highest):
        stays = np.isinf(values) & dtype.has_infinity
        values = np.where(stays, values, values.clip(dtype.lowest, dtype.highest))
    return narrow(values, dtype)


def check_parameters(source: Generated, size: int, dtype: DType) -> None:
    """Raises ValueError where the parameters make no sense, or the dtype cannot hold the result."""
    name, given = source.generator, {**GENERATORS[source.generator].defaults, **source.parameters}
    if name in ("constant", "choice"):
        _check_held(given["values"] if name == "choice" else [given["value"]], dtype)
        return
    for key, value in given.items():
        if not abs(value) < float("inf") or abs(value) > 1.7e308:
            raise ValueError(f"{key} must be finite")
    if name in ("permutation", "offsets"):
        _check_held([_largest_count(name, given, size)], dtype)
        return
    if name == "gaussian" and given["sigma"] < 0:
        raise ValueError("sigma must not be negative")
    if name == "bernoulli" and not 0 <= given["p"] <= 1:
        raise ValueError("p must be between 0 and 1")
    if name == "loguniform" and given["low"] <= 0:
        raise ValueError("low must be above 0")
    if "low" in given and given["low"] + (name == "randint") > given["high"]:
        raise ValueError(f"low ({given['low']}) must be below high ({given['high']})")
    if name == "randint":
        low, high = given["low"], given["high"]
        if low != int(low) or high != int(high) or not -(1 << 63) <= low < high <= 1 << 64:
            raise ValueError("low and high must be whole numbers of at most 64 bits")
    _check_held(_extremes(name, given, size, dtype), dtype)


def _largest_count(name: str, given: Mapping[str, Any], size: int) -> int:
    for key, value in given.items():
        if value != int(value) or not 0 <= value < 1 << 31:
            raise ValueError(f"{key} must be a whole number from 0, and below 2^31")
    if name == "permutation":
        if 0 < given["high"] < size:
            raise ValueError(f"there are no {size} different numbers below {given['high']}")
        return max(int(given["high"]) or size, 1) - 1
    if given["total"] < given["least"] * (size - 1) or (size < 2 and given["total"]):
        raise ValueError(
            f"{size} offsets, at least {given['least']} apart, cannot end at {given['total']}"
        )
    return int(given["total"])


def _extremes(name: str, given: Mapping[str, Any], size: int, dtype: DType) -> list[float]:
    if name == "arange":
        steps = [min(1, size - 1), size - 1] if size else []
        return [given["start"] + given["step"] * count for count in [0, *steps]]
    if name == "gaussian":
        ends = [given["miu"], given["sigma"]]
    elif name == "linspace":
        ends = [given["start"], given["stop"]]
    elif name == "bernoulli":
        ends = []
    else:
        excluded = name == "randint" or (name == "uniform" and not dtype.is_float)
        ends = [given["low"], max(given["low"], given["high"] - excluded)]
    if dtype.is_exponent_only:  # a draw near 0 is its least value
        return [abs(end) for end in ends if end]
    return ends if dtype.is_float else [math.ceil(end) for end in ends]


def _check_held(values: list[float], dtype: DType) -> None:
    for value in values:
        if not dtype.holds(value):
            raise ValueError(f"{dtype.name} cannot hold {value}")
