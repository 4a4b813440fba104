"""One point of an exam, and the test that it stands for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from optest.model.programs import Shape
from optest.model.tests import NamedData, Test
from optest.ops.core.attrs import with_defaults
from optest.ops.reference.graph import ShapeError
from optest.ops.reference.survey import complete_shapes
from optest.ops.reference.wiring import Link
from optest.ops.registry import is_worth_drawing, tracer_of
from optest.spec.cases import Case, read_case
from optest.spec.chain import make_links, shared_attrs
from optest.spec.exams.forms import Form
from optest.spec.exams.levels import Cost
from optest.spec.expansion import make_test
from optest.spec.ids import attrs_label, layouts_label, shapes_label
from optest.spec.planning import Planner
from optest.spec.sequences import as_earlier
from optest.spec.sizes import Sizes, with_numbers
from optest.spec.sources import Declared
from optest.syntax.nodes import MapNode
from optest.syntax.problems import InputError, Problems

_TRACED_SHARE = 8
"""All the tensors of a traced graph may together be so many times the largest that is allowed."""


@dataclass(frozen=True)
class Parts:
    """How a test departs from the op's usual inputs and outputs."""

    omitted: tuple[str, ...] = ()
    added_inputs: tuple[str, ...] = ()
    added_outputs: tuple[str, ...] = ()
    widened: tuple[str, ...] = ()
    """Inputs that are float32 in a test of a narrower dtype."""

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def label(self) -> str:
        words = [f"no_{name}" for name in self.omitted]
        words += [f"with_{name}" for name in self.added_inputs + self.added_outputs]
        return ",".join(words + [f"{name}=float32" for name in self.widened])


@dataclass(frozen=True)
class Question:
    form: Form
    sizes: Sizes
    attrs: Mapping[str, Any] = field(default_factory=dict)
    listed: int = 0
    """Which entry of the case's `attrs` it has."""
    data: str = "random"
    layouts: Mapping[str, str] = field(default_factory=dict)
    """By input. Others are contiguous."""
    parts: Parts = Parts()


