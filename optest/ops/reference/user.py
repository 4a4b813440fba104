"""The user's own ops: a full `Op` record, or a plain NumPy function that is made into one."""

import inspect
import math
import types
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model import user_imports
from optest.model.files import import_file
from optest.model.programs import UserOp
from optest.ops.core.attrs import NO_DEFAULT, Attr, anything
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import DependsOnData
from optest.ops.core.record import ANY_KIND, Input, Op, Output, as_tuple
from optest.syntax.problems import InputError, Problem, error_in_code, suggest

_TRIALS = 8
_MULTIPLE = 16
_JUMP = 2.0**-7
"""A change of more than this share of the output's size is a step in the function, not rounding."""


@cache
def user_module(file: str, digest: str) -> types.ModuleType:
    try:
        user_imports.watch()
        return import_file(file)
    except (Exception, SystemExit) as error:
        raise error_in_code(file, error) from None


def _member(where: UserOp, name: str) -> object:
    members = vars(user_module(where.file, where.digest))
    forward = members.get(name.removesuffix("_grad"))
    return members.get(name, forward.partner if isinstance(forward, Op) else None)


def has_op(where: UserOp, name: str) -> bool:
    return _member(where, name) is not None


def is_plain_function(where: UserOp, name: str) -> bool:
    return not isinstance(_member(where, name), Op)


@cache
def user_op(where: UserOp, name: str) -> Op:
    """Raises LookupError where the file has no such op."""
    members, member = vars(user_module(where.file, where.digest)), _member(where, name)
    if isinstance(member, Op):
        return replace(member, name=name)
    if not callable(member):
        options = [key for key, value in members.items() if inspect.isfunction(value)]
        raise LookupError(f"{where.file} has no function '{name}'; {suggest(name, options)}")
    parameters = inspect.signature(member).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if not positional:
        raise LookupError(f"'{name}' in {where.file} has no positional parameter for an input")
    attrs = tuple(
        Attr(p.name, anything, NO_DEFAULT if p.default is p.empty else p.default)
        for p in parameters
        if p.kind == p.KEYWORD_ONLY
    )
    outputs = tuple(Output(key, None if dtype == "same" else dtype) for key, dtype in where.outputs)
    outputs = outputs or (Output("y"),)
    reference = _checked(member, where.file, name, len(outputs))
    inputs = tuple(Input(p.name, optional=p.default is None) for p in positional)
    error = _measured_error(reference)
    return Op(name, reference, error, inputs, outputs, attrs, DependsOnData(), ANY_KIND)


def _checked(function: Callable[..., Any], file: str, name: str, count: int) -> Callable[..., Any]:
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)

    def reference(*inputs: Array | None, **attrs: Any) -> tuple[Array, ...]:
        try:  # on copies, since a casual function may work in place
            returned = function(*(None if x is None else np.array(x) for x in inputs), **attrs)
            outputs = tuple(map(np.asarray, as_tuple(returned)))
        except (Exception, SystemExit) as error:
            raise error_in_code(file, error) from None
        if len(outputs) != count:
            cause = f"{name} returns {len(outputs)} outputs, but the case expects {count}"
            raise InputError(Problem(file, line, cause, "name them all under `outputs`"))
        if any(output.dtype.kind in "OUScmM" for output in outputs):
            raise InputError(Problem(file, line, f"{name} must return arrays of real numbers"))
        return tuple(o if o.dtype.kind in "iub" else o.astype(np.float64) for o in outputs)

    return reference


def _measured_error(reference: Callable[..., tuple[Array, ...]]) -> Callable[..., Any]:
    """A multiple of how far the reference moves in working precision.

    One run can hit the right value by luck, so there are several, with each input moved by up
    to one unit in the last place. NumPy sums pairwise and a kernel may not, so the multiple grows
    with the number of elements that can meet in one output.
    """

    def error(precision: Precision, exact: Any, *given: Any, **attrs: Any) -> tuple[Array, ...]:
        outputs, inputs = as_tuple(exact), [x for x in given if x is not None]

        def rerun(changed: Sequence[Array]) -> list[Array]:
            """An output whose shape the change alters cannot be compared, and counts as unmoved."""
            each = iter(changed)
            results = reference(*(None if x is None else next(each) for x in given), **attrs)
            pairs = zip(results, outputs, strict=True)
            return [new if new.shape == old.shape else old for new, old in pairs]

        moved = [np.zeros(output.shape) for output in outputs]
        for trial in range(_TRIALS):
            draws = [Draw(trial * len(inputs) + i, 0, x.size) for i, x in enumerate(inputs)]
            shaken = [_shaken(x, draw, precision) for x, draw in zip(inputs, draws, strict=True)]
            for most, near, output in zip(moved, rerun(shaken), outputs, strict=True):
                change = np.abs(near.astype(np.float64) - output.astype(np.float64))
                np.maximum(most, np.where(np.isfinite(change), change, 0), out=most)
        reach = _reach(rerun, inputs, outputs)
        # Accumulators stay in the working type, even where other intermediates do not.
        growth = (reach - 1) * precision.work / precision.unit
        multiple = (_MULTIPLE if precision.unit == precision.work else 4) + 4 * math.sqrt(growth)
        return tuple(
            _allowance(most, output, multiple, precision)
            for most, output in zip(moved, outputs, strict=True)
        )

    return error


def _shaken(values: Array, draw: Draw, precision: Precision) -> Array:
    if values.dtype.kind != "f":
        return values
    factors = 1 + precision.unit * draw.pick((-2.0, 2.0)).reshape(values.shape)
    return np.asarray(values * factors).astype(precision.dtype.working.numpy)


def _allowance(moved: Array, output: Array, multiple: float, precision: Precision) -> Array:
    if output.dtype.kind != "f":
        return moved
    size = np.abs(np.where(np.isfinite(output), output, 0))
    typical = float(np.median(size)) if size.size else 0.0
    cap = max(_JUMP, 2 * multiple * precision.unit) * (size + typical)
    scaled = np.minimum(multiple * (moved + precision.unit * size / 2), cap)
    return np.maximum(moved + 4 * precision.unit * size, scaled)


def _reach(
    rerun: Callable[[Sequence[Array]], Sequence[Array]],
    inputs: Sequence[Array],
    outputs: Sequence[Array],
) -> int:
    """How many elements may meet in one output: 1 for an elementwise function."""
    largest = max(range(len(inputs)), key=lambda i: inputs[i].size * (inputs[i].dtype.kind == "f"))
    x, smallest = inputs[largest], min(output.size for output in outputs)
    if not x.size or not smallest or x.dtype.kind != "f":
        return 1
    nudged = x.copy()
    nudged.flat[x.size // 2] += 1
    others = rerun([*inputs[:largest], nudged, *inputs[largest + 1 :]])
    changed = max(
        np.count_nonzero((other != output) & (output == output))
        for other, output in zip(others, outputs, strict=True)
    )
    if changed <= 1 and smallest >= x.size:
        return 1
    return max(x.size // smallest, min(max(x.shape, default=1), max(int(changed), x.shape[-1])))
