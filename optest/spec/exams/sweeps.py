"""The covering arrays that make up an exam: the main one, and those for what it seldom gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.ops.core.templates import EMPTY, SizeClass
from optest.spec.exams.covering import FORM, Choice, Covering
from optest.spec.exams.factors import (
    ATTR,
    BEFORE,
    DATA,
    SIZE,
    Factors,
    class_of,
    with_a_plain_choice,
)
from optest.spec.exams.levels import LARGE, UNLIMITED, Cost
from optest.spec.exams.space import Space
from optest.spec.sizes import Sizes

ALIKE, LARGER, NAN, OTHER = "alike", "larger", "nan", "other_"
"""The kinds of call before a test. The last is followed by an attr's name."""


@dataclass(frozen=True)
class Sweep:
    name: str
    covering: Covering
    strengths: tuple[int, int, int]
    """At each level. 0 leaves it out."""
    budget: Cost | None = None
    """In place of the level's."""


def sweeps_of(
    factors: Factors, space: Space, dtype: str, given: Sequence[Sizes]
) -> Iterator[Sweep]:
    for sweep in _sweeps(factors, space, dtype, given):
        sweep.covering.factors = _with_every_size(sweep.covering.factors, factors)
        yield sweep


def _with_every_size(kept: Mapping[str, Sequence[Choice]], factors: Factors) -> Factors:
    """A kernel's conditions may leave a form none of the classes that a sweep keeps."""
    found = {name: list(choices) for name, choices in kept.items()}
    for form in (choice.value for choice in kept[FORM]):
        for name in (SIZE + size for size in form.kinds):
            if not any(form in choice.value for choice in found[name]):
                own = {form: next(c.value[form] for c in factors[name] if form in c.value)}
                found[name].append(Choice(name, own, forms=own))
    return found


def _sweeps(factors: Factors, space: Space, dtype: str, given: Sequence[Sizes]) -> Iterator[Sweep]:
    sizes = [name for name in factors if name.startswith(SIZE)]
    usual = _keeping(factors, sizes, lambda each: each != EMPTY and not each.is_very_long)
    unveiled = {name: [each for each in usual[name] if not each.veil] for name in usual}
    plain = {name: choices[:1] for name, choices in usual.items()}
    plain |= {name: unveiled[name] for name in sizes}
    varied = plain | {name: unveiled[name] for name in usual if name.startswith((ATTR, DATA))}
    yield _sweep("main", usual, (1, 2, 3))
    # A fast path often asks that all sizes be aligned at once.
    yield _sweep("aligned", varied | _aligned(usual, sizes, 64), (1, 2, 3), sizes)
    tiles = {name: choices[:1] for name, choices in _aligned(usual, sizes, 128).items()}
    yield _sweep("tiles", varied | tiles, (0, 1, 2), [DATA])
    yield from _extremes(factors, usual, unveiled, sizes)
    turned = [f"{name}+{turn}" for name, count in space.turns.items() for turn in range(count)]
    if turned:
        patterns = {DATA: [Choice(DATA, name) for name in turned]}
        yield _sweep("patterns", plain | patterns, (0, 1, 2), [DATA])
    yield from _given(usual, sizes, given)
    # Last, since what they leave behind in a faulty kernel may spoil later tests.
    short = _keeping(plain, sizes, lambda each: not each.is_long)
    if others := [Choice(BEFORE, OTHER + name) for name in space.records]:
        yield _sweep("other attrs", short | {BEFORE: others}, (0, 1, 2), [BEFORE])
    kinds = [ALIKE, LARGER, *[NAN] * (DTYPES[dtype].is_float and "nonfinite" in space.data)]
    before = {BEFORE: [Choice(BEFORE, kind) for kind in kinds]}
    yield _sweep("sequences", short | before, (1, 2, 2), [BEFORE])


def _extremes(
    factors: Factors, usual: Factors, unveiled: Factors, sizes: Sequence[str]
) -> Iterator[Sweep]:
    """An empty axis in each arrangement, a very long one with all data, and one large tensor."""
    small = {name: choices[:1] for name, choices in unveiled.items()}
    least = {name: [min(unveiled[name], key=lambda c: class_of(c).values)] for name in sizes}
    large: Factors = {}
    for name in sizes:
        for choice in (replace(c, veil="") for c in factors[name] if c not in usual[name]):
            forms = [form for form in unveiled[FORM] if form.value in choice.value]
            alone = small | {name: [choice], FORM: forms[:1]}
            if forms and class_of(choice) == EMPTY:
                yield _sweep(f"empty {name}", alone, (1, 0, 0), [name])
                yield _sweep(
                    f"empties {name}", alone | {FORM: forms[1:] or forms}, (0, 1, 1), [FORM]
                )
            elif forms:
                thin = alone | least | {name: [choice], DATA: unveiled[DATA]}
                yield _sweep(f"longest {name}", thin, (0, 1, 1), [DATA])
                large = alone if forms[0] is unveiled[FORM][0] else large
    for name in (name for name in sizes if large and large[name] == small[name]):
        if wider := [each for each in unveiled[name] if 16 < class_of(each).values[0] < 64]:
            sweep = _sweep("large", large | {name: wider[:1]}, (0, 1, 1), [name])
            yield replace(sweep, budget=LARGE)
            break


def _sweep(
    name: str, factors: Factors, strengths: tuple[int, int, int], focus: Sequence[str] = ()
) -> Sweep:
    plain_on_ties = [each for each in factors if not each.startswith((SIZE, DATA))]
    return Sweep(name, Covering(factors, focus=focus, plain_on_ties=plain_on_ties), strengths)


def _keeping(factors: Factors, sizes: Sequence[str], keeps: Callable[[SizeClass], Any]) -> Factors:
    kept = {name: [each for each in factors[name] if keeps(class_of(each))] for name in sizes}
    return factors | {name: choices for name, choices in kept.items() if choices}


def _aligned(factors: Factors, sizes: Sequence[str], unit: int) -> Factors:
    """The aligned classes, each with just its multiples of `unit` where it has any."""
    found = {}
    for name in sizes:
        choices = [choice for choice in factors[name] if class_of(choice).is_aligned]
        if any(max(class_of(choice).values) > 1 for choice in choices):
            ordered = sorted(choices, key=lambda choice: class_of(choice).values == (1,))
            found[name] = with_a_plain_choice([_multiples(each, unit) for each in ordered])
    return found


def _multiples(choice: Choice, unit: int) -> Choice:
    by_form = {
        form: replace(each, values=tuple(v for v in each.values if v % unit == 0) or each.values)
        for form, each in choice.value.items()
    }
    return replace(choice, value=by_form)


def _given(factors: Factors, sizes: Sequence[str], given: Sequence[Sizes]) -> Iterator[Sweep]:
    """Sizes that matter to the user meet every other choice, whatever that costs."""
    for pinned in filter(None, given):
        forms = [form for form in factors[FORM] if pinned.keys() <= form.value.kinds.keys()]
        own = _keeping(factors, sizes, lambda each: not each.is_long) | {FORM: forms}
        for name, size in pinned.items():
            by_form = {form.value: SizeClass("a given size", (size,)) for form in forms}
            own[SIZE + name] = [Choice(SIZE + name, by_form, forms=by_form)]
        if forms:
            own[FORM] = with_a_plain_choice(forms)
            yield replace(_sweep(f"given {dict(pinned)}", own, (1, 1, 2)), budget=UNLIMITED)
