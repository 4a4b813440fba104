"""Finds an op's record: in the catalogue, or in the user's file."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from types import ModuleType

from optest.model.programs import Step
from optest.ops.core.record import Op
from optest.ops.reference.user import user_op
from optest.syntax.plugins import entry_points, load
from optest.syntax.problems import usage_error

_CATALOGUE = "optest.ops.catalogue"


def _modules_in(package: str) -> list[str]:
    path = importlib.import_module(package).__path__
    return [f"{package}.{module.name}" for module in pkgutil.iter_modules(path)]


@cache
def _family(package: str) -> list[Op]:
    modules = map(importlib.import_module, _modules_in(package))
    ops = {op: None for module in modules for op in vars(module).values() if isinstance(op, Op)}
    return sorted(ops, key=lambda op: bool(op.wrt))


def by_family() -> dict[str, list[Op]]:
    return {package.rpartition(".")[2]: _family(package) for package in _modules_in(_CATALOGUE)}


@cache
def _built_in(folded: str) -> Op | None:
    """Stops at the family that has it, so that a short run need not import them all."""
    return _spelled(folded, (op for package in _modules_in(_CATALOGUE) for op in _family(package)))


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
