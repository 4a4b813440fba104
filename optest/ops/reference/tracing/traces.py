"""Records one call of a reference, and finishes it as the graph of its outputs or its gradients."""

import copy
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from optest.data.dtypes import DTYPES
from optest.model.programs import Attrs, Step, Tensor, needed_for
from optest.ops.core.attrs import as_float32
from optest.ops.core.glue import CONSTANT, COPY
from optest.ops.reference.autodiff import pull_back
from optest.ops.reference.graph import Value
from optest.ops.reference.own.functions import Reference
from optest.ops.reference.own.outputs import Result, Results
from optest.ops.reference.tracing import moves
from optest.ops.reference.tracing.of_numpy import trace_numpy
from optest.ops.reference.tracing.primitives import NUMBER, ROUNDED
from optest.ops.reference.tracing.stand_ins import STAND_INS
from optest.ops.reference.tracing.tape import Tape, Untraceable, kind_of
from optest.ops.reference.tracing.whole_numbers import with_whole_numbers_marked
from optest.ops.registry import op_of
from optest.syntax.problems import InputError, error_in_code

_GUARD = 1e-3
"""An attr below this is added or divided by, and so its rounding is never magnified."""
_FOLDING = (
    *("matmul", "linear", "batch_norm", "sum", "mean"),
    *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)),
)
"""These are linear, so a kernel may fold them into the weights of the product before."""


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...]
    inputs: Mapping[str, Tensor]
    outputs: tuple[Tensor, ...]

    def in_place_of(self, step: Step, keys: Iterator[int]) -> list[Step]:
        tensors = {own.key: step.inputs[name] for name, own in self.inputs.items()}
        made = {
            own.key: outer for own, outer in zip(self.outputs, step.outputs.values(), strict=True)
        }
        steps = []
        for inner in self.steps:
            for own in inner.outputs.values():
                tensors[own.key] = made.get(own.key) or replace(own, key=next(keys))
                if own.rescaled:
                    tensors[own.key] = replace(tensors[own.key], rescaled=own.key not in made)
            inputs, outputs = (
                {n: tensors[t.key] for n, t in ts.items()} for ts in (inner.inputs, inner.outputs)
            )
            steps.append(replace(inner, inputs=inputs, outputs=outputs))
        return steps


@dataclass(frozen=True)
class Recording:
    tape: Tape
    inputs: Mapping[str, Tensor]
    results: Results[Value]

    def _resumed(self, results: Sequence[Result[Value]]) -> tuple[Tape, list[Value]]:
        """On a copy. The cast to an output's dtype is the output's own rounding."""
        tape = copy.copy(self.tape)
        tape.steps, tape.makers = list(tape.steps), dict(tape.makers)
        tensors = [each.value.tensor for each in results]
        for place, tensor in enumerate(tensors):
            if (maker := tape.makers.get(tensor.key)) and maker.op == ROUNDED.name:
                tensors[place] = maker.inputs["x"] if tensor.dtype == tape.dtype else tensor
        return tape, [Value(tape, tensor) for tensor in tensors]

    def forward(self, step: Step, results: Sequence[Result[Value]]) -> Trace:
        assert step.user is not None
        tape, values = self._resumed(results)
        dtypes = [step.dtype if d == "same" else d for _, d in step.user.outputs or [("y", "same")]]
        for place, (result, dtype) in enumerate(zip(results, dtypes, strict=True)):
            is_wider = DTYPES[dtype].itemsize > DTYPES[tape.dtype].itemsize
            if is_wider and DTYPES[dtype].is_float:  # it keeps the roundings that it has had
                values[place] = tape.one(COPY, Value(tape, result.value.tensor))
            elif kind_of(values[place]) == "float" and not DTYPES[dtype].is_float:
                values[place] = tape.call("round", values[place])
        return _finished(tape, self.inputs, values, dtypes)

    def gradient(self, step: Step, results: Sequence[Result[Value]]) -> Trace:
        """Raises Untraceable."""
        assert step.user is not None and step.user.forward is not None
        tape, values = self._resumed(results)
        tape.most_steps *= 4
        upstream = {n: tape.take_input(t) for n, t in step.inputs.items() if n not in self.inputs}
        names = [name for name, _ in step.user.forward.outputs] or ["y"]
        seeds = [
            (y.tensor, upstream["d" + n])
            for n, y in zip(names, values, strict=True)
            if "d" + n in upstream
        ]
        wrt = [self.inputs[name.removeprefix("d")] for name, _ in step.user.outputs]
        try:
            found = pull_back(tape, needed_for([y for y, _ in seeds], tape.steps), seeds, wrt)
        except ValueError as error:
            raise Untraceable(f"a gradient ({str(error).split(', and')[0]})") from None
        gradients = [
            moves.filled(Value(tape, x), x.shape, 0) if dx is None else dx
            for x, dx in zip(wrt, found, strict=True)
        ]
        for tensor, _ in seeds:  # a kernel may work from the forward outputs as they were stored
            tape.rename(tensor, replace(tensor, internal=False))
        inputs = {**self.inputs, **{name: value.tensor for name, value in upstream.items()}}
        return _finished(tape, inputs, gradients, [x.dtype for x in wrt])


