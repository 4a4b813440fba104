"""Data for each input of a traced op, from what its graph does with that input.

An input borrows the hard data of the catalogue's op that mixes it, or of the op that its steps
amount to: a mean of squares is a variance, and a sum of exponentials a softmax.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from optest.data.domains import keep_within
from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw
from optest.model.programs import Step, Tensor
from optest.ops.catalogue.binary.records import less
from optest.ops.catalogue.normalisation.recipes import WEIGHTS
from optest.ops.catalogue.reduction import recipes as reductions
from optest.ops.core import row_recipes as rows
from optest.ops.core.forms import input_named
from optest.ops.core.geometry import normalise_axes
from optest.ops.core.recipes import Recipe, Recipes, Site, ordinary, pointwise, sprinkled
from optest.ops.core.row_recipes import ByRow, Pattern
from optest.ops.reference.tracing.domains import ANYTHING, Domain, domains_of
from optest.ops.reference.tracing.traces import Trace
from optest.ops.reference.tracing.uses import Use, Uses, uses_of
from optest.ops.registry import op_of, record_of

_MODERATE = 120
"""Past where exp overflows in float32, and small enough for a product of two to fit float16."""
_DECIDING = (
    "<compare>",
    "<ranks>",
    "<classify>",
    "<levels>",
    "cast",
    "argmax",
    "argmin",
    "sign",
    "sort",
)
"""Sound kernels differ on what these make of NaN."""
_NAN_ROWS = (rows.spike(-1, math.nan), rows.plain, lambda block: block.at(0, math.nan), rows.plain)
_SMALL_ROWS = tuple(map(reductions.scaled, (0, 1e-3, 1e-6)))


@dataclass(frozen=True)
class _Adapted:
    """A recipe, shown another site and with its values changed afterwards."""

    recipe: Recipe
    site: Callable[[Site], Site] = lambda site: site
    change: Callable[[Array, Draw, Site], Array] = lambda values, draw, site: values

    @property
    def patterns(self) -> Sequence[Pattern]:
        return getattr(self.recipe, "patterns", ())

    def __call__(self, draw: Draw, site: Site) -> Array:
        return self.change(self.recipe(draw, self.site(site)), draw, site)


def data_for(trace: Trace, step: Step) -> dict[str, Recipes]:
    domains, found = domains_of(trace.steps), dict[str, Recipes]()
    working = [
        each for each in trace.steps if each.inputs and not (each.is_glue and op_of(each).carry)
    ]
    working = [each for each in working if each.op not in ("<rounded>", "<copy>")]
    if [each.op for each in working] == ["<ranks>", "sort"]:  # one call, with its indices
        working = working[1:]
    for name, tensor in trace.inputs.items():
        uses, domain = uses_of(tensor, trace.steps), domains.get(tensor.key, ANYTHING)
        first = [use for use in uses.first if any(use.step is each for each in working)]
        is_alone = len(working) == len(first) == 1
        is_alone = is_alone and (not working[0].is_glue or working[0].op == "<compare>")
        is_main = name == step.main_input
        if is_alone and (borrowed := _borrowed(first[0], tensor)):
            found[name] = borrowed
        elif not DTYPES[tensor.dtype].is_float:
            found[name] = _whole_numbers(tensor, uses, domain, is_tests=tensor.dtype == step.dtype)
        else:
            mixes = not all(op_of(each).geometry.elementwise for each in working)
            recipes = _of_rows(tensor, uses) or _of_elements(uses, mixes=mixes, is_main=is_main)
            if is_main and not any(each.op in _DECIDING for each in trace.steps):
                recipes["nonfinite"] = rows.by_row(
                    _NAN_ROWS, lambda site: -1 if site.shape else None
                )
            found[name] = {data: _within(domain, data, each) for data, each in recipes.items()}
    return found


def _site_of(use: Use, site: Site) -> Site:
    shapes = {name: tensor.shape for name, tensor in use.step.inputs.items()}
    return replace(site, shape=shapes[use.name], attrs=use.step.attrs, shapes=shapes)


def _recipes_of(use: Use) -> Recipes:
    name, through = use.step.op, use.path.through
    if name in ("sum", "mean", "max") and "exp" in through:
        return reductions.logits()
    if name in ("sum", "mean") and not through.isdisjoint(("square", "pow")):
        return reductions.squared()
    if name == "<compare>":
        return input_named(less, use.name).data
    if name == "<cumprod>":
        return reductions.FACTORS
    return (
        reductions.ranked(1)
        if name == "<ranks>"
        else input_named(record_of(use.step), use.name).data
    )


def _borrowed(use: Use, given: Tensor) -> dict[str, Recipe]:
    """Empty where the op's rows cannot be found in the input."""
    recipes, operand = _recipes_of(use), use.step.inputs[use.name]
    if use.path.is_whole(operand):
        site = partial(_site_of, use)
        return {name: r if r is ordinary else _Adapted(r, site) for name, r in recipes.items()}
    found: dict[str, Recipe] = {}
    for name, recipe in recipes.items():
        if isinstance(recipe, ByRow) and (axes := _row_axes(use, recipe, given)):
            moved = replace(recipe, axes=partial(lambda axes, site: axes, axes))
            found[name] = _Adapted(moved, partial(replace, shape=use.path.shape))
    return {"random": ordinary, **found} if "edge" in found else {}


