"""A graph's shape rules, found from those of its ops."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from optest.model.programs import Attrs, Shape, Step, Tensor
from optest.ops.core.attrs import NO_DEFAULT, Attr, with_defaults
from optest.ops.core.geometry import DependsOnData, Elementwise, Geometry, Shapes
from optest.ops.core.record import Input, Op, as_tuple
from optest.ops.core.templates import Template
from optest.ops.reference.graph import Graph, ShapeError, Value
from optest.syntax.expressions import ExpressionError

_ANY_SHAPE = (2, 2, 2, 2)


def complete_shapes(op: Op, attrs: Attrs, given: Shapes) -> dict[str, Shape]:
    """A shape for each input. Where the main input has none, it takes another input's."""
    main = given.get(op.main_input, max(given.values(), key=len, default=()))
    try:
        derived = op.geometry.derive(main, given, attrs)
    except (ShapeError, ExpressionError):
        raise
    except ValueError as error:
        raise ShapeError(f"{op.name} cannot take this shape: {error}") from None
    return {name: given.get(name, derived.get(name, main)) for name in op.input_names}


class _Survey(Graph):
    """Walks a graph whose inputs may lack shapes. Each gets one from the op that takes it."""

    def __init__(self, main: Shape) -> None:
        super().__init__("float64", itertools.count(), lenient=True)
        self.main = main
        self.shapes: dict[int, Shape] = {}
        self.constants: set[int] = set()
        self.sources: dict[int, tuple[int, ...]] = {}
        """For an elementwise result of tensors with no shape yet: those tensors."""
        self.uses: list[tuple[Op, Step]] = []

    def walk(
        self, decomposition: Callable[..., Any], names: Sequence[str], given: Shapes, attrs: Attrs
    ) -> dict[str, Shape]:
        tensors = [Tensor(next(self.keys), name, (), self.dtype) for name in names]
        self.shapes |= {t.key: given[t.name] for t in tensors if t.name in given}
        decomposition(self, *(Value(self, tensor) for tensor in tensors), **attrs)
        return {t.name: self.shapes[t.key] for t in tensors if t.key in self.shapes}

    def _settle(self, key: int, shape: Shape) -> Shape:
        if key not in self.shapes:
            self.shapes[key] = shape
            for source in self.sources.get(key, ()):
                self._settle(source, shape)
        return self.shapes[key]

    def shape_of(self, value: Value) -> Shape:
        return self._settle(value.tensor.key, self.main)

    def _outputs(self, form: Op, step: Step, _: Sequence[Shape] | None) -> dict[str, Tensor]:
        self.uses.append((form, step))
        outputs = {o.name: Tensor(next(self.keys), o.name, (), self.dtype) for o in form.outputs}
        keys = [tensor.key for tensor in outputs.values()]
        operands = {n: t.key for n, t in step.inputs.items() if t.key not in self.constants}
        known = {name: self.shapes[key] for name, key in operands.items() if key in self.shapes}
        if not operands:
            self.constants.update(keys)
            self.shapes |= dict.fromkeys(keys, ())
        elif not known and form.geometry.elementwise:
            self.sources |= dict.fromkeys(keys, tuple(operands.values()))
        else:
            found = complete_shapes(form, step.attrs, known or {form.main_input: self.main})
            shapes = {name: self._settle(t.key, found[name]) for name, t in step.inputs.items()}
            self.shapes |= dict.fromkeys(keys, shapes[form.main_input])
            with suppress(ValueError):  # which building the graph will report
                self.shapes |= zip(keys, form.geometry.infer(shapes, step.attrs), strict=True)
        return outputs


class GraphGeometry(Geometry):
    """Blocks are found from the decomposition's own steps, so there is no `split`."""

    def __init__(
        self, decomposition: Callable[..., Any], inputs: Sequence[Input], attrs: Sequence[Attr]
    ) -> None:
        self.decomposition = decomposition
        self.inputs = inputs
        self.names = [operand.name for operand in inputs]
        self.attrs = attrs

    def uses(self, attrs: Attrs) -> list[tuple[Op, Step]]:
        """The graph's ops, as far as they can be found without real shapes."""
        survey = _Survey(_ANY_SHAPE)
        with suppress(ValueError):
            survey.walk(self.decomposition, self.names, {}, attrs)
        return survey.uses

    @cached_property
    def elementwise(self) -> bool:  # type: ignore[override]
        defaults = with_defaults(self.attrs, {})
        if any(value is NO_DEFAULT for value in defaults.values()):
            return False
        return all(op.geometry.elementwise for op, _ in self.uses(defaults))

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return _Survey(main).walk(self.decomposition, self.names, given, attrs)

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        graph = Graph("float64", itertools.count())

        def value(operand: Input) -> Value | None:
            if operand.name not in shapes:
                return None
            dtype = operand.dtype_for(graph.dtype, attrs)
            return Value(graph, Tensor(next(graph.keys), operand.name, shapes[operand.name], dtype))

        results = self.decomposition(graph, *map(value, self.inputs), **attrs)
        return tuple(result.shape if result is not None else () for result in as_tuple(results))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        """Those of the first op that mixes elements, for its main input."""
        for op, step in self._mixing(attrs):
            edges = op.geometry.edges(step.attrs)
            return [e[op.main_input] if isinstance(e, Mapping) else e for e in edges]
        return Elementwise().edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        for op, step in self._mixing(attrs):
            own = op.geometry.templates(step.attrs)
            found = (each.of_input(op.main_input, step.attrs) for each in own)
            return list({each.text: each for each in found}.values())
        return Elementwise().templates(attrs)

    def _mixing(self, attrs: Attrs) -> Iterator[tuple[Op, Step]]:
        for op, step in self.uses(attrs):
            if not (op.geometry.elementwise or isinstance(op.geometry, DependsOnData)):
                yield op, step
