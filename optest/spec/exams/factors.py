"""Cuts an exam's space into the factors of its covering arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from optest.ops.core.templates import SizeClass
from optest.spec.exams.covering import FORM, Choice
from optest.spec.exams.fitting import Fit, Fitter
from optest.spec.exams.forms import Form
from optest.spec.exams.questions import Parts, Unaskable
from optest.spec.exams.space import OWN_DEFAULT, Space, is_nonfinite

SIZE, ATTR, LAYOUT, PART = "size ", "attr ", "layout ", "part "
"""What the names of factors start with."""
LISTED, DATA, BEFORE = "listed", "data", "before"

Factors = dict[str, list[Choice]]
ByForm = Mapping[Form, SizeClass]
"""The value of a size's choice: its class, as it fits each form."""


def factors_of(fitter: Fitter, fits: Sequence[Fit], space: Space) -> Factors:
    forms = [Choice(FORM, fit.form, "+".join(_features(fit))) for fit in fits]
    factors: Factors = {FORM: forms}
    for fit in fits:
        for name, kind in fit.kinds.items():
            for each in kind:
                choice = _choice(factors, SIZE + name, lambda c, n=each.name: class_of(c).name == n)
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
    factors[DATA] = [Choice(DATA, name, "nonfinite" * is_nonfinite(name)) for name in space.data]
    for parts in space.parts:
        name = PART + parts.label
        factors[name] = [Choice(name, Parts()), Choice(name, parts, parts.label)]
    return {name: with_a_plain_choice(choices) for name, choices in factors.items() if choices}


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


def class_of(choice: Choice) -> SizeClass:
    by_form: ByForm = choice.value
    return next(iter(by_form.values()))


def with_a_plain_choice(choices: list[Choice]) -> list[Choice]:
    """What is all that a kernel takes can hide nothing."""
    if all(choice.veil for choice in choices):
        return [replace(choice, veil="") for choice in choices]
    return sorted(choices, key=lambda choice: bool(choice.veil))
