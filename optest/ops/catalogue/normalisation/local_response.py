"""Local response normalisation: each element over a power of its neighbours' mean square."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.normalisation.shapes import AlongChannels
from optest.ops.catalogue.reduction.recipes import scaled
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.recipes import Recipes, ordinary
from optest.ops.core.record import Input, Op, gradient_of


@dataclass(frozen=True)
class _Response:
    size: int
    alpha: float
    beta: float
    k: float

    def window(self, terms: Array, *, mirrored: bool = False) -> Array:
        """Sums over the channels in reach. An even window has one more before than after."""
        channels, total = terms.shape[1], terms.copy()
        before, after = (self.size // 2, (self.size - 1) // 2)[:: -1 if mirrored else 1]
        for step in range(1, min(before + 1, channels)):
            total[:, step:] += terms[:, :-step]
        for step in range(1, min(after + 1, channels)):
            total[:, :-step] += terms[:, step:]
        return total

    def base(self, x: Array) -> Array:
        return self.k + self.alpha / self.size * self.window(x * x)

    def power_error(self, precision: Precision, base: Array, exponent: float) -> Array:
        """Relative. The sum may slide along all channels, adding one and taking one away."""
        of_base = 6 * precision.unit + 2 * base.shape[1] * precision.work
        of_base += (2 + 2 * self.alpha) * precision.tiny / base
        of_exponent = (precision.unit + 3 * precision.work) * np.abs(np.log(base))
        return np.asarray(
            exponent * (of_base + of_exponent) + 3 * precision.unit + 8 * precision.work
        )


def _forward(x: Array, **settings: Any) -> Array:
    norm = _Response(**settings)
    return np.asarray(x * norm.base(x) ** -norm.beta)


def _forward_error(precision: Precision, y: Array, x: Array, **settings: Any) -> Array:
    norm = _Response(**settings)
    relative = norm.power_error(precision, norm.base(x), norm.beta)
    return np.asarray(np.abs(y) * relative + precision.tiny * np.abs(x))


def _gradient(x: Array, dy: Array, **settings: Any) -> Array:
    norm = _Response(**settings)
    base = norm.base(x)
    direct, slope = dy * base**-norm.beta, 2 * norm.alpha * norm.beta / norm.size
    return np.asarray(direct - slope * x * norm.window(direct * x / base, mirrored=True))


def _gradient_error(precision: Precision, dx: Array, x: Array, dy: Array, **settings: Any) -> Array:
    norm = _Response(**settings)
    base, size = norm.base(x), np.abs(x)
    direct, slope = np.abs(dy) * base**-norm.beta, 2 * norm.alpha * norm.beta / norm.size
    # Autodiff divides by the power twice, and then multiplies by the power's own slope.
    relative = norm.power_error(precision, base, 3 * norm.beta + 1) + 8 * precision.unit
    underflow = 4 * precision.tiny * (1 + base ** (norm.beta - 1))
    through = norm.window(direct * size / base * relative + underflow, mirrored=True)
    of_direct = direct * norm.power_error(precision, base, norm.beta) + precision.tiny * np.abs(dy)
    return np.asarray(of_direct + size * (slope * through + 4 * norm.size * precision.tiny))


def _channels(*patterns: rows.Pattern) -> Any:
    return rows.by_row(patterns, lambda site: 1)


_NAN_AT = (rows.spike(-1, np.nan), rows.plain, rows.spike(0, np.nan), rows.plain)
_DATA: Recipes = {
    "random": lambda draw, site: ordinary(draw, site, 3),
    "edge": _channels(scaled(200), rows.ramp, rows.spike(-1, 300), scaled(0), scaled(1e-3)),
    "nonfinite": _channels(*_NAN_AT),
}
local_response_norm = Op(
    "local_response_norm",
    _forward,
    _forward_error,
    (Input("x", _DATA),),
    attrs=(
        Attr("size", attrs.positive_count, examples=(1, 2, 3, 4, 9), typical=5),
        Attr("alpha", attrs.not_negative, 1e-4, examples=(1, 0.01), typical=0.5),
        Attr("beta", attrs.not_negative, 0.75, examples=(0.5, 1)),
        Attr("k", attrs.positive, 1.0, {"bias": attrs.positive}, (2, 0.5)),
    ),
    geometry=AlongChannels(),
    aliases=("lrn", "local_response_normalization"),
)
local_response_norm_grad = gradient_of(
    local_response_norm, "x dy", _gradient, _gradient_error, data={"dy": {"random": ordinary}}
)
