"""Drafts for an op of the user's own, whose shapes follow from named sizes, as in its exam."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from random import Random

from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS
from optest.model.programs import Program, Shape
from optest.model.tests import Test
from optest.ops.core.recipes import STANDARD_DATA
from optest.ops.registry import recipes_of
from optest.spec.cases import Case
from optest.spec.exams.forms import Form, forms_of
from optest.spec.exams.questions import Examiner, Question, Unaskable
from optest.spec.exams.space import OWN_DEFAULT, is_nonfinite, layouts_of, space_of
from optest.syntax.problems import usage_error
from optest.tools.fuzz import shrinking
from optest.tools.fuzz.draft import Draft
from optest.tools.fuzz.drawing import MOST_TRIES, Space


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnDraft(Draft):
    case: Case
    form: Form
    sizes: Mapping[str, int]

    def _drawn(self) -> Test:
        """Raises Unaskable."""
        examiner = Examiner(self.case, self.op.name, self.dtype, self.backward, self.seed)
        question = Question(self.form, self.sizes, self.attrs, data=self.data)
        test = examiner.test(question)
        able = (name for name, own in layouts_of(self.case, test).items() if self.layout in own)
        layouts = dict.fromkeys(able, self.layout) if self.layout != "contiguous" else {}
        return examiner.test(replace(question, layouts=layouts))

    def completed(self) -> "OwnDraft | None":
        try:
            return replace(self, shapes={t.name: t.shape for t in self._drawn().program.operands})
        except Unaskable:
            return None

    @property
    def label(self) -> str:
        return self._drawn().id

    def program(self) -> Program:
        return self._drawn().program

    def planned(self, timeout: float) -> Test:
        test = self._drawn()
        sources = {tensor.name: self.source_of(tensor) for tensor in test.program.inputs}
        inputs = tuple(replace(p, source=sources[p.name]) for p in test.inputs)
        return replace(test, inputs=inputs, name="fuzz", timeout=timeout)


def _smaller_sizes(draft: Draft) -> Iterator[Draft]:
    assert isinstance(draft, OwnDraft)
    for name, size in sorted(draft.sizes.items(), key=lambda item: -item[1]):
        for new in shrinking.smaller_sizes(size):
            if smaller := replace(draft, sizes={**draft.sizes, name: new}).completed():
                yield from shrinking.with_values_cut(smaller)


def _default_attrs(draft: Draft) -> Iterator[Draft]:
    for name in draft.attrs:
        others = {key: value for key, value in draft.attrs.items() if key != name}
        if plainer := replace(draft, attrs=others).completed():
            yield from shrinking.with_values_cut(plainer)


@dataclass(frozen=True, kw_only=True)
class OwnSpace(Space):
    case: Case
    stages: tuple[shrinking.Moves, ...] = field(
        default=(_smaller_sizes, _default_attrs, shrinking.plainer_settings)
    )

    def draw(self, seed: int, number: int) -> Draft:
        random = Random(f"{seed}/{number}")
        dtype = random.choice(self.dtypes or self.op.usual_dtypes)
        backward = self.case.backward and DTYPES[dtype].is_float and random.random() < 0.5
        examiner = Examiner(self.case, self.op.name, dtype, backward, None)
        options, refusal = space_of(examiner, mixes_dtypes=False).attrs, ""
        for _ in range(MOST_TRIES):
            form = random.choice(forms_of(self.case))
            sizes = {name: self.size_of(kind, random) for name, kind in form.kinds.items()}
            chosen = {name: random.choice(values) for name, values in options.items()}
            attrs = {name: value for name, value in chosen.items() if value is not OWN_DEFAULT}
            try:
                if (
                    examiner.cost(question := Question(form, sizes, attrs)).elements
                    > self.most_elements
                ):
                    continue
                test = examiner.test(question)
            except Unaskable as error:
                refusal = f": {error}"
                continue
            data = random.choice(self.data or _data_names(test))
            layout = random.choice(self.layouts or ("contiguous",) * 3 + LAYOUTS)
            shapes = dict[str, Shape]()
            settings = self.op, dtype, attrs, shapes, data, layout, backward, random.randrange(1000)
            if draft := OwnDraft(*settings, case=self.case, form=form, sizes=sizes).completed():
                return draft
        cause = f"found no shapes for {self.op.name} of at most {self.most_elements:,} elements"
        raise usage_error(cause + refusal, "raise --max-elements")


def _data_names(test: Test) -> list[str]:
    step = test.program.forward[0]
    names = dict.fromkeys(
        [*STANDARD_DATA[:2], *(n for key in step.inputs for n in recipes_of(step, key))]
    )
    return [n for n in names if n != "extreme" and not (test.program.backward and is_nonfinite(n))]
