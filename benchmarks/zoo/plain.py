"""The test that most kernels get: normal draws in one shape, and torch.testing's tolerances."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.zoo.exhibits import Exhibit
from benchmarks.zoo.proofs import Memory, indices_fit, right_answers
from benchmarks.zoo.samplers import has_plain_moments
from optest import Test, compare_tensor, load_cases, make_inputs
from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow, widen
from optest.ops.registry import catalogue

TOLERANCES = {
    "float64": (1e-7, 1e-7),
    "float32": (1.3e-6, 1e-5),
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
}
"""The default rtol and atol of `torch.testing.assert_close`. Other dtypes must be equal."""
_POSITIVE = {"sqrt", "rsqrt", "log", "log2", "log1p", "pow"}
_BOUNDED = {
    "nms",
    "multinomial",
    "adam",
    "adamw",
    "adagrad",
    "rmsprop",
    "ftrl",
    "one_hot",
    "searchsorted",
    "bincount",
    "binary_cross_entropy",
    "kl_div",
}
"""Normal draws are outside their domains, so they keep their own random data."""
_SHARE_TOLERANCE = 0.05


@cache
def _calls() -> dict[str, Test]:
    return {test.op: test for test in load_cases(Path(__file__).with_name("plain_cases"))}


def _inputs(test: Test, dtype: str, seed: int) -> list[Array]:
    generator, inputs = np.random.default_rng(seed), []
    for operand, x in zip(catalogue()[test.op].inputs, make_inputs(test), strict=True):
        if operand.dtype is None and test.op in _BOUNDED:
            x = x.astype(DTYPES[dtype].numpy)
        elif operand.dtype is None:
            x = generator.normal(size=x.shape)
            x = abs(x) if test.op in _POSITIVE or operand.name.endswith("var") else x
            x = x if DTYPES[dtype].is_float else np.copysign(np.ceil(abs(x) * 3), x).astype(int)
            x = x.astype(DTYPES[dtype].numpy)
        inputs.append(x)
    return inputs


def _passes(exhibit: Exhibit, dtype: str, seed: int) -> bool:
    test, op, memory = _calls()[exhibit.op], catalogue()[exhibit.op], Memory(0)
    inputs, attrs = _inputs(test, dtype, seed), test.program.steps[0].attrs
    if op.distribution:
        return has_plain_moments(exhibit, inputs[0], dict(attrs))
    with memory.in_use():
        outputs = exhibit(*map(memory.holding, inputs), **attrs)
    if op.random:
        inputs.append(outputs[0] != 0)
        if abs(inputs[-1].mean() - (1 - attrs["p"])) > _SHARE_TOLERANCE:
            return False
    if op.outputs[-1].name == "indices":
        is_ranking = op.outputs[0].name == "values" and not op.outputs[-1].optional
        if is_ranking and not indices_fit(inputs[0], *outputs, attrs["axis"]):
            return False
        outputs = outputs[:1]
    return all(
        compare_tensor(
            y,
            narrow(widen(exact), DTYPES[y.dtype.name]),
            *TOLERANCES.get(y.dtype.name, (0, 0)),
            equal_nan=True,
        )
        for y, exact in zip(outputs, next(right_answers(op, inputs, attrs)), strict=False)
    )


def is_red(exhibit: Exhibit, seed: int = 0) -> bool:
    return not all(_passes(exhibit, dtype, seed) for dtype in exhibit.dtypes)