def _row_axes(use: Use, recipe: ByRow, given: Tensor) -> tuple[int, ...]:
    site = _site_of(use, Site((), DTYPES[given.dtype], {}, {}))
    along = (use.path.axes[axis] for axis in normalise_axes(recipe.axes(site), site.shape))
    return tuple(sorted({axis for axis in along if axis is not None}))


def _of_rows(given: Tensor, uses: Uses) -> dict[str, Recipe]:
    """`edge` takes turns through the patterns of all the ops that mix the input along its rows."""
    mixing = [use for use in uses.mixing if not use.path.is_spread and _borrowed(use, given)]
    if not mixing:
        return {}
    # What comes before a sum says more than the sum does.
    mixing.sort(key=lambda use: use.path.through.isdisjoint(("exp", "square")))
    first, recipes = mixing[0], dict[str, Recipe]()
    for use in reversed(mixing):
        recipes |= {n: r for n, r in _borrowed(use, given).items() if not n.startswith("nonfinite")}
    is_masking = first.step.op == "softmax" and first.path.line and first.path.line[0] > 0
    if not (is_masking and len(uses.first) == 1):
        recipes.pop("masked", None)
    if isinstance(edge := _recipes_of(first).get("edge"), ByRow):
        rows_of = first.path.shape, _row_axes(first, edge, given)
        patterns = [*_patterns(mixing, given, rows_of), *_SMALL_ROWS, *_curve_patterns(uses)]
        along = ByRow(tuple(dict.fromkeys(patterns)), lambda site: rows_of[1])
        recipes["edge"] = _Adapted(along, partial(replace, shape=rows_of[0]))
    return recipes


def _patterns(mixing: Sequence[Use], given: Tensor, rows_of: object) -> Iterator[Pattern]:
    for use in {(use.step.op, use.path.through): use for use in mixing}.values():
        edge = _recipes_of(use).get("edge")
        if isinstance(edge, ByRow) and (use.path.shape, _row_axes(use, edge, given)) == rows_of:
            yield from edge.patterns


def _moderate(uses: Uses, *, second: bool) -> Recipes:
    top = max([_MODERATE, *(2 * abs(kink) for kink in uses.kinks)])
    return pointwise(
        kinks=_kinks(uses), second=second, domain=lambda values: values.clip(-top, top)
    )


def _kinks(uses: Uses) -> tuple[float, ...]:
    return tuple(dict.fromkeys([*uses.kinks, 0.0]))


def _curve_patterns(uses: Uses) -> Iterator[Pattern]:
    if uses.is_curved:
        hard = _moderate(uses, second=False)["edge"]
        yield lambda block: hard(block.draw, block.site)
    if uses.kinks:  # so that a difference of two inputs lands on a threshold too
        yield lambda block: np.rint(4 * block.noise) / 2


