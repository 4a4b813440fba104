"""Finds the floats of a graph that are whole by construction, as a quantiser's levels are.

A cast to an integer truncates, so the least doubt in a level would otherwise excuse a whole step.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Step, Tensor
from optest.ops.catalogue.cast.records import cast
from optest.ops.core.conventions import Choices
from optest.ops.reference.tracing.primitives import registered
from optest.ops.registry import op_of

ROUNDINGS = ("round", "floor", "ceil", "trunc")
_KEEPING = {"add", "sub", "mul", "neg", "abs", "clip", "maximum", "minimum", "where"}
_KEEPING |= {"<copy>", "<rounded>", "<detached>"}


def _levels(x: Array, *, to: str, min: float, max: float, follow: Choices) -> Array:
    """A probe must not move a level off the whole numbers, or past the limits that it was given."""
    return np.asarray(cast.reference(np.rint(x).clip(min, max), to=to, follow=follow))


_LEVELS = registered(replace(cast, name="<levels>", reference=_levels))


def with_whole_numbers_marked(steps: Sequence[Step]) -> list[Step]:
    makers, marked = dict[int, Step](), list[Step]()

    def flagged(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {n: replace(t, whole=True) if t.key in makers else t for n, t in tensors.items()}

    for step in steps:
        first, *_ = step.outputs.values()
        if first.internal and DTYPES[first.dtype].is_float and _is_whole(step, makers):
            makers[first.key] = step
        if step.op == cast.name and DTYPES[first.dtype].kind in ("int", "uint"):
            step = _as_levels(step, makers)
        marked.append(replace(step, inputs=flagged(step.inputs), outputs=flagged(step.outputs)))
    return marked


def _is_whole(step: Step, makers: Mapping[int, Step]) -> bool:
    if step.op in ROUNDINGS:
        return True
    if not (step.op in (*_KEEPING, "<constant>") or op_of(step).carry):
        return False
    numbers = (value for value in step.attrs.values() if isinstance(value, float))
    floats = (tensor for tensor in step.inputs.values() if DTYPES[tensor.dtype].is_float)
    return all(value.is_integer() for value in numbers) and all(t.key in makers for t in floats)


def _as_levels(step: Step, makers: Mapping[int, Step]) -> Step:
    if (maker := makers.get(step.inputs["x"].key)) is None:
        return step
    ends = {"min": -math.inf, "max": math.inf}
    if maker.op == "clip":
        ends |= {end: maker.attrs[end] for end in ends if maker.attrs[end] is not None}
    return replace(step, op=_LEVELS.name, attrs={**step.attrs, **ends})
