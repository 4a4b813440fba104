"""The graph that a trace is written to, with the rules for dtypes that both libraries share."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Shape, Step, Tensor, needed_for
from optest.ops.core.conventions import Choices
from optest.ops.core.forms import input_named
from optest.ops.core.glue import COPY
from optest.ops.core.record import FLOATS, Op
from optest.ops.reference.graph import MOST_TRACED_STEPS, TOO_LONG, Graph, Value
from optest.ops.reference.notation import bind
from optest.ops.reference.running import run_steps
from optest.ops.reference.tracing.primitives import ARRAY, ROUNDED
from optest.ops.registry import find_op


class Untraceable(Exception):
    """The message names the call."""


class Tape(Graph):
    """Whatever type the reference computes in, a float step stands for one in the kernel's."""

    def __init__(self, floats: str, library: str, stand_ins: Mapping[str, Callable[..., Any]]):
        """`stand_ins` take the place of catalogue ops, in a trace that is to be differentiated."""
        super().__init__(floats, itertools.count(), internal=True)
        self.library = library
        self.stand_ins = stand_ins
        self.native = ""
        """The dtype of the result of the reference's present call."""
        self.makers: dict[int, Step] = {}
        self.varying: set[int] = set()
        """The tensors that depend on an input."""
        self.refusal = ""
        """Kept here too, since the reference may catch the exception."""
        self.most_steps = MOST_TRACED_STEPS

    def refuse(self, call: str) -> Untraceable:
        self.refusal = self.refusal or call
        return Untraceable(call)

    def take_input(self, like: Tensor) -> Value:
        tensor = Tensor(next(self.keys), like.name, like.shape, like.dtype)
        self.varying.add(tensor.key)
        return Value(self, tensor)

    def turn_back_at(self, step: Step) -> None:
        """Autograd holds a gradient in the dtype of what it is the gradient of."""
        native = next(iter(step.outputs.values())).native
        self.native = native if native in (self.dtype, DTYPES[self.dtype].working.name) else ""

    @property
    def _forced(self) -> str:
        """The native dtype, where the reference rounds to it more than the test's dtype asks."""
        native, usual = DTYPES.get(self.native), DTYPES[self.dtype]
        if native is None or not native.is_float or native.itemsize >= usual.working.itemsize:
            return ""
        # PyTorch rounds each result of a half test for want of fusion, which `storage` stands for.
        return "" if native is usual and self.library == "torch" else native.name

    def dtype_for(self, operands: Sequence[Any], op: Op | None = None) -> str:
        kinds = {kind_of(each) for each in operands}
        if "float" in kinds or (op and op.kinds == FLOATS):
            return self._forced or self.dtype
        return "bool" if kinds == {"bool"} and (not op or "bool" in op.kinds) else "int64"

    def apply(
        self, op: Op, operands: Mapping[str, Any], attrs: Attrs, **settings: Any
    ) -> list[Value]:
        if len(self.steps) > self.most_steps:
            raise self.refuse(TOO_LONG)
        if settings.get("dtype") is None:
            given = {name: each for name, each in operands.items() if each is not None}
            own = {name: v for name, v in given.items() if input_named(op, name).dtype is None}
            settings["dtype"] = dtype = self.dtype_for(list(own.values()), op)
            operands = {**operands, **{name: self._of_kind(v, dtype) for name, v in own.items()}}
        if op.name in self.stand_ins:
            return [self.stand_ins[op.name](self, **operands, **attrs)]
        results = super().apply(op, operands, attrs, **settings)
        step = self.steps[-1]
        self.makers |= {each.tensor.key: step for each in results}
        if any(tensor.key in self.varying for tensor in step.inputs.values()):
            self.varying.update(each.tensor.key for each in results)
        return results

    def _of_kind(self, operand: Any, dtype: str) -> Any:
        if not isinstance(operand, Value) or kind_of(operand) == DTYPES[dtype].kind:
            return operand
        return self.apply(COPY, {"x": operand}, {}, dtype=dtype)[0]

    def _outputs(self, form: Op, step: Step, shapes: Sequence[Shape] | None) -> dict[str, Tensor]:
        tensors = super()._outputs(form, step, shapes)
        is_stored = form is ROUNDED or (step.dtype == self._forced and not form.carry)
        for name, tensor in tensors.items():
            if DTYPES[tensor.dtype].is_float:
                is_held = self.library == "torch" and self.native.startswith(("float", "bfloat"))
                native = self.native * (is_held and bool(form.error or not step.is_glue))
                internal = tensor.internal and not is_stored
                tensors[name] = replace(tensor, internal=internal, native=native)
        return tensors

    def one(self, op: Op, *operands: Any, **attrs: Any) -> Value:
        return self.apply(op, dict(zip(op.input_names, operands, strict=True)), attrs)[0]

    def call(self, name: str, *operands: Any, **attrs: Any) -> Any:
        """An op of the catalogue."""
        op = find_op(name)
        assert op is not None
        inputs, settled = bind(op, operands, attrs)
        results = self.apply(op, inputs, settled)
        return results[0] if len(results) == 1 else tuple(results)

    def array(self, values: Array) -> Value:
        """A constant, in the wide type of its kind."""
        dtype = self.dtype if values.dtype.kind == "f" else self.dtype_for([values])
        if not values.ndim:
            return self.constant(values.item(), dtype)
        return self.apply(ARRAY, {}, {"value": np.array(values, DTYPES[dtype].wide)}, dtype=dtype)[
            0
        ]

    def value(self, operand: Any) -> Value:
        return operand if isinstance(operand, Value) else self.array(np.asarray(operand))

    def known(self, value: Value, call: str) -> Array:
        """The values of a tensor that depends on no input."""
        if value.tensor.key in self.varying:
            raise self.refuse(call)
        values: dict[int, Array] = {}
        run_steps(needed_for([value.tensor], self.steps), values, Choices())
        return values[value.tensor.key]

    def rounded(self, value: Value, dtype: str) -> Value:
        return self.apply(ROUNDED, {"x": value}, {}, dtype=dtype)[0]

    def settled(self, value: Value, dtype: str) -> Value:
        """A call's result, as the reference's dtype for it holds it. Floats are not rounded."""
        target, kind = DTYPES[dtype], kind_of(value)
        if target.is_float:
            return self._of_kind(value, self.dtype)  # type: ignore[no-any-return]
        if value.tensor.dtype == dtype:
            return value
        if kind == "float" or dtype == "bool":
            return self.call("cast", value, to=dtype)  # type: ignore[no-any-return]
        return self.apply(COPY, {"x": value}, {}, dtype=dtype)[0]

    def converted(self, value: Value, old: str, new: str) -> Value:
        """A cast that the reference spells out."""
        before, after, usual = DTYPES[old], DTYPES[new], DTYPES[self.dtype]
        self.native = ""
        value = self.settled(value, new)
        is_widening = before.is_float and (before is after or before.itemsize < after.itemsize)
        if not after.is_float or is_widening or after.itemsize >= usual.working.itemsize:
            return value
        if after is usual or not after.is_narrow:
            return self.rounded(value, new)
        return self.call("cast", value, to=new)  # type: ignore[no-any-return]


def tape_of(value: Value) -> Tape:
    assert isinstance(value.graph, Tape)
    return value.graph


def kind_of(operand: Any) -> str:
    """float, int or bool."""
    if isinstance(operand, Value):
        return DTYPES[operand.tensor.dtype].kind.removeprefix("u")
    return {"f": "float", "b": "bool"}.get(np.asarray(operand).dtype.kind, "int")
