"""An op's features: the optional and added parts of its signature, which a kernel must ask for."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from optest.model.programs import Step
from optest.ops.core.record import Op

MORE_INPUTS = "more_inputs"
MORE_OUTPUTS = "more_outputs"
COUNT = "count"
"""An output that a kernel may add, to say how much of each counted output it has filled."""
MIXED_DTYPES = "mixed_dtypes"
"""Any kernel may declare it. A case that writes an input's dtype runs without it."""


def without(name: str) -> str:
    return "no_" + name


def features_of(op: Op) -> dict[str, str]:
    """What each one means, by its name."""
    found = {without(i.name): f"{i.name} is left out" for i in op.inputs if i.optional}
    if (last := op.inputs[-1]).variadic:
        found[MORE_INPUTS] = f"{last.name}2 and more follow {last.name}"
    if (first := op.outputs[0]).count:
        found[MORE_OUTPUTS] = f"{first.name}3 and more follow {first.name}2"
    found |= {operand.name: "an added input" for operand in op.growth.inputs}
    found |= {attr.name: "an added attr" for attr in op.growth.attrs}
    found |= dict.fromkeys(op.added_outputs, "an added output")
    return found | {feature.name: feature.summary for feature in op.growth.values}


def further_inputs(op: Op, names: Iterable[str]) -> list[str]:
    """Those of the names that follow a variadic input, in their order."""
    return _numbered(op.inputs[-1].name, names) if op.inputs and op.inputs[-1].variadic else []


def further_outputs(op: Op, names: Iterable[str]) -> list[str]:
    """Those of the names that follow an output with a `count`, of which there are two or more."""
    stem = op.outputs[0].name
    return _numbered(stem, [stem + "2", *names]) if op.outputs[0].count else []


def _numbered(stem: str, names: Iterable[str]) -> list[str]:
    found = {name for name in names if re.fullmatch(rf"{stem}([2-9]|[1-9][0-9]+)", name)}
    return sorted(found, key=lambda name: int(name.removeprefix(stem)))


def features_used(op: Op, step: Step) -> tuple[str, ...]:
    used = [without(operand.name) for operand in op.inputs if operand.name not in step.inputs]
    used += [MORE_INPUTS] * bool(further_inputs(op, step.inputs))
    used += [MORE_OUTPUTS] * (len(further_outputs(op, step.outputs)) > 1)
    used += [operand.name for operand in op.growth.inputs if operand.name in step.inputs]
    used += [attr.name for attr in op.growth.attrs if attr.name in step.attrs]
    used += [name for name in op.added_outputs if name in step.outputs]
    return (*used, *(feature.name for feature in op.growth.values if feature.is_used(step)))


def unasked(op: Op, step: Step, takes: Collection[str], names: Collection[str]) -> list[str]:
    """The step's features that a kernel neither declares in `takes` nor has among its `names`."""
    added = {each.name for each in op.growth.inputs} | {each.name for each in op.growth.attrs}
    asked = {*takes, *((added | op.added_outputs.keys()) & set(names))}
    if set(further_inputs(op, step.inputs)) <= set(names):
        asked.add(MORE_INPUTS)
    if set(further_outputs(op, step.outputs)) <= set(names):
        asked.add(MORE_OUTPUTS)
    return [feature for feature in step.features if feature not in asked]


def unused_parts(op: Op, step: Step, names: Iterable[str]) -> dict[str, Any]:
    """What these names stand for where the step lacks them: None, or an added attr's default."""
    names = [name for name in names if name not in {*step.inputs, *step.outputs, *step.attrs}]
    values: dict[str, Any] = {attr.name: attr.default for attr in op.growth.attrs}
    values |= dict.fromkeys(operand.name for operand in (*op.inputs, *op.growth.inputs))
    values |= dict.fromkeys([*further_inputs(op, names), *further_outputs(op, names)])
    return {name: values[name] for name in names if name in values}
