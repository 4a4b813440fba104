"""Reads a JSON report back. The types of the results' fields say what each must hold."""

import json
import math
import types
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from optest.model.results import Report, Status
from optest.model.tests import Number
from optest.report.json_report import VERSION
from optest.syntax.problems import InputError, Problem

Reader = Callable[[Any], Any]


class _Malformed(Exception):
    def __init__(self, cause: str) -> None:
        self.cause, self.path = cause, ""


def read_report(path: str) -> Report:
    """Passes over fields that it does not know. Raises InputError."""
    line, fix = 0, "write it anew with `optest run --json`"
    try:
        return _report(json.loads(Path(path).read_bytes()), path)
    except OSError as error:
        cause, fix = f"cannot be read: {error.strerror}", ""
    except json.JSONDecodeError as error:
        line, cause = error.lineno, f"damaged, or not JSON: {error.msg}"
    except (ValueError, OverflowError, RecursionError):
        cause = "damaged, or not JSON"
    except _Malformed as misfit:
        cause = f"damaged: {misfit.path.lstrip('.') or 'it'} {misfit.cause}"
    raise InputError(Problem(path, line, cause, fix))


def _report(document: Any, path: str) -> Report:
    if not isinstance(document, dict) or not {"version", "results"} <= document.keys():
        raise InputError(Problem(path, 0, "not a report of `optest run --json`"))
    if (version := document["version"]) != VERSION:
        if isinstance(version, int) and version > VERSION:
            cause = f"its format {version} is newer than this optest's, which is {VERSION}"
            raise InputError(Problem(path, 0, cause, "upgrade optest"))
        raise _Malformed("has no valid version")
    report: Report = _reader(Report)(document)
    summary = document.get("summary")
    if not isinstance(summary, dict) or {k: n for k, n in summary.items() if n} != report.summary:
        raise _Malformed("has a summary that does not count its results")
    if not {result.backend for result in report.results} <= set(report.backends):
        raise _Malformed("has results of a backend that it does not list")
    tests = len({result.id for result in report.results})
    if (shard := report.shard) and (
        not 1 <= shard.index <= shard.count or len(shard.places) != tests
    ):
        raise _Malformed("is not the shard that it says")
    return report


@cache
def _reader(kind: Any) -> Reader:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda value: value
    if kind is float:
        return lambda value: math.inf if value is None else float(_typed(value, float, int))
    if kind == Number:
        spelt = ("nan", "inf", "-inf")
        return lambda value: float(value) if value in spelt else _typed(value, bool, int, float)
    if kind == Status:
        return _status
    if origin is Literal:  # a later optest may know more kinds of finding
        return _reader(str)
    if origin in (types.UnionType, Union):
        (present,) = (_reader(each) for each in arguments if each is not types.NoneType)
        return lambda value: None if value is None else present(value)
    if origin is list:
        item = _reader(arguments[0])
        return lambda value: [_at(n, item, each) for n, each in enumerate(_typed(value, list))]
    if origin is dict:
        item = _reader(arguments[1])
        return lambda value: {k: _at(k, item, each) for k, each in _typed(value, dict).items()}
    return _record(kind) if is_dataclass(kind) else lambda value: _typed(value, kind)


def _record(kind: Any) -> Reader:
    readers = {name: _reader(hint) for name, hint in get_type_hints(kind).items()}
    required = {f.name for f in fields(kind) if f.default is f.default_factory is MISSING}

    def read(value: Any) -> Any:
        if missing := required - _typed(value, dict).keys():
            raise _Malformed(f"lacks `{min(missing)}`")
        return kind(**{k: _at(k, readers[k], each) for k, each in value.items() if k in readers})

    return read


def _at(key: int | str, read: Reader, value: Any) -> Any:
    try:
        return read(value)
    except _Malformed as misfit:
        misfit.path = (f"[{key}]" if isinstance(key, int) else f".{key}") + misfit.path
        raise


def _typed(value: Any, *kinds: Any) -> Any:
    if type(value) not in kinds:
        raise _Malformed(f"cannot be {json.dumps(value)[:40]}")
    return value


def _status(value: Any) -> Any:
    return value if value in get_args(Status) else _typed(value)
