"""The `numpy` and `cupy` backends: one set of kernels, run in working precision."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from optest.backends import array_kernels
from optest.backends.arrays import CupyArrays, NumpyArrays
from optest.backends.contract import Kernel, Request, Skip
from optest.backends.functions import FunctionKernel
from optest.backends.stepwise import StepwiseBackend
from optest.data.dtypes import DTYPES
from optest.model.programs import Step


@cache
def array_kernels_by_op() -> dict[str, Callable[..., Any]]:
    found: dict[str, Callable[..., Any]] = {}
    for entry in pkgutil.iter_modules(array_kernels.__path__):
        module = importlib.import_module(f"{array_kernels.__name__}.{entry.name}")
        for name, member in vars(module).items():
            if inspect.isfunction(member) and not name.startswith("_"):
                found[name.removesuffix("_")] = member
    return found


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

    def prepare_step(self, step: Step, layout: str) -> Kernel:
        kernel = self.kernels.get(step.op)
        if kernel is None or step.user is not None:
            raise Skip(
                f"{self.arrays.name} has no kernel for your own {step.op}; name yours with -b"
            )
        self.arrays.check([*step.inputs.values(), *step.outputs.values()], layout)
        xp = self.arrays.module
        given = [DTYPES[tensor.dtype] for tensor in step.inputs.values()]
        working = [(dtype.working if dtype.is_float else dtype).numpy for dtype in given]
        wanted = [DTYPES[tensor.dtype].numpy for tensor in step.outputs.values()]

        def in_working_precision(*inputs: Any, **attrs: Any) -> tuple[Any, ...]:
            with np.errstate(all="ignore"):
                widened = [x.astype(to, copy=False) for x, to in zip(inputs, working, strict=True)]
                result = kernel(xp, *widened, **attrs)
                outputs = zip(
                    result if isinstance(result, tuple) else (result,), wanted, strict=True
                )
                return tuple(xp.asarray(y).astype(to, copy=False) for y, to in outputs)

        return FunctionKernel(in_working_precision, step, self.arrays)
