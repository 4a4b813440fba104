"""Finds the sizes, attrs and layouts that meet an exam's conditions: `require`, and a `when`."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.model.tests import Test
from optest.ops.core.templates import ANY_RANK, SizeClass, SizeKind
from optest.spec.exams.forms import Form, form_of
from optest.spec.exams.levels import Cost
from optest.spec.exams.questions import Examiner, Parts, Question, Unaskable
from optest.spec.exams.space import OWN_DEFAULT, Space, layouts_of
from optest.spec.sizes import unmet_requirements

_LARGEST = Cost(1 << 28, 1 << 40)
"""The search makes no test above this."""
_MOST_JOINT_MOVES = 1500
_ROOMY = 64
_POWERS = tuple(1 << bits for bits in range(1, 17))


@dataclass(frozen=True)
class Conditions:
    """What a kernel asks of its inputs."""

    unmet: Callable[[Test], Sequence[str]] = lambda test: ()
    """The conditions that a test fails, in the user's words."""
    constants: Sequence[Any] = ()
    """The values that they mention."""
    mixes_dtypes: bool = False
    limits_anything: bool = False


@dataclass
class NoFit(Exception):
    """With the conditions that the nearest input fails, or else why the op can take none."""

    unmet: Sequence[str] = ()
    refusal: Exception | None = None


@dataclass
class Fit:
    """A form, with the questions of that form that are known to meet the conditions."""

    examples: list[Question]
    test: Test
    kinds: dict[str, SizeKind] = field(default_factory=dict)

    @property
    def form(self) -> Form:
        return self.examples[0].form