def _finished(
    tape: Tape, inputs: Mapping[str, Tensor], values: Sequence[Value], dtypes: Sequence[str]
) -> Trace:
    outputs = tuple(
        Tensor(next(tape.keys), "", y.shape, d) for y, d in zip(values, dtypes, strict=True)
    )
    tape.deliver(values, outputs)
    tape.steps = list(needed_for(outputs, tape.steps))
    for tensor in _rescaled_sums(tape.steps):
        tape.rename(tensor, replace(tensor, rescaled=True))
    return Trace(tuple(with_whole_numbers_marked(tape.steps)), inputs, outputs)


def _rescaled_sums(steps: Sequence[Step]) -> list[Tensor]:
    """Also the products with a factor that a number has scaled, which may scale another."""
    sums, exact, found = dict[int, Tensor](), set[int](), dict[int, Tensor]()
    scaled = set[int]()
    for step in steps:
        op, (made, *_) = op_of(step), step.outputs.values()
        keys = [tensor.key for tensor in step.inputs.values()]
        if op is CONSTANT and abs(math.frexp(step.attrs["value"])[0]) == 0.5:
            exact.add(made.key)
        elif op.arithmetic in ("product", "quotient") and exact.isdisjoint(keys):
            found |= {sums[key].key: sums[key] for key in keys if key in sums}
            if any(not tensor.shape for tensor in step.inputs.values()):
                scaled.add(made.key)
        elif op.error and not op.geometry.elementwise:
            if step.op.startswith("matmul") and not scaled.isdisjoint(keys):
                found |= {each.key: each for each in step.outputs.values()}
            if step.op.removesuffix("_grad") in _FOLDING:
                found |= {sums[key].key: sums[key] for key in keys if key in sums}
            sums[made.key] = made
        elif (op.carry or step.is_glue) and keys and keys[0] in sums:
            sums[made.key] = sums[keys[0]]
        elif (op.carry or step.is_glue) and keys and keys[0] in scaled:
            scaled.add(made.key)
    return list(found.values())


def record(reference: Reference, step: Step, *, for_gradient: bool) -> Recording | str:
    """Or else the call that cannot be traced."""
    recording = _record(reference, step, step.attrs, for_gradient)
    if isinstance(recording, str) or recording.tape.dtype == "float64":
        return recording
    rounded = as_float32(step.attrs)
    if any(
        v != step.attrs[n] and abs(v) >= _GUARD for n, v in rounded.items() if isinstance(v, float)
    ):
        other = _record(reference, step, rounded, for_gradient)
        if not isinstance(other, str):
            _note_differences(recording.tape.steps, other.tape.steps)
    return recording


def _note_differences(steps: list[Step], others: Sequence[Step]) -> None:
    """A kernel may get its attrs as C floats, and 1 − beta magnifies what that loses."""
    if [step.op for step in steps] != [step.op for step in others]:
        return
    for place, (step, other) in enumerate(zip(steps, others, strict=True)):
        if step.op == CONSTANT.name and abs(off := step.attrs["value"] - other.attrs["value"]) > 0:
            steps[place] = replace(step, op=NUMBER.name, attrs={**step.attrs, "off": abs(off)})


def _record(reference: Reference, step: Step, attrs: Attrs, for_gradient: bool) -> Recording | str:
    dtypes = (step.dtype, *(tensor.dtype for tensor in step.inputs.values()), "float32")
    floats = next(name for name in dtypes if DTYPES[name].is_float)
    tape = Tape(floats, reference.library, STAND_INS if for_gradient else {})
    inputs = {name: tape.take_input(tensor) for name, tensor in step.inputs.items()}
    try:
        if "uint64" in dtypes:
            raise tape.refuse("uint64")
        call = reference.bound(attrs)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if reference.library == "torch":
                from optest.ops.reference.tracing.of_torch import trace_torch

                results = trace_torch(tape, call, inputs)
            else:
                results = trace_numpy(
                    tape, call, inputs, getattr(reference.member, "__globals__", {})
                )
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        (problem,) = error_in_code(reference.file, error).problems
        call_text = tape.refusal or f"a call that gives {problem.cause.splitlines()[0]}"
        return call_text + f" on line {problem.line}" * bool(problem.line)
    return tape.refusal or Recording(tape, {n: x.tensor for n, x in inputs.items()}, results)
