"""An op in the form in which one step uses it: a plain record, with just those inputs and outputs.

So nothing else needs to know of optional, variadic or added parts.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from optest.model.programs import Attrs, Shape
from optest.ops.core.features import further_inputs
from optest.ops.core.geometry import DependsOnData, Geometry, Shapes, Split, Whole
from optest.ops.core.record import Growth, Input, Op, as_tuple
from optest.ops.core.templates import Template

Names = tuple[str, ...]


def input_named(op: Op, name: str) -> Input:
    if further_inputs(op, [name]):
        return replace(op.inputs[-1], name=name)
    return next(each for each in (*op.inputs, *op.growth.inputs) if each.name == name)


def inputs_of(op: Op, named: Sequence[str], omitted: Sequence[str] = ()) -> Names:
    """In call order: the usual inputs but the omitted, and the others that are named."""
    usual = [name for name in op.input_names if name not in omitted]
    added = [operand.name for operand in op.growth.inputs if operand.name in named]
    return (*usual, *further_inputs(op, named), *added)


def outputs_of(op: Op, attrs: Attrs, omitted: Sequence[str] = ()) -> Names:
    """The usual ones, less the gradient of an input that is left out."""
    if count := (first := op.outputs[0]).count:
        return (first.name, *(f"{first.name}{n}" for n in range(2, count(attrs) + 1)))
    of = op.wrt or [""] * len(op.outputs)
    return tuple(out.name for out, name in zip(op.outputs, of, strict=True) if name not in omitted)


@lru_cache(maxsize=4096)
def form_of(op: Op, inputs: Names, outputs: Names) -> Op:
    if inputs == op.input_names and outputs == tuple(output.name for output in op.outputs):
        return op
    if op.outputs[0].count:
        op = replace(op, outputs=tuple(replace(op.outputs[0], name=name) for name in outputs))
    if not op.added_outputs.keys().isdisjoint(outputs):
        return _with_added_outputs(op, inputs, outputs)
    places = [[output.name for output in op.outputs].index(name) for name in outputs]

    def called(function: Callable[..., Any], lead: Any, values: Any, attrs: Attrs) -> Any:
        given = dict(zip(inputs, values, strict=True))
        positional = [given.pop(each.name, _stand_in(op, each)) for each in op.inputs]
        positional += [given.pop(name) for name in further_inputs(op, inputs)]
        return function(*lead, *positional, **given, **attrs)

    def picked(results: Any) -> tuple[Any, ...]:
        return tuple(as_tuple(results)[place] for place in places)

    def reference(*values: Any, **attrs: Any) -> Any:
        return picked(called(op.reference, (), values, attrs))

    def error(precision: Any, results: Any, *values: Any, **attrs: Any) -> Any:
        assert op.error is not None
        if len(places) < len(op.outputs):  # the model works from all of them
            results = called(op.reference, (), values, attrs | op.first_conventions())
        return picked(called(op.error, (precision, results), values, attrs))

    def accepts(actual: Any, expected: Any, slack: Any, *values: Any, **attrs: Any) -> Any:
        assert op.accepts is not None
        return called(op.accepts, (actual, expected, slack), values, attrs)

    def decomposition(graph: Any, *values: Any, **attrs: Any) -> Any:
        assert op.decomposition is not None
        return picked(called(op.decomposition, (graph,), values, attrs))

    return replace(
        op,
        reference=reference,
        error=op.error and error,
        accepts=op.accepts and accepts,
        decomposition=op.decomposition and decomposition,
        inputs=tuple(input_named(op, name) for name in inputs),
        outputs=tuple(op.outputs[place] for place in places),
        geometry=_some_outputs(op.geometry, places),
        wrt=op.wrt and tuple(op.wrt[place] for place in places),
        growth=Growth(),
    )


def _stand_in(op: Op, operand: Input) -> Any:
    return None if operand.neutral is None or op.decomposition else np.asarray(operand.neutral)


def added_output(primitive: Op) -> Op:
    """For `Growth.outputs`, where the output has a bound of its own and so is a step of glue."""
    inputs = (*primitive.inputs, *primitive.growth.inputs)

    def decomposition(graph: Any, *values: Any, **attrs: Any) -> tuple[Any, ...]:
        operands = dict(zip((each.name for each in inputs), values, strict=True))
        return tuple(graph.apply(primitive, operands, attrs))

    return replace(primitive, inputs=inputs, attrs=primitive.all_attrs, decomposition=decomposition)


def _attrs_of(op: Op, attrs: Attrs) -> dict[str, Any]:
    return {attr.name: attrs.get(attr.name, attr.default) for attr in op.attrs}


def _with_added_outputs(op: Op, inputs: Names, outputs: Names) -> Op:
    """The op beside the ops of its added outputs, as one decomposition."""
    usual = form_of(op, inputs, tuple(name for name in outputs if name not in op.added_outputs))
    added = [op.added_outputs[name] for name in outputs if name in op.added_outputs]

    def decomposition(graph: Any, *values: Any, **attrs: Any) -> tuple[Any, ...]:
        given = dict(zip(inputs, values, strict=True))
        results = graph.apply(op, given, attrs, outputs=[each.name for each in usual.outputs])
        for other in added:
            assert other.decomposition is not None
            own = _attrs_of(other, attrs)
            results += other.decomposition(graph, *map(given.get, other.input_names), **own)
        return tuple(results)

    return replace(
        usual,
        decomposition=decomposition,
        outputs=(*usual.outputs, *(other.outputs[0] for other in added)),
        geometry=_MoreOutputs(usual.geometry, added),
    )


def _some_outputs(geometry: Geometry, places: Sequence[int]) -> Geometry:
    return geometry if isinstance(geometry, DependsOnData) else _SomeOutputs(geometry, places)


class _Wrapped(Geometry):
    def __init__(self, inner: Geometry) -> None:
        self.inner = inner

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return self.inner.derive(main, given, attrs)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return self.inner.edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return self.inner.templates(attrs)


class _SomeOutputs(_Wrapped):
    def __init__(self, inner: Geometry, places: Sequence[int]) -> None:
        super().__init__(inner)
        self.places = places
        self.elementwise = inner.elementwise

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        outputs = self.inner.infer(shapes, attrs)
        return tuple(outputs[place] for place in self.places)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = self.inner.split(shapes, attrs)
        return split and replace(split, outputs=tuple(split.outputs[at] for at in self.places))

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        return self.inner.whole(shapes, attrs)


class _MoreOutputs(_Wrapped):
    def __init__(self, inner: Geometry, added: Sequence[Op]) -> None:
        super().__init__(inner)
        self.added = added

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        outputs = self.inner.infer(shapes, attrs)
        for op in self.added:
            given = {name: shapes[name] for name in op.input_names if name in shapes}
            outputs += op.geometry.infer(given, _attrs_of(op, attrs))
        return outputs
