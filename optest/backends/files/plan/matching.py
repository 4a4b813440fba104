"""Picks the first entry that takes a test, or says why none does."""

import ast
from collections.abc import Sequence

from optest.backends.contract import KernelError, RuledOut, Skip
from optest.backends.files.format.entries import BackendFile, Entry, Tuning
from optest.backends.files.format.fitting import check_fit, signature_of
from optest.backends.files.plan.calls import Outline, Plan
from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS
from optest.model.programs import Step
from optest.syntax.expressions import ExpressionError, evaluate
from optest.syntax.problems import InputError, Problems

_MOST_REASONS = 3
_POINTER_LAYOUTS = ("contiguous", "offset")


def find_plan(file: BackendFile, step: Step, layout: str, tuning: Tuning) -> Plan:
    """Raises Skip, or KernelError."""
    entries = [entry for entry in file.entries if entry.op == step.op]
    unmet, others = list[str](), list[str]()
    for entry in (entry for entry in entries if step.dtype in _dtypes(entry)):
        if step.user is not None:
            _check_own_op(entry, step)
        reasons = unmet
        try:
            outline = Outline(entry, step, layout, tuning)
            _check_condition(outline)
            reasons = others  # this entry is the one meant for the test, so its reason says more
            _check_layout(entry, step, layout)
            return Plan(outline)
        except Skip as skip:
            reasons.append(f"{entry.file}:{entry.line} {skip}")
    shown = (reasons := others or unmet)[:_MOST_REASONS] + ["..."] * (len(reasons) > _MOST_REASONS)
    if shown:
        raise Skip("; ".join(shown))
    lacking = f"{step.dtype} kernel" if entries else "kernel"
    on_purpose = all(entry.dtypes for entry in entries)
    raise (RuledOut if on_purpose else Skip)(f"{file.path} has no {lacking} for {step.op}")


def _dtypes(entry: Entry) -> Sequence[str]:
    # Nothing could tell that a bare library is being handed the wrong type.
    return entry.dtypes or (["float32"] if entry.library and not entry.source else list(DTYPES))


def _check_layout(entry: Entry, step: Step, layout: str) -> None:
    layouts = entry.layouts or (_POINTER_LAYOUTS if entry.takes_pointers else LAYOUTS)
    if entry.command:
        layouts = ("contiguous",)
    if layout not in layouts:
        raise Skip(f"takes no {layout} inputs")
    smallest = min(DTYPES[tensor.dtype].itemsize for tensor in step.inputs.values())
    if layout == "offset" and (entry.align or 1) > smallest:
        raise Skip(f"needs inputs aligned to {entry.align} bytes")


def _check_own_op(entry: Entry, step: Step) -> None:
    problems = Problems()
    check_fit(entry, signature_of(step), problems)
    try:
        problems.raise_any()
    except InputError as error:
        raise KernelError(str(error)) from None


def _check_condition(outline: Outline) -> None:
    if (when := outline.entry.when) is None:
        return
    scope, tree = outline.scope(), when.tree
    is_conjunction = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
    for part in tree.values if isinstance(tree, ast.BoolOp) and is_conjunction else [tree]:
        try:
            if not evaluate(part, scope.names, scope.functions):
                raise Skip(f"needs {ast.unparse(part)}")
        except ExpressionError as error:
            raise Skip(str(error)) from None
