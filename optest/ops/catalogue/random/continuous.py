"""Uniform and normal numbers. Their input only gives the shape and the dtype."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.random.records import SEED, Sampled
from optest.ops.catalogue.unary.error_function import erfc
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import FAR_TAIL, Precision
from optest.ops.core.distributions import Rank, Standing
from optest.ops.core.geometry import Shapes, Split
from optest.ops.core.recipes import ordinary
from optest.ops.core.record import Input, Op
from optest.ops.core.templates import SOME_ROWS, Template, templates

_FEWEST_BITS = 31
"""Sound generators of float64 may work from this many random bits."""
_PEAK_DENSITY = 0.4


class _Drawn(Sampled):
    def __init__(self) -> None:
        super().__init__(outputs=1)

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if "low" in attrs and attrs["low"] >= attrs["high"]:
            raise ValueError(f"low {attrs['low']:g} is not below high {attrs['high']:g}")
        return super().infer(shapes, attrs)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return None

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", "N", "G,M,N", M=SOME_ROWS)


def _step_of(unit: float) -> float:
    """The gap between the numbers of a generator that fills the fraction of a float in [1, 2)."""
    return max(2 * unit, 2.0**-_FEWEST_BITS)


def _uniform(x: Array, *, low: float, high: float, seed: int) -> Array:
    return low + (high - low) * Draw(seed, 0, x.size).uniform().reshape(x.shape)


def _uniform_standing(
    precision: Precision, y: Array, x: Array, *, low: float, high: float, seed: int
) -> Standing:
    dtype, width, size = precision.dtype, high - low, max(abs(low), abs(high))
    # low + width·u can round past a limit, unless that is all but a change of u's exponent.
    is_exact = low in (0, -high) and math.frexp(high)[0] == 0.5
    error = 0.0 if is_exact else 2 * precision.unit * (width + size)
    least, most = rounded(np.array([low - error, high + error]), dtype)
    gap = float(spacing(np.array(min(size, dtype.highest)), dtype))
    blur = _step_of(dtype.unit_roundoff) + (error + gap) / width
    return Standing(
        {f"outside [{low:g}, {high:g}]": ~((y >= least) & (y <= most))},
        {"by value": Rank((y - low) / width)},
        slack=blur if size <= dtype.highest else 1.0,
        likeliest=2 * blur if size <= dtype.highest else 1.0,
    )


def _normal(x: Array, *, mean: float, std: float, seed: int) -> Array:
    return mean + std * Draw(seed, 0, x.size).normal().reshape(x.shape)


def _normal_standing(
    precision: Precision, y: Array, x: Array, *, mean: float, std: float, seed: int
) -> Standing:
    dtype, reach = precision.dtype, FAR_TAIL * std + 2 * precision.unit * abs(mean)
    least, most = rounded(np.array([mean - reach, mean + reach]), dtype)
    # The density times a value's size is largest within a deviation of the mean.
    size = (abs(mean) + std) / std
    rounding = (dtype.unit_roundoff + 2 * precision.unit) * size
    underflow = (dtype.smallest_subnormal + precision.tiny) / std
    blur = 2 * _step_of(precision.unit) + _PEAK_DENSITY * (rounding + underflow)
    fits = np.isfinite(least) and np.isfinite(most)
    return Standing(
        {f"not within {FAR_TAIL} deviations of {mean:g}": ~((y >= least) & (y <= most))},
        {"by value": Rank(erfc((mean - y) / (std * math.sqrt(2))) / 2)},
        slack=blur if fits else 1.0,
        likeliest=2 * blur if fits else 1.0,
    )


def _generator(
    name: str,
    reference: Callable[..., Array],
    standing: Callable[..., Standing],
    settings: tuple[Attr, ...],
    aliases: tuple[str, ...],
) -> Op:
    return Op(
        name,
        reference,
        None,
        (Input("x", {"random": ordinary}, role="shape"),),
        attrs=(*settings, SEED),
        geometry=_Drawn(),
        aliases=aliases,
        distribution=standing,
        is_worth_drawing=lambda step, data: data == "random",
    )


random_uniform = _generator(
    "random_uniform",
    _uniform,
    _uniform_standing,
    (
        Attr("low", attrs.real, 0.0, {"minval": attrs.real}, (0, -1, 0.25)),
        Attr("high", attrs.real, 1.0, {"maxval": attrs.real}, (1, 3, 100)),
    ),
    ("random_uniform_like", "rand_like", "uniform_real"),
)
random_normal = _generator(
    "random_normal",
    _normal,
    _normal_standing,
    (
        Attr("mean", attrs.real, 0.0, examples=(0, 1, -3)),
        Attr(
            "std",
            attrs.positive,
            1.0,
            {"scale": attrs.positive, "stddev": attrs.positive},
            (1, 2, 0.5),
        ),
    ),
    ("random_normal_like", "randn_like", "standard_normal"),
)
