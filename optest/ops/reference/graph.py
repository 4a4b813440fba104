"""Builds a program's steps, one op at a time, over tensors that have shapes but no values."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Shape, Step, Tensor, UserOp, needed_for
from optest.ops.core.conventions import Choices
from optest.ops.core.features import features_used
from optest.ops.core.forms import form_of, inputs_of, outputs_of
from optest.ops.core.geometry import DependsOnData
from optest.ops.core.glue import CONSTANT, COPY
from optest.ops.core.record import Op, Tracer, as_tuple
from optest.ops.reference.sketching import NotRun
from optest.ops.registry import find_op, op_of, record_of, tracer_of

OperandFinder = Callable[[Sequence[Step], Step], Sequence[Array]]
"""Runs the earlier steps on the real data, and gives the inputs of this one."""
MOST_TRACED_STEPS = 2000
TOO_LONG = f"a loop of over {MOST_TRACED_STEPS:,} steps"
REFUSED = "inputs that must be refused"
GUESSED = "inputs whose shapes only a run gives"


class ShapeError(ValueError):
    pass


def _operator(name: str, *, swapped: bool = False, neutral: int | None = None) -> Any:
    def method(self: "Value", *others: Any) -> "Value":
        if others and isinstance(others[0], int | float) and others[0] == neutral:
            return self  # no kernel rounds a sum with 0
        op, operands = find_op(name), (*others, self) if swapped else (self, *others)
        assert op is not None
        return self.graph.apply(op, dict(zip(op.input_names, operands, strict=True)), {})[0]

    return method


@dataclass(eq=False)
class Value:
    """A tensor of a graph. Python's operators add steps."""

    graph: "Graph"
    tensor: Tensor

    @property
    def shape(self) -> Shape:
        return self.graph.shape_of(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return replace(self.tensor, shape=self.shape).size

    __add__, __radd__ = _operator("add", neutral=0), _operator("add", swapped=True, neutral=0)
    __sub__, __rsub__ = _operator("sub", neutral=0), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul", neutral=1), _operator("mul", swapped=True, neutral=1)
    __truediv__, __rtruediv__ = _operator("div", neutral=1), _operator("div", swapped=True)
    __floordiv__, __mod__ = _operator("floor_divide"), _operator("remainder")
    __rpow__, __matmul__ = _operator("pow", swapped=True), _operator("matmul")
    __neg__, __lt__, __gt__ = _operator("neg"), _operator("less"), _operator("greater")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __le__, __ge__ = _operator("less_equal"), _operator("greater_equal")
    __and__ = __rand__ = _operator("bitwise_and")
    __or__ = __ror__ = _operator("bitwise_or")
    __invert__ = _operator("bitwise_not")
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", swapped=True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", swapped=True)

    def __pow__(self, exponent: Any) -> Any:
        is_square = isinstance(exponent, int | float) and exponent == 2
        return _operator("square")(self) if is_square else _operator("pow")(self, exponent)

    def __bool__(self) -> bool:
        raise TypeError("a tensor is neither true nor false; choose with where(cond, x, y)")


