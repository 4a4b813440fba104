"""Finds what a call names: in `source`, or else by its full name."""

import os
import sys
from functools import cache, reduce
from importlib import import_module
from typing import Any

from optest.backends.files.format.entries import Call, Entry
from optest.model import readings
from optest.model.files import import_file, locate
from optest.syntax.problems import Located, error_at, error_in_code, suggest

_import_once = cache(import_file)


def _module(entry: Entry, source: str) -> Any:
    path = os.path.join(os.path.dirname(entry.file), source)
    if source.endswith(".py"):
        readings.note(locate(path), code=True)
    try:
        return _import_once(path) if source.endswith(".py") else import_module(source)
    except (Exception, SystemExit) as error:
        if source.endswith(".py"):
            raise error_in_code(os.path.normpath(path), error) from None
        raise error_at(entry.at("source"), f"cannot import {source}: {error}") from None


def _modules(entry: Entry) -> list[Any]:
    if str(entry.folder) not in sys.path:
        sys.path.append(str(entry.folder))
    return [_module(entry, source) for source in entry.source]


def _member(owner: Any, name: str) -> Any:
    """A package has a submodule as an attribute only once that has been imported."""
    if not hasattr(owner, name) and hasattr(owner, "__path__"):
        return import_module(f"{owner.__name__}.{name}")
    return getattr(owner, name)


def find(entry: Entry, place: Located, name: str, what: str) -> Any:
    """Raises InputError."""
    modules, (first, *rest) = _modules(entry), name.split(".")
    try:
        home = next((module for module in modules if hasattr(module, first)), None)
        return reduce(_member, rest, getattr(home, first) if home else import_module(first))
    except (AttributeError, ImportError, ValueError) as error:
        members = (pair for module in modules for pair in vars(module).items())
        names = [n for n, member in members if callable(member) == (what == "function")]
        fix = str(error) if rest else suggest(first, [n for n in names if n[:2] != "__"])
        fix = fix or "name its file under `source`"
        raise error_at(place, f"there is no {what} {name}", fix) from None


def find_callee(entry: Entry, call: Call) -> Any:
    found = find(entry, call, call.name, "function")
    is_triton = type(found).__module__.startswith("triton.")
    if is_triton != (call.grid is not None) or not (is_triton or callable(found)):
        what = "a function" if call.grid is None else "a Triton kernel"
        fix = "add `grid`" if is_triton else "remove `grid`" if call.grid else ""
        raise error_at(call, f"{call.name} is not {what}", fix)
    return found


def find_variable(entry: Entry, call: Call) -> tuple[Any, str]:
    """What holds the global that `setup` assigns to, and its name there. It must exist."""
    variable = call.variable or ""
    find(entry, call, variable, "variable")
    owner, _, name = variable.rpartition(".")
    if owner:
        return find(entry, call, owner, "variable"), name
    if not (homes := [module for module in _modules(entry) if hasattr(module, name)]):
        raise error_at(call, f"{name} is a module, not a variable")
    return homes[0], name
