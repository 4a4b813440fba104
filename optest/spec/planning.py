"""For one dtype, shape and set of attrs: the case's programs, and a plan for each tensor."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from optest import host
from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import widen
from optest.frozen import frozen
from optest.model.programs import Program, Shape, Step, Tensor
from optest.model.tests import Computed, NamedData, Planned, Values
from optest.ops.core.conventions import Choices
from optest.ops.reference.graph import TOO_LONG, ShapeError
from optest.ops.reference.notation import NodeError
from optest.ops.reference.running import run_steps
from optest.ops.reference.sketching import MOST_FILLED, NotRun, current_sketch
from optest.ops.reference.survey import complete_shapes
from optest.ops.reference.wiring import Link, backward_program, forward_program, whole_of
from optest.ops.registry import never_broadcast
from optest.spec.cases import Case
from optest.spec.sources import Declared
from optest.spec.tensors import TensorMaker, compute
from optest.syntax.expressions import ExpressionError
from optest.syntax.nodes import MapNode, Node
from optest.syntax.problems import InputError, error_at, suggest

_TRIAL_ELEMENTS = 1 << 22
"""Up to this size, an `expr` is tried while the file is read, which also finds its shape."""
_LARGEST_DRAWN = 1 << 22
"""A sketch of an exam runs the reference up to this size, since its refusals decide the ids."""
_OPEN = NamedData("random")


@frozen
class PlannedProgram:
    program: Program
    inputs: tuple[Planned, ...]
    expected: tuple[Planned, ...]

    def with_layouts(self, layouts: Mapping[str, str]) -> "PlannedProgram":
        """For the inputs that are named."""
        if not layouts:
            return self
        own = [layouts.get(tensor.name, tensor.layout) for tensor in self.program.inputs]
        inputs = (
            replace(p, layout=layouts[p.name]) if p.name in layouts else p for p in self.inputs
        )
        return PlannedProgram(self.program.with_layouts(own), tuple(inputs), self.expected)


def with_data(inputs: Sequence[Planned], name: str) -> tuple[Planned, ...]:
    if (data := NamedData(name)) == _OPEN:
        return tuple(inputs)
    return tuple(replace(p, source=data) if p.source == _OPEN else p for p in inputs)


class Planner:
    """For the entries of `shapes` that name the same inputs."""

    def __init__(
        self, case: Case, links: Sequence[Link], dtype: str, seed: int, named: Sequence[str]
    ) -> None:
        self.case = case
        self.links = links
        self.dtype = dtype
        self.seed = seed
        self.op = whole_of(links, [*case.inputs, *named], case.omitted)
        self.attrs = links[0].attrs
        self.varies = False
        """The plans made so far would be others with other data or another layout."""
        self._may_guess = self._has_guessed = False

    def plans(
        self,
        entry: Mapping[str, Shape],
        node: Node,
        data: str,
        layout: str,
        later: Mapping[str, str] | None = None,
    ) -> Iterator[PlannedProgram]:
        """The forward plan, then the backward one if the case asks for it. Raises ShapeError.

        `later` are the layouts that `with_layouts` will give, since one can change the values.
        """
        sketch, arguments = current_sketch(), (entry, node, data, layout, later or {})
        self._may_guess, self._has_guessed = sketch is not None, False
        try:
            plans = list(self._plans(*arguments))
        except (InputError, ValueError):
            if not self._has_guessed:
                raise
            self._may_guess = self._has_guessed = False  # the guess may be what is wrong
            plans = list(self._plans(*arguments))
        if sketch and self._has_guessed:
            sketch.guessed.add((self.case.leaf.home.file, self.case.leaf.home.line))
        return iter(plans)

    def _plans(
        self,
        entry: Mapping[str, Shape],
        node: Node,
        data: str,
        layout: str,
        later: Mapping[str, str],
    ) -> Iterator[PlannedProgram]:
        build = partial(self._forward, node=node, data=data, layout=layout, later=later)
        try:
            shapes = self._shapes(entry, node)
            inputs = [
                self._planned(each.name, shapes[each.name], each.dtype_for(self.dtype, self.attrs))
                for each in self.op.inputs
            ]
            programs = [build(inputs)]
            if fixed := self._not_broadcast(programs[0], inputs, layout):
                inputs, programs = fixed, [build(fixed)]
        except NodeError as error:
            graph = self.case.chain[0].node
            place = graph.values.get(error.node, graph) if isinstance(graph, MapNode) else graph
            raise error_at(place, str(error)) from None
        if self.case.backward:
            backward = self._backward(programs[0])
            inputs += [self._upstream(t, shapes) for t in backward.inputs[len(inputs) :]]
            programs.append(backward.with_layouts([planned.layout for planned in inputs]))
        unused = self.case.inputs.keys() - {planned.name for planned in inputs}
        if unused and not (self._has_guessed and self.case.backward):
            name = min(unused)
            raise error_at(self.case.inputs[name].node, f"these tests take no {name}")
        expected = [] if self._has_guessed else self._expected(programs)
        ordered = self._in_drawing_order(inputs)
        for program in programs:
            used = {tensor.name for tensor in program.inputs}
            # Legacy numbers come from one stream, so an input that is not used must still be drawn.
            needed = [p for p in ordered if p.name in used or self.case.legacy_rng]
            names = {tensor.name for tensor in program.outputs}
            yield PlannedProgram(
                program, tuple(needed), tuple(p for p in expected if p.name in names)
            )

    def _not_broadcast(
        self, program: Program, inputs: Sequence[Planned], layout: str
    ) -> list[Planned] | None:
        """With those contiguous that cannot have a stride of 0. None where none would."""
        if not (keys := never_broadcast(program)):
            return None
        self.varies = True
        fixed = [
            replace(p, layout="contiguous")
            if key in keys and (p.layout or layout) == "broadcast"
            else p
            for key, p in enumerate(inputs)
        ]
        return None if fixed == list(inputs) else fixed

    def _shapes(self, entry: Mapping[str, Shape], node: Node) -> dict[str, Shape]:
        given = {name: shape for name, shape in entry.items() if name not in self.case.omitted}
        declared = {n: d for n, d in self.case.inputs.items() if n in self.op.input_names}
        for name, own in declared.items():
            if own.shape is not None:
                given[name] = self._settle(own, own.shape, entry.get(name), node)
        if not (given or self.op.geometry.follows_attrs):
            raise error_at(node, f"{self.op.main_input} has no shape", "add `shapes`")
        shapes = complete_shapes(self.op, self.attrs, given)
        known = [name for name in shapes if not self._is_computed(name)]
        for name in filter(self._is_computed, declared):
            found = self._try_expression(declared[name], {key: shapes[key] for key in known})
            if found and given.setdefault(name, found) != found:
                cause = f"{name} must be {list(given[name])}, but `expr` gives {list(found)}"
                raise error_at(declared[name].node, cause)
            shapes = complete_shapes(self.op, self.attrs, given)
            known.append(name)
        return shapes

    def _settle(self, own: Declared, shape: Shape, listed: Shape | None, node: Node) -> Shape:
        """Where an input and `shapes` disagree, a case's own word beats a default."""
        if listed is None or listed == shape:
            return shape
        if own.flat and math.prod(listed) == shape[0]:
            return listed
        settings = self.case.leaf.settings
        listed_depth = (settings.get("shapes") or settings["shape"]).depth
        own_depth = self.case.leaf.inputs[own.name].depth
        if own_depth > listed_depth:
            return shape
        if own_depth < listed_depth and not isinstance(own.source, Values):
            return listed
        cause = f"{own.name} is {list(listed)} here, but {list(shape)} on line {own.node.line}"
        raise error_at(node, cause, "give its shape in one place")

    def _is_computed(self, name: str) -> bool:
        return name in self.case.inputs and isinstance(self.case.inputs[name].source, Computed)

    def _try_expression(self, declared: Declared, shapes: Mapping[str, Shape]) -> Shape | None:
        if sum(map(math.prod, shapes.values())) > _TRIAL_ELEMENTS:
            return None
        fixed = {each.name: each.dtype_for(self.dtype, self.attrs) for each in self.op.inputs}
        fixed |= {name: own.dtype for name, own in self.case.inputs.items() if own.dtype}
        zeros = {n: np.zeros(s, DTYPES[fixed.get(n) or self.dtype].wide) for n, s in shapes.items()}
        assert isinstance(declared.source, Computed)
        try:
            return compute(declared.source, zeros).shape
        except ExpressionError as error:
            raise error_at(declared.node.values["expr"], str(error)) from None

    def _planned(self, name: str, shape: Shape, dtype: str) -> Planned:
        declared = self.case.inputs.get(name)
        if declared is None:
            return Planned(name, shape, dtype, _OPEN)
        return declared.plan(shape, declared.dtype or dtype, _OPEN)

    def _in_drawing_order(self, inputs: Sequence[Planned]) -> list[Planned]:
        """As written, then the open ones, then those computed from them."""
        written = {name: index for index, name in enumerate(self.case.inputs)}
        return sorted(
            inputs, key=lambda p: (self._is_computed(p.name), written.get(p.name, len(written)))
        )

    def _forward(
        self,
        inputs: Sequence[Planned],
        node: Node,
        data: str,
        layout: str,
        later: Mapping[str, str],
    ) -> Program:
        def find_operands(earlier: Sequence[Step], step: Step) -> list[Array]:
            if self.case.exam and step.user and step.user.untraced.startswith(TOO_LONG):
                raise ShapeError(f"{step.op} has {TOO_LONG} at these sizes")
            # The reference of a plain function runs on whole tensors, in float64, several times.
            if sum(math.prod(p.shape) for p in inputs) * 8 * 4 > host.usable_memory():
                raise error_at(node, "these tensors would not fit in memory")
            largest = max(math.prod(p.shape) for p in inputs)
            if self._may_guess and largest > (_LARGEST_DRAWN if self.case.exam else MOST_FILLED):
                self._has_guessed = True
                raise NotRun
            self.varies = True
            maker = TensorMaker([*earlier, step], self.seed, self.case.legacy_rng, layout)
            laid_out = [replace(p, layout=later.get(p.name, p.layout)) for p in inputs]
            made = maker.make(with_data(self._in_drawing_order(laid_out), data), {})
            values = {key: widen(made[planned.name]) for key, planned in enumerate(inputs)}
            run_steps(earlier, values, Choices())
            return [values[tensor.key] for tensor in step.inputs.values()]

        constant = {name for name, declared in self.case.inputs.items() if declared.constant}
        constant |= {operand.name for operand in self.op.inputs if operand.role == "buffer"}
        tensors = [
            Tensor(key, p.name, p.shape, p.dtype, layout=p.layout, constant=p.name in constant)
            for key, p in enumerate(inputs)
        ]
        try:
            finder = None if self.case.must_refuse else find_operands
            return forward_program(self.links, tensors, self.dtype, finder, self.op)
        except (ShapeError, NodeError):
            raise
        except (ValueError, ExpressionError) as error:
            raise error_at(self.case.node_of("dtypes", "dtype", "op"), str(error)) from None

    def _backward(self, forward: Program) -> Program:
        try:
            return backward_program(forward, is_graph=self.links[0].is_graph)
        except ValueError as error:
            raise error_at(self.case.node_of("backward"), str(error)) from None

    def _upstream(self, tensor: Tensor, shapes: Mapping[str, Shape]) -> Planned:
        if tensor.name in shapes:
            cause = f"the upstream gradient needs the name {tensor.name}, which an input has"
            raise error_at(self.case.node_of("backward"), cause)
        if declared := self.case.inputs.get(tensor.name):
            if self._has_guessed:
                return Planned(tensor.name, tensor.shape, tensor.dtype, _OPEN)
            if self._is_computed(tensor.name):
                declared = replace(declared, shape=self._try_expression(declared, shapes) or None)
            _check_fit(declared, tensor)
        return self._planned(tensor.name, tensor.shape, tensor.dtype)

    def _expected(self, programs: Sequence[Program]) -> list[Planned]:
        outputs = {tensor.name: tensor for program in programs for tensor in program.outputs}
        for entry in self.case.tolerances.entries:
            if entry.output is not None and entry.output not in outputs:
                cause = f"'{entry.output}' is neither a dtype nor an output"
                place = replace(self.case.node_of("tolerance"), line=entry.line)
                raise error_at(place, cause, suggest(entry.output, [*outputs, *DTYPES]))
        planned = []
        for name, declared in self.case.expected.items():
            if name not in outputs:
                raise error_at(
                    declared.node, f"there is no output '{name}'", suggest(name, outputs)
                )
            _check_fit(declared, outputs[name])
            planned.append(declared.plan(outputs[name].shape, outputs[name].dtype, _OPEN))
        return planned


def _check_fit(declared: Declared, tensor: Tensor) -> None:
    """For a tensor whose shape and dtype follow from the op."""
    fitting = (None, tensor.shape, (tensor.size,) if declared.flat else None)
    if declared.shape not in fitting:
        cause = f"{tensor.name} must be {list(tensor.shape)}, but is {list(declared.shape or ())}"
        raise error_at(declared.node, cause)
    if declared.dtype not in (None, tensor.dtype):
        raise error_at(declared.node, f"{tensor.name} must be {tensor.dtype}, not {declared.dtype}")