class Graph:
    def __init__(
        self,
        dtype: str,
        keys: Iterator[int],
        find_operands: OperandFinder | None = None,
        *,
        lenient: bool = False,
        internal: bool = False,
    ) -> None:
        """`lenient` is for inputs that are meant to be refused, and guesses what it cannot find."""
        self.dtype = dtype
        self.keys = keys
        self.find_operands = find_operands
        self.lenient = lenient
        self.internal = internal
        self.steps: list[Step] = []
        self._why_untraced = REFUSED

    def shape_of(self, value: Value) -> Shape:
        return value.tensor.shape

    def turn_back_at(self, step: Step) -> None:
        """Is told that the next steps carry gradients back through this one."""

    def constant(self, number: Any, dtype: str) -> Value:
        if not isinstance(number, int | float):
            raise TypeError(f"an op's input must be a tensor or a number, not {number!r}")
        if not (DTYPES[dtype].is_float or DTYPES[dtype].holds(number)):
            raise ValueError(f"{dtype} cannot hold {number}")
        return self.apply(CONSTANT, {}, {"value": number}, dtype=dtype)[0]

    def apply(
        self,
        op: Op,
        operands: Mapping[str, Any],
        attrs: Attrs,
        *,
        user: UserOp | None = None,
        dtype: str | None = None,
        outputs: Sequence[str] = (),
        shapes: Sequence[Shape] | None = None,
    ) -> list[Value]:
        """Raises ValueError. An operand is a value, a number, or None to leave it out.

        `shapes` are those of the outputs, where they are known.
        """
        omitted = [each.name for each in op.inputs if operands.get(each.name) is None]
        if missing := [i.name for i in op.inputs if i.name in omitted and not i.optional]:
            raise ValueError(f"{op.name} needs its input {missing[0]}")
        names = inputs_of(op, [name for name, v in operands.items() if v is not None], omitted)
        form = form_of(op, names, tuple(outputs) or outputs_of(op, attrs, omitted))
        following = (operands[operand.name] for operand in form.inputs if operand.dtype is None)
        dtype = dtype or next(
            (v.tensor.dtype for v in following if isinstance(v, Value)), self.dtype
        )
        if DTYPES[dtype].kind not in op.kinds and not self.lenient:
            kinds = ", ".join(op.kinds)
            raise ValueError(f"{op.name} does not take {dtype}; its kinds are: {kinds}")
        inputs = {}
        for operand in form.inputs:
            if not isinstance(value := operands[operand.name], Value):
                value = self.constant(value, operand.dtype_for(dtype, attrs))
            inputs[operand.name] = value.tensor
        # At its default, an added attr is not there, so kernels and goldens see the released op.
        usual = [(attr.name, attr.default) for attr in op.growth.attrs]
        attrs = {name: value for name, value in attrs.items() if (name, value) not in usual}
        order = None
        keywords = {operand.name for operand in op.inputs if operand.by_keyword}
        if names != op.input_names or keywords:
            keywords |= {operand.name for operand in op.growth.inputs}
            order = tuple(dict.fromkeys(n for n in (*op.input_names, *names) if n not in keywords))
        step = Step(op.name, inputs, {}, attrs, dtype, user, order=order)
        if op.tracer and user:
            step = self._fitted(op.tracer, step)
            op, user = record_of(step), step.user
            form = form_of(op, names, tuple(outputs) or outputs_of(op, attrs, omitted))
        made = self._outputs(form, step, shapes)
        unwanted = tuple(output.name for output in op.outputs if output.name not in made)
        step = Step(op.name, inputs, made, attrs, dtype, user, order=order, unwanted=unwanted)
        if user is None and (features := features_used(op, step)):
            step = replace(step, features=features)
        self.steps.append(step)
        return [Value(self, tensor) for tensor in step.outputs.values()]

    def _fitted(self, tracer: Tracer, step: Step) -> Step:
        if self.lenient and not self.find_operands:  # a reference may refuse the inputs too
            return replace(step, user=step.user and replace(step.user, untraced=self._why_untraced))
        operands = self.find_operands and partial(self.find_operands, self.steps)
        return replace(step, user=tracer.fitted(step, operands))

    def _outputs(self, form: Op, step: Step, shapes: Sequence[Shape] | None) -> dict[str, Tensor]:
        tensors = {}
        for out, shape in zip(form.outputs, shapes or self.output_shapes(form, step), strict=True):
            dtype = out.dtype_for(step.dtype, step.attrs)
            if out.overwrites:
                dtype = step.inputs[out.overwrites].dtype
            key, internal = next(self.keys), self.internal and dtype == step.dtype
            tensors[out.name] = Tensor(
                key, out.name, shape, dtype, out.optional, "", out.overwrites, internal
            )
        return tensors

    def output_shapes(self, form: Op, step: Step) -> Sequence[Shape]:
        if form.tracer and (tracer := tracer_of(step)):
            return tracer.shapes(step)
        if isinstance(form.geometry, DependsOnData) and self.find_operands:
            return self._shapes_by_running(form, step)
        shapes = self._shapes_by_rule(form, step)
        is_counted = any(output.is_counted for output in form.outputs) and not self.lenient
        return self._shapes_by_running(form, step) if is_counted else shapes

    def _shapes_by_running(self, form: Op, step: Step) -> Sequence[Shape]:
        if not self.find_operands:
            raise ShapeError(f"{form.name} cannot stand in an op, as the data decide its shapes")
        try:
            operands = self.find_operands(self.steps, step)
        except NotRun:  # from here on, no shape is sure enough to refuse
            self.find_operands, self.lenient, self._why_untraced = None, True, GUESSED
            return self._shapes_by_rule(form, step)
        with np.errstate(all="ignore"):
            return [each.shape for each in form.compute(operands, step.attrs, Choices())]

    def _shapes_by_rule(self, form: Op, step: Step) -> Sequence[Shape]:
        try:
            return form.geometry.infer({n: t.shape for n, t in step.inputs.items()}, step.attrs)
        except ValueError as error:
            if self.lenient:
                return [next(iter(step.inputs.values())).shape] * len(form.outputs)
            raise ShapeError(f"{form.name} cannot take this shape: {error}") from None

    def inline(self, step: Step) -> list[Value]:
        """Add the steps of a decomposition in place of this one."""
        decomposition = op_of(step).decomposition
        assert decomposition is not None
        values = (Value(self, tensor) for tensor in step.inputs.values())
        return list(as_tuple(decomposition(self, *values, **step.attrs)))

    def rename(self, old: Tensor, new: Tensor) -> None:
        def swapped(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
            return {name: new if t.key == old.key else t for name, t in tensors.items()}

        self.steps[:] = [
            replace(step, inputs=swapped(step.inputs), outputs=swapped(step.outputs))
            if any(tensor.key == old.key for tensor in step.tensors)
            else step
            for step in self.steps
        ]

    def deliver(self, values: Sequence[Value], outputs: Sequence[Tensor]) -> None:
        """Make the values these outputs. An input, or a value that is given twice, is copied."""
        made = {tensor.key for step in self.steps for tensor in step.outputs.values()}
        tensors = []
        for value in values:
            is_own = value.tensor.key in made
            made.discard(value.tensor.key)
            tensors.append((value if is_own else self.apply(COPY, {"x": value}, {})[0]).tensor)
        for tensor, output in zip(tensors, outputs, strict=True):
            self.rename(tensor, output)


def _inlined(step: Step, keys: Iterator[int]) -> Sequence[Step]:
    graph, outputs = Graph(step.dtype, keys, internal=True), list(step.outputs.values())
    graph.deliver(graph.inline(step), outputs)
    return needed_for(outputs, graph.steps)


def decomposed(
    steps: Sequence[Step], keeps: Callable[[Step], bool] = lambda step: False
) -> tuple[Step, ...]:
    """With each decomposition's steps in place of its op. Their own tensors have keys below 0."""
    if len(steps) == 1 and steps[0].user is None and not op_of(steps[0]).decomposition:
        return tuple(steps)
    keys = itertools.count(-1, -1)

    def opened(step: Step) -> Iterator[Step]:
        tracer = tracer_of(step)
        if not (tracer or op_of(step).decomposition) or keeps(step):
            yield step
            return
        for inner in tracer.steps(step, keys) if tracer else _inlined(step, keys):
            yield from opened(inner)

    return tuple(inner for step in steps for inner in opened(step))
