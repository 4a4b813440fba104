"""Makes the program of an op, a chain or a graph, and the program of its gradient."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.frozen import frozen
from optest.model.programs import Attrs, Program, Step, Tensor, UserOp, needed_for
from optest.ops.core.forms import Names, input_named, inputs_of
from optest.ops.core.record import Input, Op
from optest.ops.reference.autodiff import partner_of, pull_back
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, OperandFinder, ShapeError, Value
from optest.ops.registry import find_op, op_of, record_of


@frozen
class Link:
    """One op of a chain, or a whole graph."""

    op: Op
    attrs: Attrs
    user: UserOp | None = None
    outputs: Names = ()
    """Where they are not the usual ones."""
    is_graph: bool = False
    """Its decomposition's steps are the program's, and `op` only stands for them all."""


def _chain_names(ops: Sequence[Op], named: Sequence[str]) -> list[dict[str, str]]:
    """For each op, the chain's names for the inputs that the op before it does not fill.

    A name that an earlier op has taken gets the step's number, as `weight2` does.
    """
    found: list[dict[str, str]] = []
    for number, op in enumerate(ops, 1):
        taken = {name for earlier in found for name in earlier.values()}
        added = [operand.name for operand in op.growth.inputs]
        own = list(inputs_of(op, [*added, *(named if len(ops) == 1 else ())]))
        own = [name for name in own if number == 1 or name != op.main_input]
        found.append({name: f"{name}{number}" if name in taken else name for name in own})
    return found


def possible_inputs(ops: Sequence[Op], named: Sequence[str]) -> dict[str, Input]:
    """By the chain's names. Those that follow a variadic input count only if they are named."""
    return {
        name: input_named(op, own)
        for op, names in zip(ops, _chain_names(ops, named), strict=True)
        for own, name in names.items()
    }


def whole_of(links: Sequence[Link], named: Sequence[str] = (), omitted: Sequence[str] = ()) -> Op:
    """One record for all the links, with the inputs that a case names or leaves out."""
    if links[0].is_graph:
        return links[0].op
    inputs: dict[str, Input] = {}
    renamed = _chain_names([link.op for link in links], named)
    for link, names in zip(links, renamed, strict=True):
        for own, name in list(names.items()):
            operand = input_named(link.op, own)
            if name in omitted or (operand in link.op.growth.inputs and name not in named):
                del names[own]
            else:
                dtype = operand.dtype and operand.dtype_for("", link.attrs)
                inputs[name] = replace(operand, name=name, dtype=dtype)

    def decomposition(graph: Graph, /, *values: Value, **_: Any) -> tuple[Value, ...]:
        given, results = dict(zip(inputs, values, strict=True)), list[Value]()
        for link, names in zip(links, renamed, strict=True):
            operands = {own: given[name] for own, name in names.items()}
            operands |= {link.op.main_input: results[0]} if results else {}
            dtype = results[0].tensor.dtype if results else graph.dtype
            results = graph.apply(
                link.op, operands, link.attrs, user=link.user, dtype=dtype, outputs=link.outputs
            )
        return tuple(results)

    first, last = links[0].op, links[-1].op
    whole = from_decomposition(first.name, decomposition, tuple(inputs.values()), last.outputs)
    return replace(whole, geometry=first.geometry) if len(links) == 1 else whole


def forward_program(
    links: Sequence[Link],
    inputs: Sequence[Tensor],
    dtype: str,
    find_operands: OperandFinder | None,
    whole: Op | None = None,
) -> Program:
    """Raises ValueError. Without `find_operands`, shapes that an op refuses are let through."""
    whole, first = whole or whole_of(links), links[0]
    assert whole.decomposition is not None
    graph = Graph(dtype, itertools.count(len(inputs)), find_operands, lenient=not find_operands)
    values = (Value(graph, tensor) for tensor in inputs)
    results = whole.decomposition(graph, *values, **first.attrs)
    if not first.is_graph:
        _check_mask_shows(graph.steps)
        return Program(tuple(inputs), tuple(each.tensor for each in results), tuple(graph.steps))
    named = zip(whole.outputs, results, strict=True)
    outputs = [_output(graph, output.name, value.tensor) for output, value in named]
    graph.deliver(results, outputs)
    rest = first.attrs, dtype, first.user
    fused = _as_one(whole.name, inputs, outputs, *rest) if first.user else None
    return Program(tuple(inputs), tuple(outputs), needed_for(outputs, graph.steps), fused=fused)


def _output(graph: Graph, name: str, like: Tensor) -> Tensor:
    return Tensor(next(graph.keys), name, like.shape, like.dtype)


def _as_one(name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], *rest: Any) -> Step:
    return Step(name, {t.name: t for t in inputs}, {t.name: t for t in outputs}, *rest)


