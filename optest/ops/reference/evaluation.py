"""Runs a computation's references on one block, and works out what error to allow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.frozen import frozen
from optest.model.programs import Step, Tensor
from optest.model.tolerances import join_precisions
from optest.ops.core.bounds import Precision, Terms, precision_of
from optest.ops.core.conventions import Choices
from optest.ops.core.record import Op
from optest.ops.core.scatter import Scatter, halved
from optest.ops.reference import overflow
from optest.ops.reference.alternatives import add_limits, flushed_inputs
from optest.ops.reference.computation import Computation
from optest.ops.reference.estimates import ErrorModel, Estimate
from optest.ops.reference.propagation import FEW_TRIALS, TRIALS, Doubt, Probe, carried, handed_on
from optest.ops.reference.regrouping import Regrouping
from optest.ops.reference.running import mask_of, operands_of, run_primitives, run_step
from optest.ops.registry import op_of

_SKETCHED_FROM = 1 << 16
"""Elements."""
Doubts = Callable[[str | None], Mapping[int, Doubt]]
"""From a declared precision to the doubts of some tensors, by key."""


@frozen
class Effort:
    """Less of it gives a bound that is no wider, so what passes needs no more."""

    trials: int = TRIALS
    sketch: bool = False


FULL = Effort()


def mixes(step: Step) -> bool:
    return not ((op := op_of(step)).geometry.elementwise or op.carry)


def first_effort(computation: Computation) -> Effort:
    """The least that is worth trying on it."""
    made, trials, sketch = set[int](), TRIALS, False
    for step in computation.steps:
        if made and mixes(step) and any(tensor.key in made for tensor in step.inputs.values()):
            trials = FEW_TRIALS
        made.update(tensor.key for tensor in step.outputs.values())
        if computation.largest > _SKETCHED_FROM and op_of(step).has_sketch:
            sketch |= any(tensor.size > _SKETCHED_FROM for tensor in step.tensors)
    return Effort(trials, sketch)


def evaluate(
    computation: Computation,
    inputs: Mapping[int, Array],
    follow: Choices,
    precision: str | None,
    *,
    independent: bool = False,
    effort: Effort = FULL,
    earlier: Doubts = lambda declared: {},
    may_flush: bool = True,
) -> list[Estimate]:
    """Its outputs from wide inputs, by tensor key. No `precision` means no error model.

    A random step's mask is an input too: 0 or 1, or ¼ or ¾ where it is only a guess.
    `independent` says that the data make a kernel's roundings so. `earlier` gives the doubts of
    the inputs that an earlier stage has made. Without `may_flush`, no input is subnormal.
    """
    steps, outputs = computation.steps, computation.outputs
    with np.errstate(all="ignore"):
        walk = _Walk(computation, inputs, follow, effort, earlier)
        wanted = walk.estimates(precision, independent)
        if precision is None:
            return wanted
        if may_flush and (flushed := flushed_inputs(computation, inputs)):
            run_primitives(steps, flushed, follow)
            for tensor, estimate in zip(outputs, wanted, strict=True):
                if flushed[tensor.key].shape == estimate.value.shape:
                    estimate.flushed = flushed[tensor.key]
        if computation.is_elementwise:
            add_limits(steps, outputs, inputs, wanted)
        if walk.overflows:
            _add_overflowed(walk, precision, wanted)
        if computation.is_composed and independent and "storage" in precision:
            _add_scatter(walk, precision, wanted)
    return wanted


class Ambiguous(Exception):
    """A stage's outputs have several right values, which only the whole graph can follow."""


def evaluate_stage(
    stage: Computation,
    inputs: Mapping[int, Array],
    precision: str | None,
    effort: Effort,
    earlier: Doubts,
) -> list[Estimate]:
    """Outputs that a later stage reads."""
    with np.errstate(all="ignore"):
        walk = _Walk(stage, inputs, Choices(), effort, earlier)
        estimates = walk.estimates(precision, independent=False)
    if walk.overflows or walk.follow.asked:
        raise Ambiguous
    return estimates


def stage_doubt(
    stage: Computation, tensor: Tensor, estimate: Estimate, declared: str | None
) -> Doubt | None:
    """Of a finished output of the stage's last step, which mixes elements."""
    step, walk = stage.steps[-1], _Walk(stage, {}, Choices(), FULL, lambda _: {})
    with np.errstate(all="ignore"):
        typical = estimate.inherited.typical if estimate.inherited else estimate.slack
        precision = _precision_for(op_of(step), step, declared, False)
        doubt = handed_on(op_of(step), tensor, estimate, typical, precision)
        if tensor.native and declared:
            doubt = walk.near_overflow(step, tensor, {tensor.key: estimate.value}, doubt, declared)
    if walk.overflows:
        raise Ambiguous
    return doubt


