"""Joins ops into a program: a chain, and its gradient by the ops' `_grad` partners."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import widen
from optest.model.programs import Attrs, Program, Shape, Step, Tensor, UserOp
from optest.ops.core.conventions import Choices
from optest.ops.core.record import Op
from optest.ops.reference.evaluation import run_steps
from optest.ops.reference.user import UnknownShapes, user_module, user_op
from optest.ops.registry import gradient_op, op_of


@dataclass(frozen=True)
class Link:
    """One op of a chain."""

    op: Op
    attrs: Attrs
    user: UserOp | None = None


class ShapeError(ValueError):
    pass


def complete_shapes(link: Link, given: Mapping[str, Shape]) -> dict[str, Shape]:
    """A shape for each input. Where the main input has none, it takes another input's."""
    op = link.op
    main = given.get(op.main_input, max(given.values(), key=len))
    try:
        derived = op.geometry.derive(main, given, link.attrs)
    except ValueError as error:
        raise ShapeError(f"{op.name} cannot take this shape: {error}") from None
    return {name: given.get(name, derived.get(name, main)) for name in op.input_names}


def forward_program(
    links: Sequence[Link],
    inputs: Sequence[Tensor],
    dtype: str,
    sample: Callable[[], Sequence[Array]] | None,
) -> Program:
    """Raises ValueError. `sample` gives the inputs' values, for ops that have no shape rule.

    Without `sample` the inputs are meant to be refused, so an output whose shape cannot be found
    takes the first input's.
    """
    keys = itertools.count(len(inputs))
    steps: list[Step] = []
    operands = list(inputs)
    for link in links:
        op = link.op
        if DTYPES[dtype].kind not in op.kinds and sample:
            raise ValueError(
                f"{op.name} does not take {dtype}; its kinds are: {', '.join(op.kinds)}"
            )
        bound = dict(zip(op.input_names, operands, strict=True))
        step = Step(op.name, bound, {}, link.attrs, dtype, link.user)
        shapes = _output_shapes(step, steps, inputs, sample)
        outputs = {
            out.name: Tensor(
                next(keys), out.name, shape, out.dtype_for(dtype, link.attrs), out.optional
            )
            for out, shape in zip(op.outputs, shapes, strict=True)
        }
        steps.append(replace(step, outputs=outputs))
        operands = [outputs[op.outputs[0].name]]
        dtype = operands[0].dtype
    return Program(tuple(inputs), tuple(steps[-1].outputs.values()), tuple(steps))


def _output_shapes(
    step: Step,
    earlier: Sequence[Step],
    inputs: Sequence[Tensor],
    sample: Callable[[], Sequence[Array]] | None,
) -> Sequence[Shape]:
    op = op_of(step)
    fallback = [inputs[0].shape] * len(op.outputs)
    if not isinstance(op.geometry, UnknownShapes):
        try:
            return op.geometry.infer({n: t.shape for n, t in step.inputs.items()}, step.attrs)
        except ValueError as error:
            if sample is None:
                return fallback
            raise ShapeError(f"{op.name} cannot take this shape: {error}") from None
    if sample is None:
        return fallback
    values = {tensor.key: widen(array) for tensor, array in zip(inputs, sample(), strict=True)}
    run_steps(earlier, values, Choices())
    with np.errstate(all="ignore"):
        outputs = op.compute([values[t.key] for t in step.inputs.values()], step.attrs, Choices())
    return [output.shape for output in outputs]


def backward_program(program: Program) -> Program:
    """Raises ValueError where a step has no gradient."""
    last = next(iter(program.forward[-1].outputs.values()))
    keys = itertools.count(max(t.key for t in program.forward[-1].outputs.values()) + 1)
    upstream = flowing = Tensor(next(keys), "d" + last.name, last.shape, last.dtype)
    steps = []
    for step in reversed(program.forward):
        partner = gradient_link(step)
        known = {**step.outputs, **step.inputs, op_of(step).upstream_name: flowing}
        if unknown := [name for name in partner.op.input_names if name not in known]:
            cause = f"{partner.op.name} takes '{unknown[0]}', which is none of {', '.join(known)}"
            raise ValueError(cause)
        wrt = [step.inputs[name] for name in partner.op.wrt or _float_inputs(step)]
        outputs = {
            out.name: Tensor(next(keys), out.name, tensor.shape, tensor.dtype)
            for out, tensor in zip(partner.op.outputs, wrt, strict=True)
        }
        inputs = {name: known[name] for name in partner.op.input_names}
        steps.append(
            Step(partner.op.name, inputs, outputs, partner.attrs, step.dtype, partner.user)
        )
        flowing = next(iter(outputs.values()))
    # A random op's choices show only in the forward output, which must therefore be seen too.
    seen = (last,) if any(op_of(step).random for step in program.forward) else ()
    gradients = tuple(steps[-1].outputs.values())
    return Program(
        (*program.inputs, upstream), seen + gradients, program.forward, tuple(steps), tuple(wrt)
    )


def _float_inputs(step: Step) -> list[str]:
    return [name for name, tensor in step.inputs.items() if DTYPES[tensor.dtype].is_float]


def gradient_link(step: Step) -> Link:
    name, user = step.op + "_grad", step.user
    if not DTYPES[step.dtype].is_float:
        raise ValueError(f"{step.dtype} has no gradient; put it in a case without `backward`")
    if user is None:
        partner = gradient_op(step.op)
    elif hasattr(user_module(user.file, user.digest), name):
        outputs = tuple(("d" + operand, "same") for operand in _float_inputs(step))
        user = replace(user, outputs=outputs)
        partner = user_op(user, name)
    else:
        partner = None
    if partner is None:
        raise ValueError(f"`backward` needs the op {name}, and there is none")
    attrs: dict[str, Any] = {a.name: step.attrs.get(a.name, a.default) for a in partner.attrs}
    return Link(partner, attrs, user)
