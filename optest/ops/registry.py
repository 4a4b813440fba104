"""Finds an op's record: in the catalogue, or in the user's file."""

import difflib
import importlib
import pkgutil
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from types import ModuleType

from optest.model.programs import Program, Step
from optest.ops import index
from optest.ops.core.features import MIXED_DTYPES, features_of
from optest.ops.core.forms import form_of, input_named
from optest.ops.core.glue import GLUE
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import Op, Tracer
from optest.ops.first_release import FIRST_RELEASE, folded, is_released
from optest.syntax.plugins import entry_points, load
from optest.syntax.problems import usage_error

_CATALOGUE = "optest.ops.catalogue"


def _modules_in(package: str) -> list[str]:
    path = importlib.import_module(package).__path__
    return [f"{package}.{module.name}" for module in pkgutil.iter_modules(path)]


@cache
def _family(package: str) -> list[Op]:
    modules = map(importlib.import_module, _modules_in(package))
    ops = _records(member for module in modules for member in vars(module).values())
    return sorted(ops, key=lambda op: bool(op.wrt))


def _records_in(module: str) -> list[Op]:
    return _records(vars(importlib.import_module(module)).values())


def _records(members: Iterable[object]) -> list[Op]:
    """With the gradients that are derived from them."""
    ops = [member for member in members if isinstance(member, Op) and member.name not in GLUE]
    return list(dict.fromkeys([*ops, *(op.partner for op in ops if op.partner)]))


def by_family() -> dict[str, list[Op]]:
    return {package.rpartition(".")[2]: _family(package) for package in _modules_in(_CATALOGUE)}


@cache
def _built_in(word: str) -> Op | None:
    if module := index.module_of(word):
        with suppress(ModuleNotFoundError):
            if op := _spelled(word, _records_in(f"{_CATALOGUE}.{module}")):
                return op
    elif index.is_current():
        return None
    return _spelled(word, (op for package in _modules_in(_CATALOGUE) for op in _family(package)))


def index_text() -> str:
    """What the index should hold."""
    ops, modules = catalogue().values(), dict[str, str]()
    # In the order in which their imports ended, so that an op's own module comes before its users.
    for module in [name for name in sys.modules if name.startswith(_CATALOGUE + ".")]:
        for op in _records_in(module):
            for word in map(folded, (op.name, *op.aliases)):
                if _spelled(word, ops) is op:
                    modules.setdefault(word, module.removeprefix(_CATALOGUE + "."))
    return index.render(modules, _features(ops))


def _spelled(word: str, ops: Iterable[Op]) -> Op | None:
    return next((op for op in ops if word in map(folded, (op.name, *op.aliases))), None)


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
        if not (ops := _records(members)):
            raise usage_error(f"optest.ops entry point '{entry.name}' ({entry.value}) has no Op")
        found |= {op.name: op for op in ops if op.name not in FIRST_RELEASE}
    return found


def feature_names() -> list[str]:
    """All that a kernel may say it takes."""
    own = index.features() or _features(catalogue().values())
    return sorted({MIXED_DTYPES, *own, *_features(added_ops().values())})


def _features(ops: Iterable[Op]) -> set[str]:
    return {name for op in ops for name in features_of(op)}


def gradient_op(name: str) -> Op | None:
    """An op and its gradient come from one place."""
    partner = name + "_grad"
    if name not in FIRST_RELEASE and name in added_ops():
        return added_ops().get(partner)
    found = _built_in(folded(partner))
    return None if found is None or found.forward not in ("", name) else found


@cache
def find_op(spelling: str) -> Op | None:
    """Takes `HSwish`, `hardswish`, `PReLUGrad` and the like."""
    word = folded(spelling)
    own = _built_in(word)
    if is_released(spelling):
        return own
    return _spelled(word, added_ops().values()) or own


def suggest_op(spelling: str, others: Iterable[str] = ()) -> str:
    """For an unknown op. The nearest of all names and aliases says what it may mean."""
    ops = (*catalogue().values(), *added_ops().values())
    meant = {folded(alias): op.name for op in ops for alias in op.aliases}
    meant |= {folded(name): name for name in (*(op.name for op in ops), *others)}
    # Libraries number their variants, and put their own name in front.
    word = folded(re.split(r"\.|::", spelling)[-1])
    stem = re.sub(r"(v\d+|ext|run)$", "", word)
    close = [stem] if stem in meant else difflib.get_close_matches(word, meant, n=1, cutoff=0.7)
    return f"did you mean '{meant[close[0]]}'?" if close else ""


def op_of(step: Step) -> Op:
    """With just the step's inputs and outputs."""
    return form_of(record_of(step), tuple(step.inputs), tuple(step.outputs))


def never_broadcast(program: Program) -> set[int]:
    """The keys of the inputs that cannot have a stride of 0, such as those that are mutated."""
    keys = set()
    for step in program.forward:
        names = {tensor.overwrites for tensor in step.outputs.values()}
        names |= {operand.name for operand in record_of(step).inputs if not operand.may_repeat}
        keys |= {tensor.key for name, tensor in step.inputs.items() if name in names}
    return keys


def counted_outputs(step: Step) -> list[str]:
    """Those whose length the data decide."""
    return [] if step.user else [out.name for out in op_of(step).outputs if out.is_counted]


def is_worth_drawing(program: Program, data: str) -> bool:
    return all(record_of(step).is_worth_drawing(step, data) for step in program.forward)


def record_of(step: Step) -> Op:
    if step.is_glue:
        return GLUE[step.op]
    if step.user is not None:
        from optest.ops.reference.own.records import user_op  # which builds on the catalogue

        return user_op(step.user, step.op)
    if (op := find_op(step.op)) is None:  # on a remote worker that lacks the package which adds it
        raise usage_error(f"the op {step.op} is not installed here")
    return op


def tracer_of(step: Step) -> Tracer | None:
    """For a step of the user's own op that is traced."""
    return None if step.user is None or step.user.untraced else record_of(step).tracer


def recipes_of(step: Step, name: str) -> Recipes:
    """The data of one of its inputs."""
    record = record_of(step)
    return record.tracer.data(step)[name] if record.tracer else input_named(record, name).data
