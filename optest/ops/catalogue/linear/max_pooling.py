"""The maximum of each window of an image, its place, and its gradient."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.linear import pools, windows
from optest.ops.catalogue.linear.pools import Pooling, by_plane, pooled, slides_of
from optest.ops.catalogue.linear.windows import NAMED_PADDING, SIDE_PADDING, Index, taps_of
from optest.ops.core import row_recipes as rows
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, Convention
from optest.ops.core.forms import added_output
from optest.ops.core.glue import GLUE
from optest.ops.core.recipes import Recipes, pointwise
from optest.ops.core.record import NUMBERS, Growth, Input, Op, Output, gradient_of

TIED_PIXELS = Convention(
    "the gradient at a window's tied maxima",
    ("to_first", "to_last", "shared", "to_first_by_column"),
)
SEVERAL_NANS = Convention("the gradient of a window with several NaNs", ("last_nan", "first_nan"))
_Peaks = list[tuple[Index, Index, Index, Array]]
"""What `taps_of` gives, and where that tap holds its window's maximum."""


def _maximum(x: Array, **window: Any) -> Array:
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    return pooled(x, np.maximum, lowest, slides_of(x.shape, window))


def _peaks(x: Array, y: Array, window: Any) -> _Peaks:
    spoilt = np.isnan(x)
    return [
        (tap, outputs, inputs, (x[inputs] == y[outputs]) | spoilt[inputs])
        for tap, outputs, inputs in taps_of(slides_of(x.shape, window))
    ]


def _pixel_numbers(x: Array) -> Array:
    return np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])


def _first_peaks(x: Array, y: Array, peaks: _Peaks) -> Array:
    numbers, found = _pixel_numbers(x), np.zeros(y.shape, np.int64)
    for _, outputs, inputs, is_peak in reversed(peaks):
        np.copyto(found[outputs], numbers[inputs], where=is_peak)
    return found


def _indices(x: Array, **window: Any) -> Array:
    y = _maximum(x, **window)
    return _first_peaks(x, y, _peaks(x, y, window))


def _any_peak(
    actual: tuple[Array | None], expected: Any, slack: Any, x: Array, **window: Any
) -> Mapping[str, Array]:
    if actual[0] is None or np.any(slack[0]):  # x is itself in doubt, which the bound allows for
        return {}
    y, numbers = _maximum(x, **window), _pixel_numbers(x)
    right = np.zeros(y.shape, bool)
    for _, outputs, inputs, is_peak in _peaks(x, y, window):
        right[outputs] |= is_peak & (actual[0][outputs] == numbers[inputs])
    return {"indices": right}


def _tally(y: Array, peaks: _Peaks) -> Array:
    counts = np.zeros(y.shape)
    for _, outputs, _, is_peak in peaks:
        counts[outputs] += is_peak
    return counts


def _routed(values: Array, x: Array, peaks: _Peaks) -> Array:
    dx = np.zeros(x.shape)
    for _, outputs, inputs, is_peak in peaks:
        dx[inputs] += np.where(is_peak, values[outputs], 0)
    return dx


def _maximum_back(x: Array, dy: Array, *, follow: Choices, **window: Any) -> Array:
    y = _maximum(x, **window)
    peaks = _peaks(x, y, window)
    counts, spoilt = _tally(y, peaks), np.isnan(y)
    choice = follow.pick(TIED_PIXELS, (counts > 1) & ~spoilt)
    if choice != "shared":
        by_column = sorted(peaks, key=lambda peak: peak[0][:0:-1])
        order = {"to_first": peaks, "to_last": peaks[::-1]}.get(choice, by_column)
        winners, numbers = _first_peaks(x, y, order), _pixel_numbers(x)
        if (several := spoilt & (counts > 1)).any():
            order = peaks if follow.pick(SEVERAL_NANS, several) == "first_nan" else peaks[::-1]
            winners = np.where(several, _first_peaks(x, y, order), winners)
        peaks = [(tap, out, at, winners[out] == numbers[at]) for tap, out, at, _ in peaks]
    dx = _routed(dy / counts if choice == "shared" else dy, x, peaks)
    if np.isfinite(dy).all():
        return dx
    losers = [(tap, out, at, ~is_peak) for tap, out, at, is_peak in peaks]
    masked = _routed(~np.isfinite(dy), x, losers) > 0
    return follow.patch(ZERO_TIMES_NONFINITE, masked, dx, multiply=np.nan)


def _maximum_back_error(
    precision: Precision, dx: Array, x: Array, dy: Array, **window: Any
) -> Terms:
    """Each tied pixel is charged as if it got the whole gradient, whatever the convention."""
    y, sizes = _maximum(x, **window), np.where(np.isfinite(dy), np.abs(dy), 0)
    peaks = _peaks(x, y, window)
    is_tied = _tally(y, peaks) > 1
    count, magnitude, fractions, divided = (
        _routed(each, x, peaks)
        for each in (np.ones(y.shape), sizes, is_tied | (dy != np.rint(dy)), is_tied * sizes)
    )
    shared = 2 * precision.unit * divided + count * precision.tiny
    return Terms(precision, count, magnitude, dx, np.abs(dx), fractions > 0, shared)


_CANDIDATES: Recipes = {
    **pointwise(),
    "edge": by_plane(
        # Below zero, where padding with zeros or a maximum that starts at 0 wins.
        rows.offset(-10),
        lambda plane: -plane.site.large * (1 - plane.draw.uniform() / 2),
        rows.many_magnitudes,
        rows.ramp,
        rows.constant,
    ),
    "nonfinite": pools.NONFINITE_PLANES,
}
_CONTESTED: Recipes = {
    **_CANDIDATES,
    "edge": by_plane(
        lambda plane: np.rint(plane.noise) - 10,
        rows.constant,
        # Neighbours in the dtype, which a narrower comparison cannot tell apart.
        lambda plane: 1 + plane.draw.integers(0, 64) * (2 * plane.site.dtype.unit_roundoff),
        rows.many_magnitudes,
    ),
    # Libraries send the gradient of a window with NaN, or with only −inf, every which way.
    "nonfinite": by_plane(pools.scattered(np.inf, share=0.15), rows.plain),
}


def _records(rank: int, *aliases: str) -> tuple[Op, Op]:
    name, dilation = f"max_pool{rank}d", windows.size_attr("dilation", rank)
    growth = Growth(
        attrs=(replace(dilation, examples=(2, *dilation.examples[-1:])),),
        values=(SIDE_PADDING, NAMED_PADDING),
    )
    forward = Op(
        name,
        _maximum,
        None,
        (Input("x", _CANDIDATES),),
        attrs=pools.window_attrs(rank),
        geometry=Pooling(rank),
        kinds=NUMBERS,
        aliases=aliases,
        growth=growth,
    )
    places = GLUE[f"<{name}_indices>"] = replace(
        forward,
        name=f"<{name}_indices>",
        reference=_indices,
        outputs=(Output("indices", "int64"),),
        accepts=_any_peak,
        aliases=(),
    )
    gradient = gradient_of(
        forward,
        "x dy",
        _maximum_back,
        _maximum_back_error,
        conventions=(TIED_PIXELS, SEVERAL_NANS, ZERO_TIMES_NONFINITE),
        data={"x": _CONTESTED},
        growth=growth,
    )
    return replace(forward, growth=replace(growth, outputs=(added_output(places),))), gradient


max_pool1d, max_pool1d_grad = _records(1)
max_pool2d, max_pool2d_grad = _records(2, "max_pool")
max_pool3d, max_pool3d_grad = _records(3)
