"""The `numpy` and `cupy` backends: one set of kernels, run in working precision."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from optest.backends import array_kernels
from optest.backends.arrays import CupyArrays, NumpyArrays
from optest.backends.contract import Kernel, Request, Skip
from optest.backends.function_kernel import FunctionKernel
from optest.backends.spares import with_spares, without_spares
from optest.backends.stepwise import StepwiseBackend
from optest.data.dtypes import DTYPES, DType
from optest.model.programs import Program, Step


@cache
def array_kernels_by_op() -> dict[str, Callable[..., Any]]:
    found: dict[str, Callable[..., Any]] = {}
    for entry in pkgutil.iter_modules(array_kernels.__path__):
        module = importlib.import_module(f"{array_kernels.__name__}.{entry.name}")
        for name, member in vars(module).items():
            if inspect.isfunction(member) and not name.startswith("_"):
                found[name.removesuffix("_")] = member
    return found


def _working_type(dtype: DType) -> np.dtype[Any]:
    if dtype.is_float:
        return dtype.working.numpy
    return np.dtype(f"{dtype.kind}8") if dtype.is_nibble else dtype.numpy


class ArrayBackend(StepwiseBackend):
    def __init__(self, request: Request) -> None:
        self.arrays = (
            CupyArrays(request.device, request.worker)
            if request.target == "cupy"
            else NumpyArrays()
        )
        self.kernels = array_kernels_by_op()

    def environment(self) -> dict[str, Any]:
        return self.arrays.environment()

    def is_spoilt(self) -> bool:
        return self.arrays.is_spoilt()

    def admit(self, program: Program) -> None:
        """These kernels take every feature."""

    def prepare_step(self, step: Step, layout: str) -> Kernel:
        kernel = self.kernels.get(step.op)
        if kernel is None or step.user is not None:
            raise Skip(
                f"{self.arrays.name} has no kernel for your own {step.op}; name yours with -b"
            )
        self.arrays.check(step.tensors, layout)
        xp, whole = self.arrays.module, with_spares(step, ())
        wanted = [DTYPES[tensor.dtype].numpy for tensor in whole.outputs.values()]
        given = [DTYPES[tensor.dtype] for tensor in step.inputs.values()]
        working = list(map(_working_type, given))
        added: dict[str, Any] = {name: True for name in step.outputs if name in step.features}
        if "held_in" in kernel.__code__.co_varnames:
            added["held_in"] = DTYPES[step.dtype]

        def in_working_precision(*inputs: Any, **attrs: Any) -> tuple[Any, ...]:
            with np.errstate(all="ignore"):
                widened = [x.astype(to, copy=False) for x, to in zip(inputs, working, strict=True)]
                positional, keywords = step.arguments(widened)
                result = kernel(xp, *positional, **keywords, **added)
                outputs = zip(
                    result if isinstance(result, tuple) else (result,), wanted, strict=True
                )
                return tuple(xp.asarray(y).astype(to, copy=False) for y, to in outputs)

        in_order = FunctionKernel(in_working_precision, replace(whole, order=None), self.arrays)
        return without_spares(in_order, step, whole)
