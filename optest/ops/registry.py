"""Finds an op's record: in the catalogue, or in the user's file."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from types import ModuleType

from optest.model.programs import Step
from optest.ops import families
from optest.ops.record import Op
from optest.ops.user import user_op
from optest.syntax.plugins import entry_points, load
from optest.syntax.problems import usage_error


@cache
def _family_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(families.__path__)]


@cache
def _family(name: str) -> list[Op]:
    members = vars(importlib.import_module(f"{families.__name__}.{name}"))
    return [member for member in members.values() if isinstance(member, Op)]


def by_family() -> dict[str, list[Op]]:
    return {name: _family(name) for name in _family_names()}


@cache
def _built_in(folded: str) -> Op | None:
    """Stops at the family that has it, so that a short run need not import them all."""
    ops = (
        op
        for family in sorted(_family_names(), key=partial(_lacks, folded))
        for op in _family(family)
    )
    return _spelled(folded, ops)


def _lacks(folded: str, family: str) -> bool:
    """A guess from the source text, which only sets the order of the search."""
    source = Path(families.__path__[0], f"{family}.py")
    return not source.exists() or f"\n{folded}=" not in _folded(source.read_text("utf-8"))


def _spelled(folded: str, ops: Iterable[Op]) -> Op | None:
    return next((op for op in ops if folded in map(_folded, (op.name, *op.aliases))), None)


@cache
def catalogue() -> dict[str, Op]:
    return {op.name: op for ops in by_family().values() for op in ops}


@cache
def added_ops() -> dict[str, Op]:
    """From other packages. An entry point names a record, or a module of records."""
    found: dict[str, Op] = {}
    for entry in entry_points("optest.ops").values():
        loaded = load(entry)
        members = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
        if not (ops := [member for member in members if isinstance(member, Op)]):
            raise usage_error(f"optest.ops entry point '{entry.name}' ({entry.value}) has no Op")
        found |= {op.name: op for op in ops if op.name not in catalogue()}
    return found


def gradient_op(name: str) -> Op | None:
    """An op and its gradient come from one place."""
    partner = name + "_grad"
    return _built_in(_folded(partner)) if _built_in(_folded(name)) else added_ops().get(partner)


def _folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


@cache
def find_op(spelling: str) -> Op | None:
    """Takes `HSwish`, `hardswish`, `PReLUGrad` and the like."""
    folded = _folded(spelling)
    return _built_in(folded) or _spelled(folded, added_ops().values())


def op_of(step: Step) -> Op:
    op = find_op(step.op) if step.user is None else user_op(step.user, step.op)
    if op is None:  # on a remote worker that lacks the package which adds it
        raise usage_error(f"the op {step.op} is not installed here")
    return op
