"""Cuts an exam's space into factors, and those into the covering arrays that make it up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.ops.core.templates import EMPTY, SizeClass
from optest.spec.exams.covering import FORM, Choice, Covering
from optest.spec.exams.fitting import Fit, Fitter
from optest.spec.exams.forms import Form
from optest.spec.exams.questions import Parts, Unaskable
from optest.spec.exams.space import OWN_DEFAULT, Space
from optest.spec.sizes import Sizes

SIZE, ATTR, LAYOUT, PART = "size ", "attr ", "layout ", "part "
"""What the names of factors start with."""
LISTED, DATA, BEFORE = "listed", "data", "before"
_VECTOR = 64
"""Fast paths seldom ask for a multiple of more."""

Factors = dict[str, list[Choice]]
ByForm = Mapping[Form, SizeClass]
"""The value of a size's choice: its class, as it fits each form."""


@dataclass(frozen=True)
class Sweep:
    name: str
    covering: Covering
    strengths: tuple[int, int, int]
    """At each level. 0 leaves it out."""
    is_budgeted: bool = True


def factors_of(fitter: Fitter, fits: Sequence[Fit], space: Space) -> Factors:
    forms = [Choice(FORM, fit.form, "+".join(_features(fit))) for fit in fits]
    factors: Factors = {FORM: forms}
    for fit in fits:
        for name, kind in fit.kinds.items():
            for each in kind:
                choice = _choice(factors, SIZE + name, lambda c, n=each.name: _class(c).name == n)
                choice.veil, choice.is_long = f"{name}=1" * each.hides, each.is_long
                choice.value = choice.forms = {**(choice.value or {}), fit.form: each}
        for name, layouts in _layouts(fitter, fit, space).items():
            for layout in layouts:
                choice = _choice(factors, LAYOUT + name, lambda c, own=layout: c.value == own)
                choice.value, choice.veil = layout, "layout" * (layout != "contiguous")
                choice.forms = {*(choice.forms or ()), fit.form}
    added = {attr.name for step in fitter.examiner.case.chain for attr in step.op.growth.attrs}
    for name, values in space.attrs.items():
        open_forms = {fit.form for fit in fits if name not in fit.form.attrs}
        veils = [name * (name in added and value is not OWN_DEFAULT) for value in values]
        pairs = zip(values, veils, strict=True)
        factors[ATTR + name] = [Choice(ATTR + name, *pair, forms=open_forms) for pair in pairs]
    factors[LISTED] = [Choice(LISTED, n) for n in range(len(fitter.examiner.case.attrs))]
    factors[DATA] = [Choice(DATA, name, name * (name == "nonfinite")) for name in space.data]
    for parts in space.parts:
        name = PART + parts.label
        factors[name] = [Choice(name, Parts()), Choice(name, parts, parts.label)]
    return {name: _with_a_plain_choice(choices) for name, choices in factors.items() if choices}


def _features(fit: Fit) -> list[str]:
    return [feature for step in fit.test.program.forward for feature in step.features]


def _layouts(fitter: Fitter, fit: Fit, space: Space) -> dict[str, list[str]]:
    """Added inputs have layouts too."""
    example = fit.examples[0]
    added = sum((parts for parts in space.parts if parts.added_inputs), example.parts)
    try:
        return fitter.layouts(fit, fitter.examiner.test(replace(example, parts=added)))
    except Unaskable:
        return fitter.layouts(fit, fit.test)


def _choice(factors: Factors, name: str, is_it: Callable[..., bool]) -> Choice:
    choices = factors.setdefault(name, [])
    if not (found := next(filter(is_it, choices), None)):
        choices.append(found := Choice(name, None))
    return found


def _class(choice: Choice) -> SizeClass:
    by_form: ByForm = choice.value
    return next(iter(by_form.values()))


