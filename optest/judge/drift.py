"""Errors that each lie within their bound, but together are more than independent roundings give.

Noise with the tails of a normal variable has a weighted sum within √(2L·variance), and a sum of
squares within n + 2√(n·r·L) + 2r·L (Hsu, Kakade and Zhang, 2012), but for a chance of e⁻ᴸ. Here r
is how many elements' errors may move as one. L is chosen so that all the groups of all the outputs
of a test fail less than once in 10⁹ together.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.rounding import spacing
from optest.frozen import frozen
from optest.model.programs import Tensor
from optest.model.tolerances import Tolerance
from optest.ops.reference.blocks import Region, region_key
from optest.ops.reference.estimates import Estimate, distance

_RARITY = math.log(1e9 * 64)
"""L for a whole output: it has five limits, a test has a few outputs, and each run is judged."""
_MOST_INDEPENDENT = 4096
"""A narrow type has few values, so a larger group repeats its roundings and evens out no more."""
_TILE = 32


@frozen
class Sums:
    """Over a group of elements, or with arrays over several groups. w is an element's allowance."""

    count: Any
    excess: Any
    """Σ (error beyond the steady part)² / variance."""
    error_squares: Any
    expected_squares: Any
    weighted: tuple[Any, ...]
    """For the slope, then the bias, with a = expected / w² or 1 / w: Σ a·error, Σ |a|·steady,
    Σ a²·variance, and what the first is divided by for a figure."""
    along: Any
    """The most elements of one row that may err as one."""
    across: Any
    """And of one column."""

    @classmethod
    def of(cls, sums: Sequence[Any], along: Any, across: Any) -> "Sums":
        count, excess, error_squares, expected_squares, *weighted = sums
        return cls(count, excess, error_squares, expected_squares, tuple(weighted), along, across)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.count + other.count,
            self.excess + other.excess,
            self.error_squares + other.error_squares,
            self.expected_squares + other.expected_squares,
            tuple(a + b for a, b in zip(self.weighted, other.weighted, strict=True)),
            max(self.along, other.along),
            self.across + other.across,
        )

    def limits(self, rarity: float) -> tuple[Array, Array, Array]:
        """For the first of the slope's sums, the first of the bias's, and `excess`."""
        together = np.maximum(1 + self.along + self.across, self.count / _MOST_INDEPENDENT)
        room = np.minimum(together, self.count) * rarity
        slope, bias = (
            self.weighted[n + 1] + np.sqrt(2 * room * self.weighted[n + 2]) for n in (0, 4)
        )
        return slope, bias, self.count + 2 * np.sqrt(self.count * room) + 2 * room

    def worst(self, rarity: float) -> tuple[float, int, str] | None:
        """Of the group that is furthest past a limit: how far, which group, and in what way."""
        limits = np.stack(self.limits(rarity)).reshape(3, -1)
        found = np.abs(np.stack([self.weighted[0], self.weighted[4], self.excess])).reshape(3, -1)
        if not (found > limits).any():
            return None
        shares = np.where(found > limits, found / limits, 0)
        shares[2] = np.sqrt(shares[2])
        kind, group = map(int, np.unravel_index(shares.argmax(), shares.shape))

        def of_group(values: Any) -> float:
            return float(np.reshape(values, -1)[group])

        if kind == 2:
            size = np.sqrt(np.divide(of_group(self.error_squares), of_group(self.expected_squares)))
            words = f"off by {_percent(size)} in root mean square"
            words += f", {shares[kind, group]:.2g} times what roundings can give"
        else:
            scale = of_group(self.weighted[4 * kind + 3])
            value, limit = of_group(self.weighted[4 * kind]) / scale, limits[kind, group] / scale
            words = (
                f"off by {value:+.2g} on average, and roundings explain {limit:.2g}"
                if kind
                else f"{_percent(abs(value))} too {'large' if value > 0 else 'small'} on average"
                f", and roundings explain {_percent(limit)}"
            )
        return float(shares[kind, group]), group, words


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"


@frozen
class Drift:
    """Of one output, added up block by block."""

    whole: Sums
    local: tuple[float, str] | None
    """The row, column, tile or element that is furthest past its limit."""

    def __add__(self, other: "Drift") -> "Drift":
        found = filter(None, (self.local, other.local))
        return Drift(self.whole + other.whole, max(found, default=None))

    def of_whole(self, name: str) -> str | None:
        with np.errstate(all="ignore"):
            worst = self.whole.worst(_RARITY)
        return None if worst is None else f"{name} is {worst[2]}"

    def describe(self, name: str) -> str | None:
        return self.of_whole(name) or (self.local[1] if self.local else None)


@frozen
class Allowance:
    """For one region of an output, as matrices with its last axis across."""

    exact: Array
    steady: Array
    variance: Array
    """0 for the elements that are left out."""
    along: Any
    across: Any

    def zeros_fail(self, tensor: Tensor) -> bool:
        beyond = np.maximum(np.abs(self.exact) - self.steady, 0)
        limit = 2 * _local_rarity(tensor) * self.variance
        return bool(((beyond * beyond > limit) & (limit > 0)).any())


def _local_rarity(tensor: Tensor) -> float:
    return _RARITY + math.log(4 * max(tensor.size, 1))


def is_rounded_once(actual: Array, estimate: Estimate, dtype: DType) -> bool:
    """Then there is nothing to look for, and no error model needs to run."""
    sizes = np.abs(estimate.value)
    room = 0.51 * spacing(sizes, dtype) + 2.0**-16 * sizes.mean()
    return bool((np.abs(actual - estimate.value) <= room).all())


