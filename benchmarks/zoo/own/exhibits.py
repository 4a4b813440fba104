"""Builds the kernels from their edits, and calls them as a backend would."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from benchmarks.zoo.own import kernels, parts, references
from optest import Test
from optest.backends.arrays import TorchArrays
from optest.data.dtypes import Array

SETTINGS = (
    ("float32", "working"),
    ("bfloat16", "storage"),
    ("float16", "working"),
    ("float16", "storage"),
    ("bfloat16", "working"),
)
_ARRAYS = TorchArrays("cpu")


@dataclass(frozen=True, eq=False)
class Kernel:
    op: str
    label: str
    edit: Sequence[str]
    dtype: str
    precision: str
    is_wrong: bool

    @property
    def name(self) -> str:
        return f"{self.op}/{self.label}"

    @property
    def is_gradient_fault(self) -> bool:
        return self.is_wrong and self.label.startswith("d_")

    def function(self) -> Callable[..., Any]:
        source = inspect.getsource(getattr(references, self.op)) + "#"
        for old, new in zip(self.edit[::2], self.edit[1::2], strict=True):
            if source.count(old) != 1:
                raise LookupError(f"{self.name}: {old!r} is there {source.count(old)} times")
            source = source.replace(old, new)
        names = {**vars(references), **vars(parts), "math": math, "T": getattr(torch, self.dtype)}
        exec(source, names)
        return names[self.op]

    def outputs(
        self, function: Callable[..., Any], test: Test, inputs: Sequence[Array]
    ) -> list[Array]:
        """Under `working` it gets its floats in float32. The gradient is autograd's."""
        program, given = test.program, [_ARRAYS.from_host(np.array(x)) for x in inputs]
        if self.precision == "working":
            given = [x.float() if x.is_floating_point() else x for x in given]
        count, keys = len(program.operands), [tensor.key for tensor in program.inputs]
        leaves = [given[keys.index(tensor.key)].requires_grad_() for tensor in program.wrt]
        results = function(*given[:count], **program.forward[0].attrs)
        results = results if isinstance(results, tuple) else (results,)
        if leaves:
            seeds = [dy.to(y.dtype) for y, dy in zip(results, given[count:], strict=True)]
            results = torch.autograd.grad(results, leaves, seeds, materialize_grads=True)
        pairs = zip(results, program.outputs, strict=True)
        return [_ARRAYS.to_host(y.to(getattr(torch, tensor.dtype))) for y, tensor in pairs]


def wrong_kernels() -> Iterator[Kernel]:
    """They take the dtypes and precisions in turn, so each must be caught in just one."""
    turns = itertools.cycle(SETTINGS)
    for op, edits in kernels.WRONG.items():
        for label, edit in edits.items():
            fitting = (s for s in turns if s[0] != "float32" or not label.startswith("half_"))
            yield Kernel(op, label, edit, *next(fitting), is_wrong=True)


def right_kernels() -> Iterator[Kernel]:
    """Each in every dtype and precision."""
    for op, edits in kernels.RIGHT.items():
        for (label, edit), setting in itertools.product(
            {"as_written": (), **edits}.items(), SETTINGS
        ):
            yield Kernel(op, label, edit, *setting, is_wrong=False)
