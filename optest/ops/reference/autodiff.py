"""Adds the steps that carry gradients back through a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.model.programs import Step, Tensor, UserOp
from optest.ops.core.glue import ACCUMULATE, COPY, SPREAD, UNBROADCAST
from optest.ops.core.record import Op
from optest.ops.first_release import FIRST_RELEASE
from optest.ops.reference.graph import Graph, Value
from optest.ops.reference.notation import build
from optest.ops.registry import gradient_op, op_of, record_of


def pull_back(
    graph: Graph,
    steps: Sequence[Step],
    seeds: Sequence[tuple[Tensor, Value]],
    wrt: Sequence[Tensor],
    *,
    by_later: bool = False,
) -> list[Value | None]:
    """The gradient of each of `wrt`, from those of some outputs. Raises ValueError.

    `by_later` is for a backend that has the kernels of `later_partner`.
    """
    gradients: dict[int, Value] = {}

    def add(tensor: Tensor, gradient: Value) -> None:
        if tensor.key in gradients:
            gradient = graph.apply(ACCUMULATE, {"x": gradients[tensor.key], "y": gradient}, {})[0]
        gradients[tensor.key] = gradient

    active = {tensor.key for tensor in wrt if DTYPES[tensor.dtype].is_float}
    for step in steps:
        if any(tensor.key in active for tensor in step.inputs.values()):
            active.update(t.key for t in step.outputs.values() if DTYPES[t.dtype].is_float)
    for tensor, gradient in seeds:
        add(tensor, gradient)
    for step in reversed(steps):
        upstream = {n: gradients[t.key] for n, t in step.outputs.items() if t.key in gradients}
        names = [name for name, tensor in step.inputs.items() if tensor.key in active]
        if upstream and names:
            graph.turn_back_at(step)
            for tensor, gradient in _through(graph, step, upstream, names, by_later):
                add(tensor, _fitted(graph, gradient, tensor))
    return [gradients.get(tensor.key) for tensor in wrt]


def zeros_like(graph: Graph, tensor: Tensor) -> Value:
    operands = {"x": 0, "like": Value(graph, tensor)}
    return graph.apply(SPREAD, operands, {"axis": None, "keepdims": False})[0]


def _fitted(graph: Graph, gradient: Value, tensor: Tensor) -> Value:
    if gradient.shape != tensor.shape:
        gradient = graph.apply(UNBROADCAST, {"x": gradient, "like": Value(graph, tensor)}, {})[0]
    if gradient.tensor.dtype != tensor.dtype:
        gradient = graph.apply(COPY, {"x": gradient}, {}, dtype=tensor.dtype)[0]
    return gradient


def _through(
    graph: Graph, step: Step, upstream: Mapping[str, Value], names: Sequence[str], by_later: bool
) -> list[tuple[Tensor, Value]]:
    """Between kernels a `_grad` op comes first. Inside one, what gives the tighter bound does."""
    op, found = op_of(step), None if later_partner(step) and not by_later else partner_of(step)
    if op.pullback:
        inputs = {name: Value(graph, tensor) for name, tensor in step.inputs.items()}
        gradient = _upstream_of(graph, step, upstream)
        parts = ((step.inputs[n], op.pullback(step, gradient, n, **inputs)) for n in names)
        return [(tensor, part) for tensor, part in parts if part is not None]
    if found and not (graph.internal and (op.derivative or found[0].decomposition)):
        return _by_partner(graph, step, *found, upstream, names)
    if op.derivative:
        return _by_rules(graph, step, op, upstream, names)
    if op.decomposition is None:
        raise ValueError(f"`backward` needs the op {step.op}_grad, and there is none")
    start = len(graph.steps)
    results = dict(zip(step.outputs, graph.inline(step), strict=True))
    seeds = [(results[name].tensor, gradient) for name, gradient in upstream.items()]
    wrt = list({step.inputs[name].key: step.inputs[name] for name in names}.values())
    gradients = pull_back(graph, graph.steps[start:], seeds, wrt)
    return [
        (t, gradient) for t, gradient in zip(wrt, gradients, strict=True) if gradient is not None
    ]


def _upstream_of(graph: Graph, step: Step, upstream: Mapping[str, Value]) -> Any:
    """As a `pullback` takes it."""
    if op_of(step).outputs[0].count:
        outputs = step.outputs.items()
        return tuple(upstream[n] if n in upstream else zeros_like(graph, t) for n, t in outputs)
    (gradient,) = upstream.values()
    return gradient


def _by_rules(
    graph: Graph, step: Step, op: Op, upstream: Mapping[str, Value], names: Sequence[str]
) -> list[tuple[Tensor, Value]]:
    def spread(x: Any, like: Value, axis: Any, keepdims: bool) -> Value:
        return graph.apply(SPREAD, {"x": x, "like": like}, {"axis": axis, "keepdims": keepdims})[0]

    def inverse(axes: Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted(range(len(axes)), key=lambda place: axes[place] % len(axes)))

    record = record_of(step)
    inputs = [operand.name for operand in (*record.inputs, *record.growth.inputs)]
    known: dict[str, Any] = dict.fromkeys(inputs) | {a.name: a.default for a in record.growth.attrs}
    known |= {name: Value(graph, t) for name, t in {**step.outputs, **step.inputs}.items()}
    known |= {**step.attrs, **{"d" + name: gradient for name, gradient in upstream.items()}}
    functions: dict[str, Any] = {"spread": spread, "inverse": inverse}
    functions |= {"copies": lambda item, n: (item,) * n, "span": lambda a, b: tuple(range(a, b))}
    shared = {name: formula for name, formula in op.derivative.items() if name not in inputs}
    known = build(graph, shared, known, functions)
    return [
        (step.inputs[name], build(graph, {"=": op.derivative[name]}, known, functions)["="])
        for name in names
        if op.derivative.get(name, "0") != "0"
    ]


def _by_partner(
    graph: Graph,
    step: Step,
    partner: Op,
    user: UserOp | None,
    upstream: Mapping[str, Value],
    names: Sequence[str],
) -> list[tuple[Tensor, Value]]:
    operands = {name: Value(graph, t) for name, t in {**step.outputs, **step.inputs}.items()}
    for name, tensor in step.outputs.items():
        if "d" + name in partner.input_names:
            operands["d" + name] = upstream[name] if name in upstream else zeros_like(graph, tensor)
        elif name in upstream:
            raise ValueError(f"{partner.name} takes no d{name}, so {name} has no gradient")
    if unknown := [
        name for name in partner.input_names if name not in (*operands, *(step.order or ()))
    ]:
        raise ValueError(
            f"{partner.name} takes '{unknown[0]}', which is none of {', '.join(operands)}"
        )
    pairs = zip(partner.outputs, partner.wrt or _float_inputs(step), strict=True)
    wrt = {output.name: name for output, name in pairs if name in step.inputs}
    wrt |= {"d" + name: name for name in step.inputs if "d" + name in partner.added_outputs}
    attrs = {attr.name: step.attrs.get(attr.name, attr.default) for attr in partner.all_attrs}
    added = (operand.name for operand in partner.growth.inputs)
    taken = {name: operands.get(name) for name in (*partner.input_names, *added)}
    shapes = [step.inputs[name].shape for name in wrt.values()]
    made = graph.apply(
        partner, taken, attrs, user=user, dtype=step.dtype, outputs=list(wrt), shapes=shapes
    )
    gradients = []
    for name, value in zip(wrt.values(), made, strict=True):
        tensor = step.inputs[name]
        if (typed := replace(value.tensor, dtype=tensor.dtype)) != value.tensor:
            graph.rename(value.tensor, typed)
        gradients += [(tensor, Value(graph, typed))] * (name in names)
    return gradients


def _float_inputs(step: Step) -> list[str]:
    return [name for name, tensor in step.inputs.items() if DTYPES[tensor.dtype].is_float]


def later_partner(step: Step) -> Op | None:
    """A `_grad` op that came after its released op, which kernels already run by its formula.

    A user's kernel of that name may be older than the record, so the formula keeps its place.
    """
    if step.user or step.op not in FIRST_RELEASE or step.op + "_grad" in FIRST_RELEASE:
        return None
    return gradient_op(step.op) if op_of(step).derivative else None


def partner_of(step: Step) -> tuple[Op, UserOp | None] | None:
    """The step's `_grad` op, and the user's file if it is there."""
    if step.user is None:
        partner = None if step.is_glue else gradient_op(step.op)
        return (partner, None) if partner else None
    from optest.ops.reference.own.records import gradient_partner  # which builds on this module

    return gradient_partner(step)