class Fitter:
    def __init__(self, examiner: Examiner, space: Space, conditions: Conditions) -> None:
        self.examiner = examiner
        self.conditions = conditions
        self.is_limited = conditions.limits_anything or "require" in examiner.case.leaf.settings
        whole = (each for each in conditions.constants if type(each) is int)
        self.numbers = sorted({each for each in whole if 1 < each <= _LARGEST.elements})
        self.space = space
        self._nearest = NoFit()

    def _attr_values(self, name: str) -> list[Any]:
        """With those that the conditions mention, which an exam has only where it must."""
        dtype, record = DTYPES[self.examiner.dtype], self.space.records[name]
        return _distinct(
            [*self.space.attrs[name], *record.accepted(self.conditions.constants, dtype)]
        )

    def unmet(self, question: Question, test: Test) -> list[str]:
        if not self.is_limited:
            return []
        known = {"dtype": test.dtype, **self.examiner.attrs_of(question)}
        known |= question.form.all_sizes(question.sizes)
        return [*unmet_requirements(self.examiner.case.leaf, known), *self.conditions.unmet(test)]

    def _distance(self, question: Question) -> float:
        """How many conditions it fails. Infinite where the op itself cannot take it."""
        try:
            if not self.examiner.cost(question).within(_LARGEST):
                return math.inf
            unmet = self.unmet(question, self.examiner.test(question))
        except Unaskable as refusal:
            self._nearest.refusal = self._nearest.refusal or refusal.cause
            return math.inf
        if unmet and len(unmet) < (len(self._nearest.unmet) or math.inf):
            self._nearest.unmet = unmet
        return len(unmet)

    def fits(self, forms: Sequence[Form]) -> list[Fit]:
        """Raises NoFit."""
        others = list(self._other_forms(forms))
        for jointly, tried in itertools.product((False, True), (forms, others)):
            if found := [fit for form in tried if (fit := self._fit(form, jointly))]:
                return found
        raise self._nearest

    def _other_forms(self, forms: Sequence[Form]) -> Iterator[Form]:
        """For a kernel that wants an axis, or a number of axes, that the op's templates lack."""
        if forms[0].template is None:
            return
        for form in (*forms, *(form_of(template, {}) for template in ANY_RANK)):
            yield replace(form, attrs={})

    def _fit(self, form: Form, jointly: bool) -> Fit | None:
        attrs = {n: v[0] for n, v in self.space.attrs.items() if v[0] is not OWN_DEFAULT}
        attrs = {name: value for name, value in attrs.items() if name not in form.attrs}
        sizes = {name: max(3, kind[0].values[0]) for name, kind in form.kinds.items()}
        start = Question(form, sizes, attrs, data=self.space.data[0])
        if (first := self._search(start, jointly)) is None:
            return None
        first = self._tied(first)
        examples = [first]
        if self.is_limited and self._distance(roomy := self._roomy(first)) == 0:
            examples.append(roomy)
        fit = Fit(examples, self.examiner.test(first))
        for name, kind in first.form.kinds.items():
            fit.kinds[name] = self._classes(examples, name, kind) if self.is_limited else kind
        return fit

    def _roomy(self, question: Question) -> Question:
        """A second example, for conditions that small sizes make hard, as `k <= N // 2`."""
        for name, size in question.sizes.items():
            larger = _resized(question, {name: _ROOMY})
            if size < _ROOMY and self._distance(larger) == 0:
                question = larger
        return question

    def _search(self, question: Question, jointly: bool) -> Question | None:
        distance = self._distance(question)
        while distance:
            moves = self._moves(question, is_askable=distance < math.inf)
            moves = itertools.chain(moves, self._joint_moves(question) if jointly else ())
            scored = ((self._distance(each), each) for each in moves)
            if (nearer := next((pair for pair in scored if pair[0] < distance), None)) is None:
                return None
            distance, question = nearer
        return question

    def _moves(self, question: Question, *, is_askable: bool) -> Iterator[Question]:
        for name in self.space.attrs:
            if name not in question.form.attrs:
                yield from (with_attr(question, name, value) for value in self._attr_values(name))
        yield from (replace(question, listed=n) for n in range(len(self.examiner.case.attrs)))
        near = {each + step for each in self.numbers for step in (-1, 0, 1)}
        for size in sorted({1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024, *near}):
            yield from (_resized(question, {name: size}) for name in question.sizes)
            yield _resized(question, dict.fromkeys(question.sizes, size))
        if is_askable:
            yield from (replace(question, parts=question.parts + p) for p in self.space.parts)
            yield from (replace(question, data=name) for name in self.space.data)
            layouts = layouts_of(self.examiner.case, self.examiner.test(question))
            for name, own in layouts.items():
                for layout in own:
                    yield replace(question, layouts={**question.layouts, name: layout})

    def _joint_moves(self, question: Question) -> Iterator[Question]:
        values = itertools.product([*self.numbers, 1], repeat=len(question.sizes))
        for sizes in itertools.islice(values, _MOST_JOINT_MOVES):
            yield _resized(question, dict(zip(question.sizes, sizes, strict=True)))

    def _tied(self, question: Question) -> Question:
        """Sizes that can only change together become one."""
        if not self.is_limited:
            return question
        for size in dict.fromkeys(question.sizes.values()):
            stuck = [
                name
                for name, own in question.sizes.items()
                if own == size and self._distance(_resized(question, {name: 2 * size})) > 0
            ]
            together = _resized(question, dict.fromkeys(stuck, 2 * size))
            if len(stuck) > 1 and self._distance(together) == 0:
                form, tied = question.form, dict.fromkeys(stuck[:-1], stuck[-1])
                same = {name: tied.get(other, other) for name, other in form.same.items()} | tied
                kinds = {name: kind for name, kind in form.kinds.items() if name not in tied}
                sizes = {name: question.sizes[name] for name in kinds}
                question = replace(
                    question, form=replace(form, kinds=kinds, same=same), sizes=sizes
                )
        return question

    def allows(self, examples: Iterable[Question], change: Callable[[Question], Question]) -> bool:
        """Whether some example still meets the conditions, or none can tell."""
        if not self.is_limited:
            return True
        distances = (self._distance(change(example)) for example in examples)
        return any(distance in (0, math.inf) for distance in distances)

    def _classes(self, examples: Sequence[Question], name: str, kind: SizeKind) -> SizeKind:
        """Each class keeps the sizes that fit. One with none takes the nearest size that does."""
        verdicts: dict[int, bool] = {}

        def fits(size: int) -> bool:
            if size not in verdicts:
                verdicts[size] = self.allows(examples, lambda each: _resized(each, {name: size}))
            return verdicts[size]

        known = examples[0].sizes[name]
        classes = [replace(each, values=tuple(filter(fits, each.values))) for each in kind]
        if tuple(classes) == kind:
            return kind
        taken = {each.values[0] for each in classes if each.values}
        for index, (each, usual) in enumerate(zip(classes, kind, strict=True)):
            if not each.values and usual.values[0] > 1:
                near = (size for size in self._near(usual.values[0], known) if size not in taken)
                if size := next(filter(fits, near), None):
                    classes[index] = replace(each, values=(size,))
                    taken.add(size)
        limits = [n for n in self.numbers if n not in taken and fits(n) and not fits(n + 1)]
        limits += [known] * (not any(known in each.values for each in classes))
        classes += (SizeClass(f"the size {n}", (n,), n > 512) for n in dict.fromkeys(limits))
        return tuple(sorted((c for c in classes if c.values), key=lambda c: known not in c.values))

    def _near(self, size: int, known: int) -> list[int]:
        """The nearest first, and none much larger than both."""
        sizes = {*_POWERS, *(n + step for n in self.numbers for step in (-1, 0, 1))}
        for unit in (known, *self.numbers):
            sizes |= {(size // unit + step) * unit for step in range(4)}
        within = (each for each in sorted(sizes) if 1 < each <= max(2 * size, 3 * known))
        return sorted(within, key=lambda each: max(each / size, size / each))

    def narrowed(self, fits: Sequence[Fit]) -> Space:
        """The space, less what no example can be changed to."""
        examples = [example for fit in fits for example in fit.examples]
        attrs: dict[str, list[Any]] = {}
        for name, usual in self.space.attrs.items():
            open_ones = [each for each in examples if name not in each.form.attrs]
            taken = [each.attrs.get(name, OWN_DEFAULT) for each in open_ones]
            others = (v for v in usual if self.allows(open_ones, _changing(name, v)))
            attrs[name] = _distinct([*taken, *others]) if open_ones else []
        data = [n for n in self.space.data if self.allows(examples, _setting("data", n))]
        needed = examples[0].parts
        parts = [p for p in self.space.parts if self.allows(examples, _setting("parts", p))]
        return replace(self.space, attrs=attrs, data=data, parts=parts * (needed == Parts()))

    def layouts(self, fit: Fit, test: Test) -> dict[str, list[str]]:
        """By input, with the example's own first."""
        example, found = fit.examples[0], {}
        for name, layouts in layouts_of(self.examiner.case, test).items():
            own = [example.layouts[name]] if name in example.layouts else []
            changes = (
                (each, _setting("layouts", {**example.layouts, name: each})) for each in layouts
            )
            allowed = (each for each, change in changes if self.allows([example], change))
            found[name] = list(dict.fromkeys([*own, *allowed]))
        return found


def with_attr(question: Question, name: str, value: Any) -> Question:
    attrs = {key: own for key, own in question.attrs.items() if key != name}
    return replace(question, attrs=attrs if value is OWN_DEFAULT else {**attrs, name: value})


def _changing(name: str, value: Any) -> Callable[[Question], Question]:
    return lambda question: with_attr(question, name, value)


def _setting(key: str, value: Any) -> Callable[[Question], Question]:
    return lambda question: replace(question, **{key: value})


def _resized(question: Question, sizes: Mapping[str, int]) -> Question:
    return replace(question, sizes={**question.sizes, **sizes})


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