def _with_a_plain_choice(choices: list[Choice]) -> list[Choice]:
    """What is all that a kernel takes can hide nothing."""
    if all(choice.veil for choice in choices):
        return [replace(choice, veil="") for choice in choices]
    return sorted(choices, key=lambda choice: bool(choice.veil))


def sweeps_of(factors: Factors, space: Space, dtype: str, given: Sequence[Sizes]) -> list[Sweep]:
    sizes = [name for name in factors if name.startswith(SIZE)]
    usual = _keeping(factors, sizes, lambda each: each != EMPTY and not each.is_very_long)
    plain = {name: choices[:1] for name, choices in usual.items()}
    plain |= {name: [c for c in usual[name] if not c.veil] for name in sizes}
    small = plain | {name: plain[name][:1] for name in sizes}
    attrs = {n: [c for c in usual[n] if not c.veil] for n in usual if n.startswith(ATTR)}
    data = {DATA: [choice for choice in usual[DATA] if not choice.veil]}
    found = [
        _sweep("main", usual, (1, 2, 3)),
        _sweep("aligned", plain | _aligned(usual, sizes) | attrs | data, (1, 2, 3), sizes),
    ]
    for name in sizes:
        for choice in (replace(c, veil="") for c in factors[name] if c not in usual[name]):
            forms = [form for form in usual[FORM] if form.value in choice.value and not form.veil]
            alone = small | {name: [choice], FORM: forms[:1]}
            if forms and _class(choice) == EMPTY:
                found.append(_sweep(f"empty {name}", alone, (1, 0, 0), [name]))
                found.append(_sweep(f"empties {name}", alone | {FORM: forms}, (0, 1, 1), [FORM]))
            elif forms:
                found.append(_sweep(f"longest {name}", alone | data, (0, 1, 1), [DATA]))
    turned = [f"{name}+{turn}" for name, count in space.turns.items() for turn in range(count)]
    if turned:
        patterns = {DATA: [Choice(DATA, name) for name in turned]}
        found.append(_sweep("patterns", plain | patterns, (0, 1, 2), [DATA]))
    found += _given(usual, sizes, given)
    kinds = ["alike", "larger", *["nan"] * (DTYPES[dtype].is_float and "nonfinite" in space.data)]
    short = _keeping(plain, sizes, lambda each: not each.is_long)
    before = {BEFORE: [Choice(BEFORE, kind) for kind in kinds]}
    # Last, since what they leave behind in a faulty kernel may spoil later tests.
    return [*found, _sweep("sequences", short | before, (1, 2, 2), [BEFORE])]


def _sweep(
    name: str, factors: Factors, strengths: tuple[int, int, int], focus: Sequence[str] = ()
) -> Sweep:
    plain_on_ties = [each for each in factors if not each.startswith((SIZE, DATA))]
    return Sweep(name, Covering(factors, focus=focus, plain_on_ties=plain_on_ties), strengths)


def _keeping(factors: Factors, sizes: Sequence[str], keeps: Callable[[SizeClass], Any]) -> Factors:
    kept = {name: [each for each in factors[name] if keeps(_class(each))] for name in sizes}
    return factors | {name: choices for name, choices in kept.items() if choices}


def _aligned(factors: Factors, sizes: Sequence[str]) -> Factors:
    """A fast path often asks that all sizes be aligned at once, which pairs seldom give."""
    found = {}
    for name in sizes:
        choices = [choice for choice in factors[name] if _class(choice).is_aligned]
        if any(max(_class(choice).values) > 1 for choice in choices):
            ordered = sorted(choices, key=lambda choice: _class(choice).values == (1,))
            found[name] = _with_a_plain_choice(list(map(_in_whole_vectors, ordered)))
    return found


def _in_whole_vectors(choice: Choice) -> Choice:
    by_form = {
        form: replace(each, values=tuple(v for v in each.values if v % _VECTOR == 0) or each.values)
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
            own[FORM] = _with_a_plain_choice(forms)
            yield replace(_sweep(f"given {dict(pinned)}", own, (1, 1, 2)), is_budgeted=False)