def _check_mask_shows(steps: Sequence[Step]) -> None:
    last = next(iter(steps[-1].outputs.values()))
    for step in steps[:-1]:
        if op_of(step).random and last.shape != next(iter(step.outputs.values())).shape:
            raise ShapeError(f"the output must keep the shape of {step.op}'s, to show its choices")


def _differentiable(program: Program, is_graph: bool) -> list[Tensor]:
    """Of an op with several outputs, those whose upstream gradients its `_grad` op takes."""
    outputs = [tensor for tensor in program.outputs if DTYPES[tensor.dtype].is_float]
    if is_graph or not (found := partner_of(program.forward[-1])):
        return outputs
    return [t for t in outputs if "d" + t.name in found[0].input_names] or outputs[:1]


def backward_program(program: Program, *, is_graph: bool = False) -> Program:
    """Raises ValueError where a step has no gradient."""
    keys = itertools.count(1 + max(t.key for step in program.forward for t in step.tensors))
    graph = Graph(program.forward[0].dtype, keys)
    results = _differentiable(program, is_graph)
    upstream = [_output(graph, "d" + tensor.name, tensor) for tensor in results]
    seeds = [(t, Value(graph, gradient)) for t, gradient in zip(results, upstream, strict=True)]
    wrt = [tensor for tensor in program.inputs if not tensor.constant]
    found = zip(wrt, pull_back(graph, program.forward, seeds, wrt), strict=True)
    if not (gradients := {tensor: value for tensor, value in found if value is not None}):
        whole = next((t.dtype for s in program.forward for t in s.tensors if _is_whole(t)), None)
        cause = f"{whole} has no gradient" if whole else "the gradient is 0 everywhere"
        raise ValueError(f"{cause}; put it in a case without `backward`")
    outputs = None if is_graph else _as_last_step_gives(graph, gradients)
    if outputs is None:
        outputs = {tensor: _output(graph, "d" + tensor.name, tensor) for tensor in gradients}
        graph.deliver(list(gradients.values()), list(outputs.values()))
    inputs, fused = (*program.inputs, *upstream), program.fused
    # A random op's choices show only in the forward output, which must therefore be seen too.
    seen = results[:1] if any(op_of(step).random for step in program.forward) else ()
    if fused is not None:
        rest = fused.attrs, fused.dtype, fused.user
        fused = _as_one(fused.op + "_grad", inputs, list(outputs.values()), *rest)
    steps = needed_for(outputs.values(), graph.steps)
    given = (*seen, *outputs.values())
    return Program(inputs, given, program.forward, steps, tuple(outputs), tuple(results), fused)


def through_later_partners(program: Program) -> Program:
    """The same backward program, with each `later_partner` in place of its op's formula."""
    tensors = (t for step in (*program.forward, *program.backward) for t in step.tensors)
    graph = Graph(program.forward[0].dtype, itertools.count(1 + max(t.key for t in tensors)))
    upstream = (Value(graph, tensor) for tensor in program.inputs[len(program.operands) :])
    seeds = list(zip(program.results, upstream, strict=True))
    found = pull_back(graph, program.forward, seeds, program.wrt, by_later=True)
    outputs = program.outputs[-len(program.wrt) :]
    graph.deliver([value for value in found if value is not None], outputs)
    return replace(program, backward=needed_for(outputs, graph.steps))


def as_backward(program: Program) -> Program | None:
    """The test of a derived `_grad` op, as the backward test of its forward op."""
    step = program.forward[0]
    forward = find_op(step.op.removesuffix("_grad"))
    if program.backward or len(program.forward) > 1 or not program.is_chain or step.user:
        return None
    if forward is None or forward.partner is not record_of(step):
        return None
    graph = Graph(step.dtype, itertools.count(1 + max(t.key for t in step.tensors)), lenient=True)
    operands = {n: Value(graph, t) for n, t in step.inputs.items() if n in forward.input_names}
    made = graph.apply(forward, operands, step.attrs, dtype=step.dtype)
    results = tuple(each.tensor for each in made if "d" + each.tensor.name in step.inputs)
    wrt = tuple(step.inputs[name] for name in op_of(step).wrt)
    return Program(program.inputs, program.outputs, tuple(graph.steps), (step,), wrt, results)


def _is_whole(tensor: Tensor) -> bool:
    return not DTYPES[tensor.dtype].is_float


def _as_last_step_gives(
    graph: Graph, gradients: Mapping[Tensor, Value]
) -> dict[Tensor, Tensor] | None:
    """Where one `_grad` op gives all the gradients, they keep its names and its order."""
    if not graph.steps or not graph.steps[-1].op.endswith("_grad"):
        return None
    by_key = {value.tensor.key: tensor for tensor, value in gradients.items()}
    outputs = graph.steps[-1].outputs.values()
    if len(outputs) != len(gradients) or any(each.key not in by_key for each in outputs):
        return None
    return {by_key[each.key]: each for each in outputs}