def allowance_of(estimate: Estimate, dtype: DType, tolerance: Tolerance) -> Allowance | None:
    if (scatter := estimate.scatter()) is None:
        return None
    shape = estimate.value.shape

    def matrix(values: Any) -> Array:
        fitted = np.reshape(values, shape) if np.size(values) == estimate.value.size else values
        return np.broadcast_to(fitted, shape).reshape(-1, shape[-1] if shape else 1)

    exact, variance = matrix(estimate.value), matrix(scatter.variance)
    sizes = np.abs(exact)
    steady = matrix(scatter.steady) + matrix(estimate.slack)
    for other in estimate.alternatives():
        steady = steady + distance(matrix(other), exact)
    if tolerance.adds_to_auto:
        steady = steady + tolerance.atol + tolerance.rtol * sizes
    # The output's own rounding can lean one way too, as where a result is an input less a trifle.
    steady = steady + spacing(sizes + steady, dtype) / 2 + dtype.working.smallest_normal
    kept = (sizes + steady + 10 * np.sqrt(variance) < dtype.highest) & (variance > 0)
    along, across = (
        np.where(kept, np.fmin(matrix(share), 1), 0) if np.any(share) else None
        for share in (scatter.along_rows, scatter.across_rows)
    )
    exact, steady, variance = (np.where(kept, each, 0) for each in (exact, steady, variance))
    return Allowance(exact, steady, variance, along, across)


def measure(actual: Array, allowance: Allowance, tensor: Tensor, region: Region) -> Drift:
    """`actual` is that region of the output, in the wide type."""
    exact, steady, variance = allowance.exact, allowance.steady, allowance.variance
    error = actual.reshape(exact.shape) - exact
    kept = (variance > 0) & np.isfinite(error)  # the bound sees to the others
    error = np.where(kept, error, 0)
    weight = np.where(kept, 1 / np.sqrt(variance + steady * steady), 0)
    excess = np.where(kept, np.square(np.maximum(np.abs(error) - steady, 0)) / variance, 0)
    slope = exact * weight * weight

    def terms() -> Iterator[Array]:
        """One at a time, so that each can take the memory of the last."""
        yield from (kept, excess)
        yield from map(np.square, (error, exact))
        for a, scale in ((slope, exact), (weight, 1)):
            yield a * error
            yield np.abs(a) * steady
            yield a * a * variance
            yield a * scale

    groups = _Groups(exact.shape)
    rows, columns, tiles = zip(*map(groups.sums, terms()), strict=True)
    along, across = groups.along(allowance.along), groups.across(allowance.across)
    place = _Places(tensor, region, actual.shape)
    rarity, found = _local_rarity(tensor), []
    for sums, ties, name in (
        (rows, (along[0], 0), place.row),
        (columns, (0, across[0]), place.column),
        (tiles, (along[1], across[1]), place.tile),
    ):
        if worst := Sums.of(sums, *ties).worst(rarity):
            found.append((worst[0], f"{name(worst[1])} is {worst[2]}"))
    if (share := math.sqrt(excess.max() / (2 * rarity))) > 1:
        at = int(excess.argmax())
        words = f"off by {abs(error.flat[at]):.2g}, {share:.2g} times what roundings can give"
        found.append((share, f"{place.element(at)} is {words}"))
    totals = [float(each.sum()) for each in rows]
    ties = float(np.max(along[0])), float(np.max(across[0]))
    return Drift(Sums.of(totals, *ties), max(found, default=None))


class _Groups:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.rows, self.columns = (np.arange(0, length, _TILE) for length in shape)

    def _in_tile_rows(self, values: Array) -> Array:
        return np.add.reduceat(values, self.columns, 1, np.float64)

    def _in_tile_columns(self, values: Array) -> Array:
        whole = len(values) // _TILE * _TILE  # reduceat is slow along a first axis
        parts = [values[:whole].reshape(-1, _TILE, values.shape[1]).sum(1, np.float64)]
        parts += [values[whole:].sum(0, np.float64, keepdims=True)] * (whole < len(values))
        return np.concatenate(parts)

    def sums(self, values: Array) -> tuple[Array, Array, Array]:
        """For each row, each column and each tile."""
        bands = self._in_tile_columns(values)
        return values.sum(1, np.float64), bands.sum(0), self._in_tile_rows(bands)

    def along(self, shares: Array | None) -> tuple[Any, Any]:
        """For each row, and the most in any row of each tile."""
        if shares is None:
            return 0, 0
        return shares.sum(1), np.maximum.reduceat(self._in_tile_rows(shares), self.rows, 0)

    def across(self, shares: Array | None) -> tuple[Any, Any]:
        if shares is None:
            return 0, 0
        bands = self._in_tile_columns(shares)
        return bands.sum(0), np.maximum.reduceat(bands, self.columns, 1)


class _Places:
    """Names the groups of one region by their place in the whole output."""

    def __init__(self, tensor: Tensor, region: Region, shape: tuple[int, ...]) -> None:
        self.name, self.shape = tensor.name, shape
        self.corner = region_key(region) or (0,) * len(shape)
        self.width = shape[-1] if shape else 1

    def _index(self, flat: int) -> list[int]:
        within = np.unravel_index(flat, self.shape)
        return [int(start + at) for start, at in zip(self.corner, within, strict=True)]

    def element(self, flat: int) -> str:
        return f"{self.name}{self._index(flat)}"

    def row(self, number: int) -> str:
        return f"the row at {self.element(number * self.width)}"

    def column(self, number: int) -> str:
        return f"the column at {self.element(number)}"

    def tile(self, number: int) -> str:
        down, across = divmod(number, -(-self.width // _TILE))
        return f"the tile at {self.element(_TILE * (down * self.width + across))}"