class Unaskable(Exception):
    """The op cannot take the question's shapes or attrs."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause))
        self.cause = cause


class Examiner:
    """Makes the tests of one case, in one dtype and one direction."""

    def __init__(
        self, case: Case, prefix: str, dtype: str, backward: bool, reseed: int | None
    ) -> None:
        self.case = case
        self.prefix = prefix
        self.dtype = dtype
        self.backward = backward
        self.seed = case.seed if reseed is None else reseed
        self._planners: dict[object, Planner] = {}

    def attrs_of(self, question: Question) -> dict[str, Any]:
        """All of them, defaults included."""
        links = self._links(self.case, question)
        return {name: value for link in links for name, value in link.attrs.items()}

    def _swept(self, question: Question) -> list[dict[str, Any]]:
        swept = []
        drawn = {**question.form.attrs_for(question.sizes), **question.attrs}
        if self.case.chain[0].op.geometry.follows_attrs:
            drawn |= question.form.all_sizes(question.sizes)
        for step, listed in zip(self.case.chain, self.case.attrs[question.listed], strict=True):
            shared = shared_attrs(step.op, [each.op for each in self.case.chain])
            known = {attr.name: attr for attr in shared if attr.name not in step.attrs}
            own = {name: drawn[name] for name in known if name in drawn} | listed
            usual = with_defaults(step.op.all_attrs, own)
            swept.append(
                {n: v for n, v in own.items() if n not in known or v != known[n].default_in(usual)}
            )
        return swept

    def _links(self, case: Case, question: Question) -> list[Link]:
        return make_links(case.chain, self._swept(question), self.seed)

    def _prepared(self, question: Question) -> tuple[Planner, Mapping[str, Shape]]:
        form, parts = question.form, question.parts
        sizes = form.all_sizes(question.sizes)
        is_named = form.template is None and bool(sizes)
        is_sized = is_named or self.case.chain[0].op.geometry.follows_attrs
        is_sized = is_sized or bool(form.template and form.template.sized_attrs)
        key = (form, repr(question.attrs), question.listed, parts, is_sized and (*sizes.values(),))
        if (planner := self._planners.get(key)) is None:
            case = self._with_parts(self._with_sizes(sizes) if is_named else self.case, parts)
            named = list(form.template.shapes) if form.template else list(_entry(case, form))
            links = self._links(case, question)
            planner = self._planners[key] = Planner(case, links, self.dtype, self.seed, named)
        if form.template is None:
            return planner, _entry(planner.case, form)
        shapes = form.template.shapes_for(planner.op.main_input, sizes, planner.attrs)
        return planner, {n: s for n, s in shapes.items() if n in planner.op.input_names}

    def _with_sizes(self, sizes: Sizes) -> Case:
        problems = Problems()
        case = read_case(with_numbers(self.case.leaf, sizes), sizes, problems)
        problems.raise_any()
        assert case is not None
        return case

    def _with_parts(self, case: Case, parts: Parts) -> Case:
        inputs, (*steps, last) = dict(case.inputs), case.chain
        place = MapNode(case.leaf.node.file, case.leaf.node.line)
        for name in parts.added_inputs + parts.widened:
            declared = inputs.get(name) or Declared(name, place, None, None, None)
            inputs[name] = replace(declared, dtype="float32") if name in parts.widened else declared
        if parts.added_outputs:
            usual = last.outputs or tuple(output.name for output in last.op.outputs)
            last = replace(last, outputs=usual + parts.added_outputs)
        return replace(
            case,
            chain=[*steps, last],
            inputs={name: each for name, each in inputs.items() if name not in parts.omitted},
            omitted=case.omitted + parts.omitted,
            backward=self.backward,
            stored_golden=False,
        )

    def cost(self, question: Question) -> Cost:
        """Of its inputs, found without making the test. Raises Unaskable."""
        try:
            planner, entry = self._prepared(question)
            shaped = {n: d.shape for n, d in planner.case.inputs.items() if d.shape is not None}
            shapes = complete_shapes(planner.op, planner.attrs, {**entry, **shaped})
        except (ShapeError, InputError) as error:
            raise Unaskable(error) from None
        work = _extent(tuple(question.form.all_sizes(question.sizes).values()))
        return Cost(max(map(_extent, shapes.values())), work)

    def test(self, question: Question) -> Test:
        """Raises Unaskable."""
        try:
            planner, entry = self._prepared(question)
            node = planner.case.node_of("shapes", "shape", "inputs")
            *_, plan = planner.plans(entry, node, question.data, "contiguous", question.layouts)
        except (ShapeError, InputError) as error:
            raise Unaskable(error) from None
        if not is_worth_drawing(plan.program, NamedData(question.data).recipe):
            raise Unaskable(ValueError("sound kernels need not agree on these attrs and data"))
        shapes = {tensor.name: tensor.shape for tensor in plan.program.inputs}
        layouts = {name: question.layouts[name] for name in shapes if name in question.layouts}
        sizes = question.form.all_sizes(question.sizes)
        if question.form.template is None and sizes:
            label = attrs_label([dict(sorted(sizes.items()))])
            label += f"/{shapes_label(entry, shapes, planner.op.main_input)}" * bool(entry)
        else:
            label = shapes_label(entry, shapes, planner.op.main_input)
        words = (attrs_label(self._swept(question)), question.parts.label, question.data)
        stem = f"{self.prefix}/{self.dtype}/{label}"
        return make_test(
            planner,
            plan.with_layouts(layouts),
            stem,
            (*words, layouts_label(layouts)),
            question.data,
        )

    def after(self, test: Test, earlier: Test, kind: str, *, fills_with_nan: bool) -> Test:
        """The test, to be run right after an unjudged call with the shapes of `earlier`."""
        word = f"after_{kind}"
        return replace(
            test,
            id=f"{test.id}/{word}",
            variant="/".join(filter(None, [test.variant, word])),
            before=as_earlier(earlier, math.nan if fills_with_nan else None),
        )


def cost_of(test: Test, of_inputs: Cost) -> Cost:
    largest = max(_extent(tensor.shape) for tensor in test.program.outputs)
    traced = sum(tracer.cost(step) for step in test.program.steps if (tracer := tracer_of(step)))
    return replace(of_inputs, elements=max(of_inputs.elements, largest, traced // _TRACED_SHARE))


def _extent(shape: Shape) -> int:
    """An empty tensor counts by its other axes, for which a statistic still takes memory."""
    return math.prod(filter(None, shape))


def _entry(case: Case, form: Form) -> Mapping[str, Shape]:
    entry = case.shapes[form.entry][0] if case.shapes else {}
    assert entry != "edge"
    return entry