class _Walk:
    def __init__(
        self,
        computation: Computation,
        inputs: Mapping[int, Array],
        follow: Choices,
        effort: Effort,
        earlier: Doubts,
    ) -> None:
        self.steps = computation.steps
        self.outputs = computation.outputs
        self.results = computation.results
        self.is_gradient = computation.is_gradient
        self.computed = computation.computed
        self.inputs = inputs
        self.follow = follow
        self.effort = effort
        self.earlier = earlier
        self.read = {tensor.key for step in self.steps for tensor in step.inputs.values()}
        self.overflows = False
        """Some value is too large for the dtype in which the user's reference holds it."""

    def estimates(self, declared: str | None, independent: bool) -> list[Estimate]:
        values = dict(self.inputs)
        doubts = dict(self.earlier(declared))
        estimates, regrouping = dict[int, Estimate](), Regrouping()
        for step in self.steps:
            op = op_of(step)
            if op.random and (guessed := values[mask_of(step).key] % 1 != 0).any():
                doubts[mask_of(step).key] = Doubt(doubt := guessed * 0.5, doubt)
            is_judged = independent and any(t in self.outputs for t in step.outputs.values())
            precision = _precision_for(op, step, declared, is_judged)
            if precision and self.effort.sketch and op.has_sketch:
                precision = replace(precision, sketch=True)
            results = self._estimate(op, step, values, doubts, precision)
            if op.accepts and tuple(step.outputs.values()) == self.results[-len(step.outputs) :]:
                _add_check(step, [estimate for estimate, _ in results], values, precision)
            if op.arithmetic and precision and DTYPES[step.dtype].is_float:
                inputs = [values[tensor.key] for tensor in step.inputs.values()]
                regrouped = regrouping.error(op, step, inputs, results[0][0].value, precision)
                if any(t.key in estimates or t.key in self.computed for t in step.inputs.values()):
                    _add_roundings(results[0][0], regrouped, precision)
            for tensor, (estimate, typical) in zip(step.outputs.values(), results, strict=True):
                estimates[tensor.key] = estimate
                if tensor.key in self.read and tensor.key not in values:
                    values[tensor.key] = estimate.value
                    found = handed_on(op, tensor, estimate, typical, precision)
                    if tensor.native and declared:
                        found = self.near_overflow(step, tensor, values, found, declared)
                    if found:
                        doubts[tensor.key] = found
        return [estimates[tensor.key] for tensor in self.outputs]

    def near_overflow(
        self,
        step: Step,
        tensor: Tensor,
        values: Mapping[int, Array],
        doubt: Doubt | None,
        declared: str,
    ) -> Doubt | None:
        value = values[tensor.key]
        if self.is_gradient:
            operands = step.inputs.values() if op_of(step).arithmetic else ()
            factors = [value, *(values[each.key] for each in operands)]
            return overflow.in_gradient(tensor, factors, doubt, declared)
        if not overflow.may_overflow(tensor, value, declared):
            return doubt
        self.overflows = True
        return doubt and overflow.near_ceiling(tensor, value, doubt, declared)

    def _estimate(
        self,
        op: Op,
        step: Step,
        values: Mapping[int, Array],
        doubts: Mapping[int, Doubt],
        precision: Precision | None,
    ) -> list[tuple[Estimate, Any]]:
        """Each output, with the typical size of its slack."""
        operands = operands_of(op, step)
        inputs = [values[tensor.key] for tensor in operands]
        outputs = run_step(op, step, inputs, self.follow)
        estimates = [Estimate(output) for output in outputs]
        if precision is not None and op.error is not None:
            model = ErrorModel(op, step, inputs, outputs, precision)
            for index, estimate in enumerate(estimates):
                estimate.error = partial(model.error_of, index)
                if precision.independent:
                    estimate.scattering = partial(model.scatter_of, index)
        unsure = {
            i: doubts[tensor.key] for i, tensor in enumerate(operands) if tensor.key in doubts
        }
        unsure = {
            i: d for i, d in unsure.items() if i >= len(op.inputs) or op.inputs[i].role != "shape"
        }
        if not unsure:
            return [(estimate, estimate.slack) for estimate in estimates]
        if op.carry:
            estimates[0].slack, typical = carried(op, step, inputs, unsure)
            return [(estimates[0], typical)]
        follow = Choices(self.follow.chosen)
        probe = Probe(partial(run_step, op, step, follow=follow), inputs, outputs, unsure)
        if op.geometry.elementwise:
            changes = probe.one_by_one()
            if op.swing:
                sizes = zip(changes[0], (unsure[0].limit, unsure[0].noise), strict=True)
                limit, typical = (np.maximum(a, op.swing(inputs[0], b)) for a, b in sizes)
                changes = [(limit, typical)]
            if self.is_gradient and op.wrt:
                changes = [overflow.past_zero_slopes(each, unsure.values()) for each in changes]
        else:
            changes = []
            for estimate, found in zip(estimates, probe.together(self.effort.trials), strict=True):
                estimate.inherited = found
                changes.append((found.limit, found.typical))
        for estimate, (limit, _) in zip(estimates, changes, strict=True):
            estimate.slack = limit
        return [(e, typical) for e, (_, typical) in zip(estimates, changes, strict=True)]


