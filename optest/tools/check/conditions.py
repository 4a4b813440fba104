"""What a kernel asks of its inputs, in a form that an exam can be fitted to."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from optest.backends.contract import Inventory
from optest.backends.files.format.entries import BackendFile, Entry
from optest.backends.files.plan.matching import entries_for, obstacles
from optest.judge.assumptions import broken_assumption
from optest.model.programs import Step
from optest.model.tests import Test
from optest.ops.core.features import MIXED_DTYPES
from optest.spec.exams.fitting import Conditions
from optest.spec.tensors import make_inputs
from optest.syntax.expressions import constants_in
from optest.syntax.problems import CaseError


def of_entry(file: BackendFile, entry: Entry) -> Conditions:
    rivals = entries_for(file, entry.op, is_own=True)
    constants: list[Any] = []
    for each in rivals[: rivals.index(entry) + 1]:
        constants += constants_in(each.when.tree) if each.when else ()
    constants += (values[0] for values in entry.tune.values())
    unmet = partial(_unmet_by_entry, file, entry)
    return Conditions(unmet, constants, MIXED_DTYPES in entry.takes, limits_anything=True)


def of_inventory(inventory: Inventory) -> Conditions:
    """Code states no conditions but what it assumes. Whatever else it declines is skipped."""
    unmet = partial(_unassumed, inventory.assumes)
    return Conditions(unmet, (), MIXED_DTYPES in inventory.takes, bool(inventory.assumes))


def _unmet_by_entry(file: BackendFile, entry: Entry, test: Test) -> list[str]:
    unmet: list[str] = []
    steps = _steps_to_run(file, test)
    for step in steps:
        rivals = entries_for(file, step.op, is_own=step.user is not None)
        if entry in rivals:
            unmet += obstacles(entry, step, test.layout)
            earlier = rivals[: rivals.index(entry)]
            takers = [each for each in earlier if not obstacles(each, step, test.layout)]
            unmet += (f"comes after line {each.line}, which takes the test" for each in takers[:1])
        elif rivals:
            fewest = min((obstacles(each, step, test.layout) for each in rivals), key=len)
            unmet += fewest
    return unmet or _unassumed(entry.assumes, test)


def _steps_to_run(file: BackendFile, test: Test) -> Sequence[Step]:
    """Without a kernel for a gradient, the forward one may be differentiated."""
    steps = [step for step in test.program.steps if not step.is_glue]
    has_all = all(entries_for(file, step.op, is_own=step.user is not None) for step in steps)
    return steps if has_all else test.program.forward


def _unassumed(assumes: Sequence[str], test: Test) -> list[str]:
    try:
        inputs = make_inputs(test) if set(assumes) - {"nonempty"} else []
    except CaseError:  # it is for the run to report
        return []
    return list(filter(None, [broken_assumption(assumes, test, inputs)]))
