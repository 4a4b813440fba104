"""Weighted sums of a few pixels each, which every kind of resampling comes down to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Shape
from optest.ops.catalogue.linear.pools import SUMMANDS
from optest.ops.catalogue.linear.sums import scaled_sum
from optest.ops.catalogue.linear.windows import spoilt_pixels
from optest.ops.core.bounds import Either, Precision, Terms
from optest.ops.core.recipes import UPSTREAM, Recipes, Site

_ROUNDINGS = 2
"""For each axis: those of a weight, and of its product with a pixel."""


@dataclass(frozen=True)
class Taps:
    """Along one axis, the pixels that each point may draw on. Arrays of (point, tap)."""

    pixels: Array
    weights: Array
    doubts: Array
    """How far off a kernel's weight may be."""

    def within(self, size: int) -> "Taps":
        """Pixels outside the axis count as 0."""
        inside = (self.pixels >= 0) & (self.pixels < size)
        return Taps(self.pixels * inside, self.weights * inside, self.doubts * inside)

    def then(self, later: "Taps", size: int) -> "Taps":
        """For this axis and a later one of that size, as one."""

        def pairs(one: Array, other: Array, combine: Any = np.multiply) -> Array:
            count = one.shape[1] * other.shape[1]
            return np.asarray(combine(one[:, :, None], other[:, None])).reshape(len(one), count)

        doubts = pairs(self.doubts, abs(later.weights) + later.doubts)
        return Taps(
            pairs(self.pixels * size, later.pixels, np.add),
            pairs(self.weights, later.weights),
            doubts + pairs(abs(self.weights), later.doubts),
        )


def around(positions: Array) -> tuple[Array, Array]:
    """The three pixels nearest to each position, and how far past it each lies."""
    pixels = np.rint(positions)[:, None] + np.arange(-1, 2)
    return pixels.clip(-2, 2**62).astype(np.int64), pixels - positions[:, None]


def linear_taps(positions: Array, shift: Any, unit: float) -> Taps:
    """`shift` is how far off a kernel's positions may be."""
    (pixels, gaps), shift = around(positions), np.reshape(shift, (-1, 1))
    # A kernel may take a + (b − a)·t, in which even a small weight brings a whole rounding.
    doubts = (np.abs(gaps) <= 1 + shift) * (shift + unit)
    return Taps(pixels, np.maximum(1 - np.abs(gaps), 0), doubts)


def nearest_taps(chosen: Array, below: Array, above: Array) -> Taps:
    """A kernel's pixel may be anything from `below` to `above`, which are at most one apart."""
    pixels, gaps = around(chosen)
    is_open = (below < above)[:, None] & (pixels >= below[:, None]) & (pixels <= above[:, None])
    return Taps(pixels, (gaps == 0) * 1.0, is_open * 1.0)


@dataclass(frozen=True)
class Blend:
    """A sparse matrix, for the middle axis of an array of (outer, sources, inner, channels)."""

    targets: Array
    sources: Array
    weights: Array
    doubts: Array
    shape: tuple[int, int]
    """The numbers of targets and of sources."""
    outer: int = 1
    inner: int = 1

    @classmethod
    def of(cls, taps: Taps, shape: tuple[int, int], targets: Array | None = None) -> "Blend":
        """Each point is a target, unless `targets` gives one for each."""
        used = (taps.weights != 0) | (taps.doubts != 0)
        points = used.nonzero()[0]
        targets = points if targets is None else targets[points]
        return cls(targets, taps.pixels[used], taps.weights[used], taps.doubts[used], shape)

    def transposed(self) -> "Blend":
        return replace(self, targets=self.sources, sources=self.targets, shape=self.shape[::-1])

    @cached_property
    def _runs(self) -> tuple[Array, Array, Array]:
        order = np.argsort(self.targets, kind="stable")
        return order, *np.unique(self.targets[order], return_index=True)

    def apply(self, x: Array, weights: Array) -> Array:
        """From (pixel, channel) to the same."""
        channels, (order, reached, starts) = x.shape[1], self._runs
        x = x.reshape(self.outer, self.shape[1], self.inner * channels)
        y = np.zeros((self.outer, self.shape[0], x.shape[2]))
        if order.size and y.size:
            terms = x.take(self.sources[order], 1) * weights[order, None]
            y[:, reached] = np.add.reduceat(terms, starts, 1)
        return y.reshape(self.outer * self.shape[0] * self.inner, channels)


def along_each_axis(x: Shape, taps: Sequence[Taps]) -> list[Blend]:
    """For images whose axes are resampled one after the other."""
    sizes, blends = [x[0], *x[2:]], []
    for axis, each in enumerate(taps, 1):
        blend = Blend.of(each, (len(each.pixels), sizes[axis]))
        outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 :])
        blends.append(replace(blend, outer=outer, inner=inner))
        sizes[axis] = len(each.pixels)
    return blends


