"""One input for an op, in a form that is easy to draw and to make smaller."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.golden.expected import expected_outputs
from optest.model.programs import Attrs, Program, Step, Tensor
from optest.model.tests import NamedData, Planned, Source, Test, Values
from optest.ops.core.geometry import Shapes
from optest.ops.core.record import DomainError, Op
from optest.ops.reference.survey import complete_shapes
from optest.ops.reference.wiring import Link, backward_program, forward_program
from optest.spec.ids import attrs_label, shapes_label
from optest.spec.tensors import TensorMaker, make_inputs


@dataclass(frozen=True, eq=False)
class Draft:
    op: Op
    dtype: str
    attrs: Attrs
    shapes: Shapes
    """Those that are left out follow from the others."""
    data: str
    layout: str
    backward: bool
    seed: int
    values: Mapping[str, Array] = field(default_factory=dict)
    """Once values are pinned, they take the place of `data` and `seed`."""

    def completed(self) -> "Draft | None":
        """With every input's shape. None where the op cannot take the shapes with the attrs."""
        try:
            shapes = complete_shapes(self.op, self.attrs, self.shapes)
            self.op.geometry.infer(shapes, self.attrs)
        except ValueError:
            return None
        return replace(self, shapes=shapes)

    @property
    def elements(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @property
    def label(self) -> str:
        shapes = shapes_label(self.shapes, self.shapes, self.op.main_input)
        defaults = {attr.name: attr.default for attr in self.op.attrs}
        attrs = attrs_label([{n: v for n, v in self.attrs.items() if v != defaults[n]}])
        parts = [self.op.name, self.dtype, shapes, attrs, "" if self.values else self.data]
        parts += [self.layout, "backward" * self.backward]
        return "/".join(part for part in parts if part not in ("", "random", "contiguous"))

    def program(self) -> Program:
        inputs = [
            Tensor(
                key,
                operand.name,
                self.shapes[operand.name],
                operand.dtype_for(self.dtype, self.attrs),
            )
            for key, operand in enumerate(self.op.inputs)
        ]
        finder = self._operands if any(out.is_counted for out in self.op.outputs) else None
        forward = forward_program([Link(self.op, self.attrs)], inputs, self.dtype, finder)
        return backward_program(forward) if self.backward else forward

    def _operands(self, earlier: Sequence[Step], step: Step) -> list[Array]:
        plans = [Planned(t.name, t.shape, t.dtype, self.source_of(t)) for t in step.inputs.values()]
        made = TensorMaker([step], self.seed, False, self.layout).make(plans, {})
        return list(map(widen, made.values()))

    def planned(self, timeout: float) -> Test:
        program = self.program()
        return Test(
            id=self.label,
            file="",
            line=0,
            name="fuzz",
            op=self.op.name,
            dtype=self.dtype,
            shape=self.shapes[self.op.main_input],
            variant="",
            program=program,
            inputs=tuple(
                Planned(t.name, t.shape, t.dtype, self.source_of(t)) for t in program.inputs
            ),
            layout=self.layout,
            seed=self.seed,
            stored_golden=False,
            timeout=timeout,
        )

    def test(self, timeout: float) -> Test | None:
        """None where the values have no right answer, as for an index out of range."""
        test = self.planned(timeout)
        try:
            expected_outputs(test, make_inputs(test), {})
        except DomainError:
            return None
        return test

    def source_of(self, tensor: Tensor) -> Source:
        if not self.values:
            return NamedData(self.data)
        return Values(tuple(widen(self.values[tensor.name]).ravel().tolist()))
