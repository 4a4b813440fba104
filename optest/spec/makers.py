"""Inputs that the user's own function makes."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.data.rounding import narrow, widen
from optest.data.streams import stream_key
from optest.model.tests import Made, Planned
from optest.ops.reference.own.files import user_module
from optest.spec.data_files import unheld
from optest.syntax.problems import CaseError, InputError, Problem, error_in_code, suggest


def _function(source: Made) -> Callable[..., Any]:
    members = vars(user_module(source.path, source.digest))
    if not callable(function := members.get(source.function)):
        fix = suggest(
            source.function, [n for n, each in members.items() if inspect.isfunction(each)]
        )
        raise CaseError(f"{source.path} has no function '{source.function}'; {fix}".rstrip("; "))
    found: Callable[..., Any] = function
    return found


def sizes_taken(source: Made, sizes: Mapping[str, int]) -> dict[str, int]:
    """Raises CaseError where the function cannot be called."""
    signature = inspect.signature(_function(source))
    takes_any = any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values())
    taken = {name: n for name, n in sizes.items() if takes_any or name in signature.parameters}
    try:
        signature.bind(None, None, None, **taken)
    except TypeError as error:
        raise CaseError(
            f"{source.function} is called with (rng, shape, dtype, **sizes): {error}"
        ) from None
    return taken


def made(planned: Planned, source: Made, seed: int) -> Array:
    function, dtype = _function(source), DTYPES[planned.dtype]
    rng = np.random.default_rng(stream_key(seed, planned.name))
    try:
        values = np.asarray(function(rng, planned.shape, np.dtype(dtype.numpy), **source.sizes))
    except (Exception, SystemExit) as error:
        raise error_in_code(source.path, error) from None
    if dtype_of(values) is None:
        cause = "must return an array of real numbers"
    elif values.shape != planned.shape:
        cause = f"gives {list(values.shape)}, but {planned.name} is {list(planned.shape)}"
    elif (value := unheld(widen(values), dtype)) is not None:
        cause = f"gives {value}, which {dtype.name} cannot hold"
    else:
        return narrow(widen(values), dtype)
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
    raise InputError(Problem(source.path, line, f"{source.function} {cause}"))
