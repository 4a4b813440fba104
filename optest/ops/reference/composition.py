"""Records that are written in terms of other ops, and get all else from those."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Shape, Tensor
from optest.ops.core.attrs import Attr
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import Shapes
from optest.ops.core.recipes import UPSTREAM, Recipes
from optest.ops.core.record import Input, Op, Output, as_tuple
from optest.ops.core.templates import Template
from optest.ops.reference.autodiff import pull_back, zeros_like
from optest.ops.reference.graph import Graph, Value
from optest.ops.reference.notation import decomposition_of, names_in, results_of
from optest.ops.reference.running import run_steps
from optest.ops.reference.survey import GraphGeometry


def composed(
    name: str,
    graph: Mapping[str, str],
    inputs: Sequence[Input | str] = (),
    outputs: Sequence[Output | str] = (),
    attrs: Sequence[Attr] = (),
    *,
    gradient: bool = True,
    gradient_data: Mapping[str, Recipes] | None = None,
    **fields: Any,
) -> Op:
    """The record of an op whose `graph` maps names to expressions of other ops, in order.

    By default its inputs are the names that the graph leaves open, and its output is the last name.
    `gradient` derives the record of `<name>_grad` too, with `gradient_data` as the recipes of some
    of its inputs. `fields` are any others of `Op`.
    """
    made = [result for key in graph for result in results_of(key)]
    taken = {*made, *(attr.name for attr in attrs)}
    inputs = inputs or [name for name in open_names(graph) if name not in taken]
    operands = tuple(each if isinstance(each, Input) else Input(each) for each in inputs)
    results = tuple(
        each if isinstance(each, Output) else Output(each) for each in outputs or made[-1:]
    )
    decomposition = decomposition_of(graph, [i.name for i in operands], [o.name for o in results])
    op = from_decomposition(name, decomposition, operands, results, tuple(attrs), **fields)
    return replace(op, partner=_gradient_of(op, gradient_data or {})) if gradient else op


def open_names(graph: Mapping[str, str]) -> list[str]:
    """Those that are used before the graph gives them a meaning, in order."""
    made, found = set[str](), dict[str, None]()
    for key, expression in graph.items():
        found |= dict.fromkeys(name for name in names_in(expression) if name not in made)
        made.update(results_of(key))
    return list(found)


def from_decomposition(
    name: str,
    decomposition: Callable[..., Any],
    inputs: tuple[Input, ...],
    outputs: tuple[Output, ...],
    attrs: tuple[Attr, ...] = (),
    **fields: Any,
) -> Op:
    def reference(*arrays: Array | None, follow: Choices | None = None, **given: Any) -> Any:
        graph, values = Graph("float64", itertools.count()), dict[int, Array]()

        def value(array: Array | None) -> Value | None:
            if array is None:
                return None
            values[key := next(graph.keys)] = array
            return Value(graph, Tensor(key, "", array.shape, DTYPES[array.dtype.name].name))

        results = as_tuple(decomposition(graph, *map(value, arrays), **given))
        run_steps(graph.steps, values, follow or Choices())
        arrays = tuple(None if each is None else values[each.tensor.key] for each in results)
        return arrays[0] if len(arrays) == 1 else arrays

    fields.setdefault("geometry", GraphGeometry(decomposition, inputs, attrs))
    return Op(name, reference, None, inputs, outputs, attrs, decomposition=decomposition, **fields)


def _gradient_of(forward: Op, data: Mapping[str, Recipes]) -> Op:
    """It takes the forward op's inputs, and then an upstream gradient for each output."""
    wrt = tuple(operand.name for operand in forward.inputs if operand.dtype is None)
    seeded = [output.name for output in forward.outputs if output.dtype is None]

    def decomposition(graph: Graph, /, *values: Any, **attrs: Any) -> tuple[Value | None, ...]:
        assert forward.decomposition is not None
        start, count = len(graph.steps), len(forward.inputs)
        given = dict(zip(forward.input_names, values, strict=False))
        made = forward.decomposition(graph, *values[:count], **attrs)
        results = {output.name: v for output, v in zip(forward.outputs, made, strict=True)}
        seeds = list(zip((results[name].tensor for name in seeded), values[count:], strict=True))
        for name, (tensor, upstream) in zip(seeded, seeds, strict=True):
            if upstream.shape != tensor.shape:
                raise ValueError(
                    f"d{name} is {list(upstream.shape)}, but {name} is {list(tensor.shape)}"
                )
        tensors = {name: given[name].tensor for name in wrt if given[name] is not None}
        found = pull_back(graph, graph.steps[start:], seeds, list(tensors.values()))
        gradients = {
            name: zeros_like(graph, tensors[name]) if gradient is None else gradient
            for name, gradient in zip(tensors, found, strict=True)
        }
        for tensor, _ in seeds:  # a kernel may work from the forward outputs as they were stored
            graph.rename(tensor, replace(tensor, internal=False))
        return tuple(map(gradients.get, wrt))

    upstream = (Input("d" + name, UPSTREAM, role="upstream") for name in seeded)
    inputs = tuple(replace(i, data=data.get(i.name, i.data)) for i in (*forward.inputs, *upstream))
    return from_decomposition(
        forward.name + "_grad",
        decomposition,
        inputs,
        tuple(Output("d" + name) for name in wrt),
        forward.attrs,
        geometry=_GradientGeometry(forward, decomposition, inputs),
        wrt=wrt,
        aliases=tuple(alias + "_grad" for alias in forward.aliases),
        masks=forward.masks,
    )


class _GradientGeometry(GraphGeometry):
    def __init__(
        self, forward: Op, decomposition: Callable[..., Any], inputs: Sequence[Input]
    ) -> None:
        super().__init__(decomposition, inputs, forward.attrs)
        self.forward = forward
        self.elementwise = False

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        forward = self.forward
        known = {name: shape for name, shape in given.items() if name in forward.input_names}
        derived = {**forward.geometry.derive(main, known, attrs), **known}
        shapes = {name: derived.get(name, main) for name in forward.input_names}
        outputs = zip(forward.outputs, forward.geometry.infer(shapes, attrs), strict=True)
        return {"d" + output.name: shape for output, shape in outputs} | shapes

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return self.forward.geometry.edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return self.forward.geometry.templates(attrs)
