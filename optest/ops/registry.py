"""Finds an op's record: in the catalogue, or in the user's file."""

import importlib
import pkgutil
import re
from functools import cache
from types import ModuleType

from optest.model.programs import Step
from optest.ops import families
from optest.ops.record import Op
from optest.ops.user import user_op
from optest.syntax.plugins import entry_points, load
from optest.syntax.problems import usage_error


@cache
def by_family() -> dict[str, list[Op]]:
    found = {}
    for module in pkgutil.iter_modules(families.__path__):
        members = vars(importlib.import_module(f"{families.__name__}.{module.name}"))
        found[module.name] = [member for member in members.values() if isinstance(member, Op)]
    return found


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
    return (catalogue() if name in catalogue() else added_ops()).get(name + "_grad")


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


@cache
def _by_spelling(added: bool) -> dict[str, Op]:
    ops = added_ops() if added else catalogue()
    return {_folded(name): op for op in ops.values() for name in (op.name, *op.aliases)}


def find_op(spelling: str) -> Op | None:
    """Takes `HSwish`, `hardswish`, `PReLUGrad` and the like."""
    folded = _folded(spelling)
    return _by_spelling(added=False).get(folded) or _by_spelling(added=True).get(folded)


def op_of(step: Step) -> Op:
    if step.user is not None:
        return user_op(step.user, step.op)
    return catalogue().get(step.op) or added_ops()[step.op]
