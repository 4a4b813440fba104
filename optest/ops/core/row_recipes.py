"""Recipes for ops that work along axes: each row follows one pattern, and the rows take turns."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.frozen import frozen
from optest.ops.core.geometry import normalise_axes
from optest.ops.core.recipes import Recipe, Site, any_magnitude, ordinary, pointwise

Axes = Callable[[Site], int | tuple[int, ...] | None]


@frozen
class Rows:
    """One block of a tensor, seen as rows."""

    draw: Draw
    site: Site
    row: Array
    column: Array
    length: int
    noise: Array
    """Standard normal values."""

    def at(self, column: int, value: float) -> Array:
        """Noise, with one column of each row set; a negative column counts from the end."""
        return np.where(self.column == column % self.length, value, self.noise)


Pattern = Callable[[Rows], Array]


def axis_attr(site: Site) -> int | tuple[int, ...] | None:
    axis: int | tuple[int, ...] | None = site.attrs.get("axis", -1)
    return axis


@frozen
class ByRow:
    patterns: Sequence[Pattern]
    axes: Axes
    integers: Recipe | None = None

    def __call__(self, draw: Draw, site: Site) -> Array:
        if not site.dtype.is_float:
            return (self.integers or pointwise()["edge"])(draw, site)
        along = normalise_axes(self.axes(site), site.shape)
        row, column = np.zeros((2, draw.count), np.int64)
        indices = np.unravel_index(draw.position, site.shape) if site.shape else ()
        for axis, (size, index) in enumerate(zip(site.shape, indices, strict=True)):
            if axis in along:
                column = column * size + index
            else:
                row = row * size + index
        length = math.prod(site.shape[axis] for axis in along)
        rows = Rows(draw, site, row, column, length, ordinary(draw, site))
        turn, values = (row + site.turn) % len(self.patterns), rows.noise
        for number, pattern in enumerate(self.patterns):
            values = np.where(turn == number, pattern(rows), values)
        return values


def by_row(patterns: Sequence[Pattern], axes: Axes = axis_attr) -> Recipe:
    """Put the pattern that matters most first: outside exams, one row gets no other."""
    return ByRow(patterns, axes)


def plain(rows: Rows) -> Array:
    return rows.noise


def offset(by: float) -> Pattern:
    return lambda rows: rows.noise + math.copysign(min(abs(by), rows.site.large / 2), by)


def constant(rows: Rows) -> Array:
    return np.asarray(4 * rows.draw.per_group(rows.row) - 1)


def ramp(rows: Rows) -> Array:
    rising: Array = rows.column * (8 / rows.length) - 4
    return rising


def spike(column: int, height: float) -> Pattern:
    return lambda rows: rows.at(column, min(height, rows.site.large))


def many_magnitudes(rows: Rows) -> Array:
    return any_magnitude(rows.draw, max(rows.site.small, 1e-4), min(rows.site.large, 1e3))


def whole_numbers(*, balanced: bool, factors: int = 1) -> Pattern:
    """Integers whose sum, or the sum of products of `factors` of them, is exact in float32.

    A narrower accumulator loses digits on them. `balanced` makes the second half negative: the
    running total still grows large, but the result is small enough to show one lost term.
    """

    def pattern(rows: Rows) -> Array:
        room = (1 << 24) // rows.length
        top = min(room if factors == 1 else math.isqrt(room), 255 if factors == 1 else 31)
        values = rows.draw.integers(1, max(top, 1) + 1).astype(np.float64)
        return np.where(balanced & (2 * rows.column >= rows.length), -values, values)

    return pattern


def near_the_limit(sign: int) -> Pattern:
    """One value at the top of the dtype, so that no order of summation overflows."""
    return lambda rows: rows.at(rows.length // 2, sign * rows.site.dtype.highest * 0.875)


def subnormal(rows: Rows) -> Array:
    return rows.noise * rows.site.dtype.smallest_normal / 4


NONFINITE_ROWS: tuple[Pattern, ...] = (
    lambda rows: rows.at(-1, np.nan),
    lambda rows: np.where(2 * rows.column < rows.length - 1, -np.inf, rows.noise),
    plain,
    lambda rows: rows.at(rows.length // 2, np.inf),
    lambda rows: rows.at(0, np.nan),
    lambda rows: rows.at(-1, -np.inf),
    lambda rows: np.where(rows.column == 0, np.inf, rows.at(-1, -np.inf)),
    lambda rows: np.full_like(rows.noise, -np.inf),
)
EXTREME_ROWS: tuple[Pattern, ...] = (near_the_limit(1), subnormal, near_the_limit(-1), plain)
