"""Finds the catalogue's op, inputs and attrs that one ATen call amounts to."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch.utils._pytree import tree_map_only

from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS, place
from optest.model.programs import Shape, Step, Tensor, needed_for
from optest.ops.core.record import Op, as_tuple
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing.strides import Layout
from optest.ops.reference.tracing.tape import Tape, Untraceable
from optest.ops.registry import record_of
from optest.tools.record.formulas import FORMULAS
from optest.tools.record.watching import Call, Operand


class _OneCall(Tape):
    def call(self, name: str, *operands: Any, **attrs: Any) -> Any:
        """ATen's lists are the catalogue's tuples."""
        attrs = {key: tuple(v) if isinstance(v, list) else v for key, v in attrs.items()}
        return super().call(name, *operands, **attrs)

    def _shapes_by_running(self, form: Op, step: Step) -> Sequence[Shape]:
        """No step follows, so the largest shapes serve as well as those that the data give."""
        return self._shapes_by_rule(form, step)


@dataclass(frozen=True)
class Translation:
    step: Step
    inputs: Mapping[str, Mapping[str, Any] | None]
    """As a case declares them."""


def translate(call: Call) -> Translation | None:
    """None where the call is no single op of the catalogue."""
    operands, keys = dict[int, Operand](), itertools.count()
    tape = _OneCall("float32", "numpy", {})

    def value(operand: Operand) -> Value:
        if DTYPES[operand.dtype].is_float and not any(
            DTYPES[o.dtype].is_float for o in operands.values()
        ):
            tape.dtype = tape.native = operand.dtype
        made = tape.take_input(Tensor(next(keys), "", operand.layout.shape, operand.dtype))
        operands[made.tensor.key] = operand
        return made

    try:
        args, kwargs = tree_map_only(Operand, value, (call.args, call.kwargs))
        kwargs.pop("out", None)
        made = (FORMULAS.get(call.name) or FORMULAS[call.name.removesuffix("_")])(
            tape, *args, **kwargs
        )
    except (KeyError, TypeError, ValueError, Untraceable):
        return None
    steps = needed_for([as_tuple(made)[0].tensor], tape.steps)
    own = [step for step in steps if not step.is_glue]
    if len(own) != 1 or any(step.op not in _BESIDE for step in steps if step.is_glue):
        return None
    return Translation(own[0], dict(_declared(own[0], tape, operands)))


_BESIDE = ("<view>", "<constant>", "<copy>")


def _declared(
    step: Step, tape: Tape, operands: Mapping[int, Operand]
) -> Iterator[tuple[str, dict[str, Any] | None]]:
    for name, tensor in step.inputs.items():
        views = []
        while (maker := tape.makers.get(tensor.key)) and maker.inputs:
            views += [maker.attrs["layout"]] if "layout" in maker.attrs else []
            tensor = maker.inputs["x"]
        declared: dict[str, Any] = {"shape": list(step.inputs[name].shape)}
        if maker is not None:
            yield name, declared | {"gen": "constant", "value": maker.attrs["value"]}
            continue
        if tensor.key not in operands:  # a formula made it, in place of one of the call's
            yield name, declared
            continue
        operand, layout = operands[tensor.key], operands[tensor.key].layout
        for view in reversed(views):
            layout = _through(view, layout)
        kind = _layout_name(layout)
        yield (
            name,
            declared
            | {"dtype": operand.dtype}
            | ({"layout": kind} if kind != "contiguous" else {}),
        )
    yield from (
        (each.name, None) for each in record_of(step).inputs if each.name not in step.inputs
    )


def _through(view: Layout, whole: Layout) -> Layout:
    """A view that only permutes axes keeps their strides. Any other is taken to be a copy."""
    strides = dict(
        zip(zip(*Layout.dense(whole.shape)[:2], strict=True), whole.strides, strict=True)
    )
    axes = list(zip(*view[:2], strict=True))
    if all(axis in strides for axis in axes):
        return Layout(view.shape, tuple(strides[axis] for axis in axes), whole.offset)
    return Layout.dense(view.shape)


def _layout_name(layout: Layout) -> str:
    """The one of a case's layouts that is most like these strides."""

    def traits(strides: Any, offset: int) -> tuple[Any, ...]:
        real = [
            (stride, size) for stride, size in zip(strides, layout.shape, strict=True) if size > 1
        ]
        reach = 1 + sum(stride * (size - 1) for stride, size in real)
        order = sorted(range(len(real)), key=lambda axis: -real[axis][0])
        last = real[-1][0] if real else 1
        return any(not s for s, _ in real), last == 1, order, reach == layout.size, bool(offset)

    wanted = traits(layout.strides, layout.offset)
    places = {name: place(layout.shape, name) for name in LAYOUTS}
    likeness = {
        name: [a == b for a, b in zip(traits(at.strides, at.offset), wanted, strict=True)]
        for name, at in places.items()
    }
    return max(LAYOUTS, key=likeness.__getitem__)