def _of_elements(uses: Uses, *, mixes: bool, is_main: bool) -> dict[str, Recipe]:
    if not mixes:
        recipes = pointwise(kinks=_kinks(uses), second=not is_main)
    else:
        recipes = _moderate(uses, second=not is_main) if uses.is_curved else WEIGHTS
    return {"random": ordinary, **{name: recipes[name] for name in ("edge", "extreme")}}


def _within(domain: Domain, data: str, recipe: Recipe) -> Recipe:
    def change(values: Array, draw: Draw, site: Site) -> Array:
        spoilt = ~np.isfinite(values)
        inside = values if data == "extreme" else values.clip(-site.large, site.large)
        if domain.nonzero:
            is_tiny = np.abs(inside) < max(site.small, site.dtype.smallest_normal)
            inside = np.where(is_tiny, 0.5 + draw.uniform(), inside)
        if (domain.low, domain.high) != (-math.inf, math.inf):
            low = 0 if -1e-3 < domain.low < 0 else domain.low  # an eps is no room to go below 0
            ends = low + site.small * (domain.nonzero or low != 0), domain.high - site.small
            inside = keep_within(inside, draw, ends, site.dtype, hard=data != "random")
        return np.where(spoilt, values, inside)

    return recipe if domain == ANYTHING and data == "random" else _Adapted(recipe, change=change)


def _whole_numbers(given: Tensor, uses: Uses, domain: Domain, *, is_tests: bool) -> Recipes:
    if given.dtype == "bool":
        return {"random": partial(_mask, 0.5, uses.keeps), "edge": partial(_mask, 0.1, uses.keeps)}
    if domain.is_index and math.isfinite(domain.high):
        ends = max(math.ceil(domain.low), 0), math.floor(domain.high) + 1
        if domain.distinct:
            return {"random": partial(_distinct, *ends)}
        ignored = [int(kink) for kink in uses.kinks if DTYPES[given.dtype].holds(kink)]
        return {
            "random": partial(_indices, *ends, ()),
            "edge": partial(_indices, *ends, (ends[0], ends[1] - 1, *ignored)),
        }
    for use in uses.mixing:
        is_index = input_named(record_of(use.step), use.name).role == "index"
        if (is_index or uses.first == [use]) and (borrowed := _borrowed(use, given)):
            return borrowed
    if DTYPES[given.dtype].itemsize == 1 or is_tests:
        return pointwise(kinks=_kinks(uses))
    # A position or a length.
    return {
        "random": lambda draw, site: draw.integers(1, 1 + max(map(_longest, site.shapes.values())))
    }


def _longest(shape: Sequence[int]) -> int:
    return max([1, *shape[-1:]])


def _mask(share: float, keeps: bool | None, draw: Draw, site: Site) -> Array:
    """Each row keeps its first score, since kernels differ on a softmax of nothing."""
    flags = draw.uniform() < share
    if keeps is None:
        return flags
    return np.asarray((flags | (draw.position % _longest(site.shape) == 0)) == keeps)


def _indices(low: int, high: int, specials: Sequence[int], draw: Draw, site: Site) -> Array:
    values = draw.integers(low, max(high, low + 1))
    if not specials:
        return values
    # The last is never one to ignore, so that a mean over the others exists.
    return np.where(
        draw.position < site.size - 1, sprinkled(draw, values, draw.pick(specials), 0.5), values
    )


def _distinct(low: int, high: int, draw: Draw, site: Site) -> Array:
    count = max(high - low, 1)
    stride = next(n for n in range(count * 5 // 8 + 1, 2 * count + 2) if math.gcd(n, count) == 1)
    return np.asarray(low + (draw.position * stride + draw.key % count) % count)


def writes_twice(trace: Trace) -> bool:
    """Whether it writes to more places than there are, so that which write wins is up to chance."""
    puts = (step for step in trace.steps if step.op == "<put>")
    return any(step.inputs["new"].size > step.inputs["x"].size for step in puts)
