"""Recipes for an op's own data: `random`, `edge`, `nonfinite` and `extreme`.

A recipe gives one block of one input. It draws from `Draw` alone and makes the same calls for
every block, so its numbers do not depend on the platform or on how the tensor is cut.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw
from optest.frozen import frozen
from optest.model.programs import Attrs, Shape

STANDARD_DATA = ("random", "edge", "nonfinite", "extreme")
INITIAL = "initial"
"""Data in which a module's parameters are as its constructor leaves them."""
NONFINITE = (math.nan, -math.inf, math.inf)


@frozen
class Site:
    """The input that a recipe fills."""

    shape: Shape
    dtype: DType
    attrs: Attrs
    shapes: Mapping[str, Shape]
    """Of all the inputs."""
    turn: int = 0
    """The pattern with which the first row starts, where rows take turns."""
    name: str = ""
    """As its op calls it."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def large(self) -> float:
        """Near the top of a narrow dtype, while its fourth power fits the working type."""
        return min(0.9 * self.dtype.highest, 1e70 if self.dtype.name == "float64" else 1e9)

    @property
    def small(self) -> float:
        return max(self.dtype.smallest_subnormal, 1e-70 if self.dtype.name == "float64" else 1e-9)


Recipe = Callable[[Draw, Site], Array]
Recipes = Mapping[str, Recipe]


def ordinary(draw: Draw, site: Site, sigma: float = 1.0) -> Array:
    """Signed random data of a modest size, in any dtype."""
    if site.dtype.is_float:
        values = draw.normal()
        return values if sigma == 1 else values * sigma
    return draw.integers(max(int(site.dtype.lowest), -100), min(int(site.dtype.highest), 100) + 1)


def is_ordinary(recipe: Recipe) -> bool:
    """Whether it is `ordinary`, with any sigma."""
    return getattr(recipe, "func", recipe) is ordinary


def any_magnitude(draw: Draw, low: float, high: float) -> Array:
    """Either sign, with the exponent spread evenly between those of `low` and `high`."""
    exponents = draw.integers(math.frexp(low)[1], math.frexp(high)[1]).astype(np.int32)
    values: Array = np.ldexp(0.5 + draw.uniform() / 2, exponents) * draw.pick((-1.0, 1.0))
    return values


def sprinkled(draw: Draw, values: Array, others: Array, share: float) -> Array:
    return np.where(draw.uniform() < share, others, values)


@cache
def _hard_floats(dtype: DType, kinks: tuple[float, ...], small: float, large: float) -> Array:
    """Kinks first, so that a short tensor holds them; then their neighbours and the rest."""
    at = rounded(np.array(kinks, np.float64), dtype)
    step = np.maximum(spacing(np.abs(at), dtype), small)
    # Past these, exp overflows in float16, float32 and float64, or saturates a sum with 1.
    sizes = np.array([100, 1, large, small, 0.5, 1000, 12, 20, 1e-4, 2.5, 6, 45, 89, 300, 710])
    signed = np.stack([sizes, -sizes], axis=1).ravel()
    values = np.concatenate([at, signed[:8], at - step, at + step, [0.0, -0.0], signed[8:]])
    return np.asarray(values[np.abs(values) <= large])


def _hard_integers(dtype: DType, *, limits: bool) -> Array:
    """Past 2²⁴ and 2⁵³ a float loses them."""
    low, high = int(dtype.lowest), int(dtype.highest)
    sizes = [1, (1 << 53) + 1, (1 << 24) + 1, high // 2, 2, 7, 46_341, (1 << 32) + 1]
    values = [0, *(sign * size for size in sizes if size <= max(high // 2, 1) for sign in (1, -1))]
    values = [high, low, high - 1, low + 1] * limits + values
    return np.array([value for value in values if low <= value <= high], dtype.wide)


def _limits(dtype: DType) -> Array:
    top, bottom = dtype.highest, dtype.smallest_normal
    sizes = [top, dtype.smallest_subnormal, bottom, top / 2, bottom / 2, math.sqrt(top) * 2]
    return np.array([sign * size for size in [*sizes, math.sqrt(bottom) / 2] for sign in (1, -1)])


def _with_specials(draw: Draw, site: Site, base: Array, specials: Array, second: bool) -> Array:
    """Specials at the start, at the end (a kernel's tail) and at random places between."""
    base = base.astype(specials.dtype, copy=False)
    values = sprinkled(draw, base, draw.pick(specials), 0.3)
    values = sprinkled(draw, values, draw.pick(specials[:3]), 0.2)
    position, from_end = draw.position, site.size - 1 - draw.position
    in_order = specials[np.where(position < len(specials), position, from_end) % len(specials)]
    placed = (position < len(specials)) | (from_end < 3)
    if second:  # equal to the first operand at every other place, and ordinary between
        in_order = np.where(np.minimum(position, from_end) % 2 == 0, in_order, base)
    return np.where(placed, in_order, values)


def unlisted(draw: Draw, site: Site) -> Array:
    """Marks the places at which `pointwise` never lists its special values in order."""
    return np.asarray((draw.position >= 48) & (draw.position < site.size - 3))


def pointwise(
    *,
    kinks: Sequence[float] = (0.0,),
    sigma: float = 1.0,
    domain: Callable[[Array], Array] | None = None,
    second: bool = False,
) -> Recipes:
    """Data for an operand of an elementwise op.

    `domain` maps any values into the op's domain; `nonfinite` goes outside it on purpose.
    `second` marks the second operand of a binary op, which ties with the first here and there.
    """
    inside = domain or (lambda values: values)

    def hard(draw: Draw, site: Site, limits: bool) -> Array:
        dtype, base = site.dtype, ordinary(draw, site, sigma)
        if not dtype.is_float:
            specials = _hard_integers(dtype, limits=limits)
        elif limits:
            specials = _limits(dtype)
            base = sprinkled(
                draw, base, any_magnitude(draw, dtype.smallest_normal, dtype.highest), 0.6
            )
        else:
            specials = _hard_floats(dtype, tuple(kinks), site.small, site.large)
            base = sprinkled(draw, base, any_magnitude(draw, site.small, site.large), 0.3)
            base = sprinkled(draw, base, ordinary(draw, site, 8 * sigma), 0.3)
        return inside(_with_specials(draw, site, base, specials, second))

    def nonfinite(draw: Draw, site: Site) -> Array:
        if not site.dtype.is_float:
            return hard(draw, site, limits=False)
        specials = np.array([*NONFINITE, 0.0, -1.5, 1.5])
        # Turned for the second operand, so that each NaN meets a number.
        specials = np.roll(specials, 1) if second else specials
        return _with_specials(draw, site, inside(ordinary(draw, site, sigma)), specials, False)

    plain = partial(ordinary, sigma=sigma)
    return {
        "random": (lambda draw, site: inside(plain(draw, site))) if domain else plain,
        "edge": lambda draw, site: hard(draw, site, limits=False),
        "nonfinite": nonfinite,
        "extreme": lambda draw, site: hard(draw, site, limits=True),
    }


def _upstream(others: Callable[[Draw], Array], share: float) -> Recipe:
    def recipe(draw: Draw, site: Site) -> Array:
        base = ordinary(draw, site)
        # Plain where the other inputs list their special values, so as to hide none of them.
        return np.where(unlisted(draw, site), sprinkled(draw, base, others(draw), share), base)

    return recipe


def shrinking(draw: Draw, site: Site) -> Array:
    """Factors so small that a sum of their products with any finite values stays finite."""
    if not site.dtype.is_float:
        return ordinary(draw, site)
    shares: Array = 2 * draw.uniform() - 1
    return shares if site.dtype.highest < 1e5 else shares / site.size


UPSTREAM: Recipes = {
    "random": ordinary,
    "edge": _upstream(lambda draw: any_magnitude(draw, 1e-3, 16) * draw.pick((0.0, 1, 1)), 0.2),
    "nonfinite": _upstream(lambda draw: draw.pick(NONFINITE), 0.02),
    "extreme": shrinking,
}
"""For an upstream gradient."""