def by_pixel(images: Array) -> Array:
    pixels = len(images) * math.prod(images.shape[2:])
    return np.moveaxis(images, 1, -1).reshape(pixels, images.shape[1])


def _through(blends: Sequence[Blend], x: Array, weights: Callable[[Blend], Any]) -> Array:
    for blend in blends:
        x = blend.apply(x, weights(blend))
    return x


@dataclass(frozen=True)
class Resampling:
    """A linear map from images of one shape to those of another."""

    blends: Sequence[Blend]
    source: Shape
    target: Shape

    def transposed(self) -> "Resampling":
        blends = [blend.transposed() for blend in reversed(self.blends)]
        return Resampling(blends, self.target, self.source)

    def _as_images(self, y: Array) -> Array:
        batch, _, *image = self.target
        return np.moveaxis(y.reshape(batch, *image, y.shape[1]), -1, 1)

    def _with(self, x: Array, weights: Callable[[Blend], Any]) -> Array:
        return self._as_images(_through(self.blends, by_pixel(x), weights))

    def __call__(self, x: Array) -> Array:
        return self._with(x, lambda blend: blend.weights)

    def magnitude_and_doubt(self, x: Array) -> tuple[Array, Array]:
        """The sum of the terms' sizes, and how far the doubts of the weights may move that."""
        magnitude, doubt = np.abs(by_pixel(x)), None
        for blend in self.blends:
            sizes = np.abs(blend.weights)
            earlier = 0 if doubt is None else blend.apply(doubt, sizes + blend.doubts)
            doubt = earlier + blend.apply(magnitude, blend.doubts)
            magnitude = blend.apply(magnitude, sizes)
        assert doubt is not None
        return self._as_images(magnitude), self._as_images(doubt)

    def error(self, precision: Precision, y: Array, x: Array) -> Terms | Either:
        spoilt = ~np.isfinite(x)
        if not spoilt.any():
            return self._finite_error(precision, y, x)
        # A weight that may be 0 or not decides whether a NaN or an infinity gets through.
        without = self(x := np.where(spoilt, 0, x))
        may = self._with(spoilt, lambda blend: np.ones_like(blend.weights)) > 0
        must = self._with(spoilt, lambda blend: np.abs(blend.weights) > blend.doubts) > 0
        other = np.where(may & (must | np.isfinite(y)), np.nan, without)
        return Either(self._finite_error(precision, without, x), other)

    def _finite_error(self, precision: Precision, y: Array, x: Array) -> Terms:
        (magnitude, doubt), ones = self.magnitude_and_doubt(x), np.ones((len(x), 1, *x.shape[2:]))
        count = self._with(ones, lambda blend: np.ones_like(blend.weights))
        is_copy = all((blend.weights % 1 == 0).all() for blend in self.blends)
        roundings = 0 if is_copy else _ROUNDINGS * (x.ndim - 2)
        terms = scaled_sum(precision, y, magnitude, count, roundings * precision.unit).plus(doubt)
        if not precision.independent:
            return terms
        squares = self._with(x * x, lambda blend: blend.weights**2)
        return terms.plus(0, precision.cancelling(magnitude, squares, roundings))


Planner = Callable[..., Resampling]
"""`plan(work, unit, x_shape, *other inputs, **attrs)`. The two roundoffs decide its doubts."""


def forward_of(plan: Planner) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The reference and the error model of an op whose first input is `x`."""

    def reference(x: Array, *others: Array, **attrs: Any) -> Array:
        return plan(0, 0, x.shape, *others, **attrs)(x)

    def error(precision: Precision, y: Array, x: Array, *others: Array, **attrs: Any) -> Any:
        resampling = plan(precision.work, precision.unit, x.shape, *others, **attrs)
        return resampling.error(precision, y, x)

    return reference, error


def backward_of(plan: Planner) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The same for the gradient of `x`, from that op's inputs and then `dy`."""

    def reference(x: Array, *others: Array, **attrs: Any) -> Array:
        return plan(0, 0, x.shape, *others[:-1], **attrs).transposed()(others[-1])

    def error(precision: Precision, dx: Array, x: Array, *others: Array, **attrs: Any) -> Any:
        resampling = plan(precision.work, precision.unit, x.shape, *others[:-1], **attrs)
        return resampling.transposed().error(precision, dx, others[-1])

    return reference, error


def _some_nans(draw: Draw, site: Site) -> Array:
    """No infinities: kernels that are equally sound make NaN, inf or nothing of a tiny weight's."""
    values = spoilt_pixels(draw, site)
    return np.where(np.isfinite(values), values, np.nan)


PIXELS: Recipes = {**SUMMANDS, "nonfinite": _some_nans}
UPSTREAM_PIXELS: Recipes = {**UPSTREAM, "nonfinite": _some_nans}