def _add_check(
    step: Step,
    estimates: Sequence[Estimate],
    values: Mapping[int, Array],
    precision: Precision | None,
) -> None:
    """It holds no estimate, since a cycle would keep the block's arrays until a collection."""
    op, attrs = op_of(step), dict(step.attrs)
    if op.rounds_before_choosing:
        attrs["precision"] = precision or _precision_for(op, step, "working", False)
    inputs = [values[tensor.key] for tensor in operands_of(op, step)]
    expected, slack = zip(*((each.value, each.slack) for each in estimates), strict=True)

    def accepted(actual: tuple[Array | None, ...]) -> Mapping[str, Array]:
        """By the program's names for the outputs, which in a graph are not the op's."""
        assert op.accepts is not None
        right = op.accepts(actual[-len(expected) :], expected, slack, *inputs, **attrs)
        return {tensor.name: right[name] for name, tensor in step.outputs.items() if name in right}

    estimates[-1].accepts = accepted


def _add_roundings(estimate: Estimate, regrouped: Any, precision: Precision) -> None:
    """With more digits in its inputs, a step is rounded once more on the way to its dtype."""
    # In another order, a partial result may underflow where this one does not.
    lost = precision.work * np.abs(estimate.value) + 2 * precision.tiny * (estimate.value != 0)
    estimate.error = estimate.settled().error + lost + regrouped


def _precision_for(op: Op, step: Step, declared: str | None, independent: bool) -> Precision | None:
    """None where the step has no error to model."""
    tensors = (*operands_of(op, step), *step.outputs.values())
    dtypes = (DTYPES[name] for name in (step.dtype, *(tensor.dtype for tensor in tensors)))
    floats = [dtype for dtype in dtypes if dtype.is_float]
    if declared is None or not floats:
        return None
    # A narrow input does not make a narrow kernel.
    wider = [dtype for dtype in floats if dtype.itemsize > 1]
    if DTYPES[step.dtype].itemsize == 1:  # nor do its float32 scales make it a wide one
        wider.sort(key=lambda dtype: dtype.fraction_bits)
    stored_in = next(iter(wider), None)
    precision = precision_of(floats[0], declared, stored_in, independent)
    is_rescaled = any(tensor.rescaled for tensor in step.outputs.values())
    return replace(precision, rescaled=True) if is_rescaled else precision


def _add_overflowed(walk: _Walk, declared: str, estimates: Sequence[Estimate]) -> None:
    """What the reference itself gives, where its own formula overflows, is never wrong."""
    values = dict(walk.inputs)
    run_primitives(walk.steps, values, walk.follow, partial(overflow.as_held, declared))
    for tensor, estimate in zip(walk.outputs, estimates, strict=True):
        estimate.overflowed = values[tensor.key]


def _add_scatter(walk: _Walk, declared: str, estimates: Sequence[Estimate]) -> None:
    """For the `drift` check of a decomposition, from its bounds with and without `storage`."""
    others = join_precisions(name for name in declared.split("+") if name != "storage")
    steady = cache(partial(walk.estimates, others, independent=False))

    def scatter(index: int, own: Estimate) -> Scatter:
        whole = halved(own.bound(), steady()[index].bound())
        return Scatter(whole.steady - own.slack, whole.variance)  # the check adds the slack

    for index, estimate in enumerate(estimates):
        if not isinstance(estimate.settled().error, Terms):
            # On a copy, since a cycle would keep the block's arrays until a collection.
            estimate.scattering = partial(scatter, index, replace(estimate))
