"""Finds an op's record: in the catalogue, or in the user's file."""

import importlib
import pkgutil
import re
from functools import cache

from optest.model.programs import Step
from optest.ops import families
from optest.ops.record import Op
from optest.ops.user import user_op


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


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


@cache
def _by_spelling() -> dict[str, Op]:
    return {_folded(name): op for op in catalogue().values() for name in (op.name, *op.aliases)}


def find_op(spelling: str) -> Op | None:
    """Takes `HSwish`, `hardswish`, `PReLUGrad` and the like."""
    return _by_spelling().get(_folded(spelling))


def op_of(step: Step) -> Op:
    return catalogue()[step.op] if step.user is None else user_op(step.user, step.op)
