"""A test's right answer, and wrong ones made from it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import narrow, rounded, widen
from optest.data.streams import Draw
from optest.golden.expected import expected_outputs
from optest.judge.masks import random_step
from optest.model.tests import Test
from optest.ops.core.conventions import Choices
from optest.ops.reference.running import mask_of, run_steps
from optest.ops.registry import op_of

WRONG_ANSWERS = {
    "zeros": "all zeros",
    "mostly_zeros": "zeros but for the largest 1%",
    "constant": "a constant",
    "input": "the input",
    "one_percent": "1% off",
    "last_output": "the last element dropped",
    "last_input": "the last input element ignored",
    "narrower": "rounded through a narrower dtype",
}
GROSS = ("zeros", "mostly_zeros", "constant", "input")
"""These compute next to nothing."""
_NARROWER = {"float64": "float32", "float32": "float16", "float16": "bfloat16"}
_NARROWER["bfloat16"] = "float8_e4m3fn"


def right_answer(test: Test, inputs: Sequence[Array], given: Mapping[str, Array]) -> list[Array]:
    """For a random op, one of the right answers."""
    if (step := random_step(test.program)) is None:
        return expected_outputs(test, inputs, given)
    program = test.program
    values = {t.key: widen(array) for t, array in zip(program.inputs, inputs, strict=True)}
    if op_of(step).random:
        mask = mask_of(step)
        kept = Draw(step.attrs["seed"], 0, mask.size).uniform() >= step.attrs["p"]
        values[mask.key] = kept.reshape(mask.shape) * 1.0
    run_steps(program.steps, values, Choices())
    return [narrow(values[tensor.key], DTYPES[tensor.dtype]) for tensor in program.outputs]


def wrong_answers(
    test: Test, inputs: Sequence[Array], right: Sequence[Array]
) -> Iterator[tuple[str, int, Array]]:
    """The kind, which output, and its values. One that happens to be right is left out."""
    program = test.program
    main = program.inputs.index(program.main_input)
    without_last = _without_last_input(test, inputs, main)
    for index, tensor in enumerate(program.outputs):
        if tensor.optional or not tensor.size:
            continue
        dtype, values = DTYPES[tensor.dtype], widen(right[index])
        alike = [array for array in (inputs[main], *inputs) if _is_like(array, right[index])]
        others = {"input": alike[0]} if alike else {}
        others |= {"last_input": without_last[index]} if without_last else {}
        for kind, wrong in _spoilt(values, dtype, others):
            # To a random op, a zero more or less is only another mask.
            if kind == "last_output" and random_step(program):
                continue
            answer = narrow(wrong, dtype)
            if not np.array_equal(widen(answer), values, equal_nan=True):
                yield kind, index, answer


def _is_like(array: Array, other: Array) -> bool:
    return (array.shape, array.dtype) == (other.shape, other.dtype)


def _spoilt(right: Array, dtype: DType, others: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    yield "zeros", np.zeros_like(right)
    if kept := right.size // 100:  # one outlier must not hide that the rest goes unchecked
        sizes = np.abs(right * 1.0)
        cut = np.partition(sizes, -kept, axis=None)[-kept]
        yield "mostly_zeros", np.where(sizes < cut, np.zeros_like(right), right)
    finite = right[np.isfinite(right)]
    if finite.size > 1:
        yield (
            "constant",
            np.full_like(right, np.partition(finite, finite.size // 2)[finite.size // 2]),
        )
    yield from ((kind, widen(values)) for kind, values in others.items())
    yield "last_output", _without_last(right)
    if dtype.is_float:
        yield "one_percent", right * 1.01
    if dtype.name in _NARROWER:
        coarse = rounded(right, DTYPES[_NARROWER[dtype.name]])
        # Only its digits are lost: an overflow would be too easy to catch.
        yield "narrower", np.where(np.isfinite(coarse), coarse, right)


def _without_last(values: Array) -> Array:
    changed = np.array(values)
    changed.flat[-1] = 0
    return changed


def _without_last_input(test: Test, inputs: Sequence[Array], main: int) -> list[Array]:
    """Where an output gathers many elements, a lost one hides better than in its own place."""
    gathers = any(tensor.size < inputs[main].size for tensor in test.program.outputs)
    if not gathers or test.expected or not inputs[main].flat[-1]:
        return []
    changed = [*inputs[:main], _without_last(inputs[main]), *inputs[main + 1 :]]
    return expected_outputs(test, changed, {})
