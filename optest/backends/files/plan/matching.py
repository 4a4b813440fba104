"""Picks the first entry that takes a test, or says why none does."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from optest.backends.contract import KernelError, RuledOut, Skip, not_asked_for
from optest.backends.counting import with_room
from optest.backends.files.format.entries import BackendFile, Entry, Tuning
from optest.backends.files.format.fitting import asked_names, check_fit, signature_of
from optest.backends.files.plan.calls import Constants, Outline, Plan
from optest.backends.spares import with_spares
from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS
from optest.model.programs import Step
from optest.ops.core.features import unasked
from optest.ops.core.record import Op
from optest.ops.first_release import is_released
from optest.ops.registry import record_of
from optest.syntax.expressions import ExpressionError, conjuncts, evaluate
from optest.syntax.problems import InputError, Problem, Problems

_MOST_REASONS = 3
_POINTER_LAYOUTS = ("contiguous", "offset")


def find_plan(
    file: BackendFile, step: Step, layout: str, tuning: Tuning, constants: Constants
) -> Plan:
    """Raises Skip, or KernelError."""
    entries = entries_for(file, step.op, is_own=step.user is not None)
    unmet, others, declined = list[str](), list[str](), list[str]()
    for entry in (entry for entry in entries if step.dtype in _dtypes(entry)):
        if reason := _not_meant_for(entry, step):
            declined.append(reason)
            continue
        reasons = unmet
        try:
            outline = Outline(entry, _as_called(step, entry), layout, tuning)
            _check_condition(outline)
            reasons = others  # this entry is the one meant for the test, so its reason says more
            _check_layout(entry, step, layout)
            return Plan(outline, constants)
        except Skip as skip:
            reasons.append(f"{entry.file}:{entry.line} {skip}")
    shown = (reasons := others or unmet)[:_MOST_REASONS] + ["..."] * (len(reasons) > _MOST_REASONS)
    if shown:
        raise Skip("; ".join(shown))
    if declined:
        raise RuledOut(declined[0])
    lacking = f"{step.dtype} kernel" if entries else "kernel"
    on_purpose = all(entry.dtypes for entry in entries)
    raise (RuledOut if on_purpose else Skip)(f"{file.path} has no {lacking} for {step.op}")


def _as_called(step: Step, entry: Entry) -> Step:
    names = asked_names(entry)
    return with_room(with_spares(step, names), names)


def entries_for(file: BackendFile, op: str, *, is_own: bool) -> list[Entry]:
    return [entry for entry in file.entries if entry.op == op or (is_own and entry.spelling == op)]


def usual_dtypes(entry: Entry) -> Sequence[str]:
    """Empty where it may take any."""
    # Nothing could tell that a bare library is being handed the wrong type.
    return entry.dtypes or (["float32"] if entry.library and not entry.source else [])


def _dtypes(entry: Entry) -> Sequence[str]:
    return usual_dtypes(entry) or list(DTYPES)


def _check_layout(entry: Entry, step: Step, layout: str) -> None:
    layouts = entry.layouts or (_POINTER_LAYOUTS if entry.takes_pointers else LAYOUTS)
    if entry.command:
        layouts = ("contiguous",)
    if refused := [each for each in step.layouts(layout) if each not in layouts]:
        raise Skip(f"takes no {refused[0]} inputs")
    smallest = min(DTYPES[tensor.dtype].itemsize for tensor in step.inputs.values())
    if "offset" in step.layouts(layout) and (entry.align or 1) > smallest:
        raise Skip(f"needs inputs aligned to {entry.align} bytes")


def _not_meant_for(entry: Entry, step: Step) -> str | None:
    """Raises KernelError where the entry does not fit the user's own op."""
    if step.user is not None:
        if misfit := _misfit(entry, step):
            raise KernelError(misfit)
        return None
    op = record_of(step)
    if not is_released(entry.spelling or op.name) and (misfit := _misfit(entry, op)):
        if not (other := _misfit(entry, op, types=False)):
            raise KernelError(misfit)
        return f"{other.splitlines()[0]}; so it is taken for your own {op.name}"
    takes = (*entry.takes, *(entry.dtypes or ()))  # an added dtype is a feature of its own name
    if step.features and (features := unasked(op, step, takes, asked_names(entry))):
        fix = "if it does, list that under `takes`"
        return str(Problem(entry.file, entry.line, str(not_asked_for(features)), fix))
    return None


def _misfit(entry: Entry, op: Op | Step, *, types: bool = True) -> str | None:
    problems = Problems()
    check_fit(entry, signature_of(op, entry), problems, types=types)
    try:
        problems.raise_any()
    except InputError as error:
        return str(error)
    return None


def _check_condition(outline: Outline) -> None:
    if reason := next(_unmet_conditions(outline), None):
        raise Skip(reason)


def _unmet_conditions(outline: Outline) -> Iterator[str]:
    if (when := outline.entry.when) is None:
        return
    scope = outline.scope()
    for part in conjuncts(when.tree):
        try:
            if not evaluate(part, scope.names, scope.functions):
                yield f"needs {ast.unparse(part)}"
        except ExpressionError as error:
            yield str(error)


def obstacles(entry: Entry, step: Step, layout: str) -> list[str]:
    """All that keeps the entry from the step, without building anything.

    An entry that is in error has none, so that a run shows the error.
    """
    if step.dtype not in _dtypes(entry):
        return [f"takes no {step.dtype}"]
    found: list[str] = []
    try:
        if reason := _not_meant_for(entry, step):
            # The conditions count too, or a search would take this for the nearer fit.
            found.append(f"does not take {' or '.join(step.features)}" if step.features else reason)
        step = with_distinct_names(step)
        outline = Outline(entry, _as_called(step, entry), layout, {})
        found += _unmet_conditions(outline)
        _check_layout(entry, step, layout)
        if not found:
            Plan(outline, lambda plan, names: [1] * len(names))
    except Skip as skip:
        found.append(str(skip))
    except (KernelError, InputError):
        pass
    return found


def with_distinct_names(step: Step) -> Step:
    """In a call, the name of an input or attr of the user's own op means that, not an output."""
    taken = {*step.inputs, *step.attrs}
    if taken.isdisjoint(step.outputs):
        return step
    outputs = {}
    for name, tensor in step.outputs.items():
        if name in taken:
            name = "out" if name == "y" else f"{name}_out"
            while name in taken or name in step.outputs:
                name += "_"
        outputs[name] = tensor
    return replace(step, outputs=outputs)
