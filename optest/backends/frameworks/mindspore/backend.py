"""MindSpore: op by op, as a graph, or as a graph that jit level O1 may fuse."""

import os
import re
from contextlib import suppress
from typing import Any

import numpy as np

from optest.backends.arrays import NumpyArrays, require
from optest.backends.contract import Request
from optest.backends.frameworks.base import (
    FrameworkBackend,
    Function,
    differentiated,
    seed_of,
    shows_forward,
)
from optest.data.dtypes import DTYPES, Array, DType
from optest.model.programs import Program
from optest.syntax.problems import usage_error

_JIT_LEVELS = {"graph": "O0", "fused": "O1"}
_TARGETS = {"cpu": "CPU", "gpu": "GPU", "cuda": "GPU", "ascend": "Ascend"}
_DTYPE = r"(?:Tensor\[)?(?:B?Float|U?Int|Bool)\d*\]?"
_NO_KERNEL = re.compile(
    r"Select \w+ operator\[\w+\] fail! Unsupported data type"
    r"|KernelMod Init Failed: \w+"
    r"|The Numpy bfloat16 data type is not supported"
    r"|the input dtype should be [^\n]* but got dtype:\w+"
    r"|For Primitive \w+, the type of input must be in [^\n]* but got \w+"
    r"|For primitive\[BatchNorm\], the rank of images must be in \[2,4\]"
    r"|The kernel \w+ unregistered"
    r"|Unsupported op \[\w+\] on \w+"
    r"|\w+'? does not support this kernel (?:data )?type"
    r"|For '\w+', it does not support this (?:kernel )?data type"
    rf"|For (?:primitive\[\w+\]|'\w+'),[^\n]* must be [^\n]*{_DTYPE}[^\n]* but got:? {_DTYPE}",
    re.IGNORECASE,
)


class MindSporeArrays(NumpyArrays):
    name = "mindspore"
    has_strides = False

    def __init__(self, device: str | None = None) -> None:
        target, _, index = (device or "cpu").lower().partition(":")
        if target not in _TARGETS:
            raise usage_error(f"MindSpore has no device '{device}'", "it takes CPU, GPU or Ascend")
        os.environ.setdefault("GLOG_v", "3")  # errors only
        self.module = require("mindspore", "MindSpore (pip install mindspore)")
        self.target = _TARGETS[target]
        try:
            self.module.set_device(self.target, int(index) if index else None)
            self.finish([self.from_host(np.ones(1, np.float32)).abs()])
        except Exception as error:
            cause = str(error).strip().split("\n")[0]
            raise usage_error(f"MindSpore cannot use the device '{device}': {cause}") from None
        # Its first use of float16 loads a module built for NumPy 1, and raises once under NumPy 2.
        with suppress(SystemError, ImportError):
            self.from_host(np.ones(1, np.float16)) * 0.5

    def environment(self) -> dict[str, Any]:
        return {"mindspore": self.module.__version__, "device": self.target}

    def holds(self, dtype: DType) -> bool:
        return dtype.in_numpy or dtype.name == "bfloat16"

    # bfloat16 crosses as float32, which loses nothing: MindSpore's own bridge needs NumPy 1.
    def from_host(self, array: Array) -> Any:
        if array.dtype.name == "bfloat16":
            return self.module.Tensor(array.astype(np.float32), self.module.bfloat16)
        return self.module.Tensor(array.copy())

    def to_host(self, array: Any) -> Array:
        if array.dtype == self.module.bfloat16:
            return self.to_host(array.astype(self.module.float32)).astype(DTYPES["bfloat16"].numpy)
        return np.asarray(array.asnumpy())

    def finish(self, result: Any) -> None:
        self.module.runtime.synchronize()


class MindSporeBackend(FrameworkBackend):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.arrays = MindSporeArrays(request.device)
        self.mindspore = self.arrays.module
        from optest.backends.frameworks.mindspore.kernels import KERNELS, TAKES

        self.kernels, self.takes = KERNELS, TAKES
        self.level = _JIT_LEVELS.get(request.mode or "")
        self.compiles = self.level is not None
        self.stuck = False
        self.graphs = 0

    def recover(self, error: Exception) -> None:
        executor = self.mindspore.common.api._pynative_executor
        with suppress(Exception):  # ops run ahead, so another of this test's may have failed too
            executor.sync()
        # An exception under autodiff leaves the tape open, and a later gradient would trip on it.
        if executor.grad_flag():
            executor.clear_res()
        # After this error, the next graph that the process compiles never returns.
        self.stuck |= "Create kernelmod" in str(error)

    def lack(self, error: Exception) -> str | None:
        if isinstance(error, NotImplementedError) and str(error).startswith("mindspore's"):
            return str(error)
        found = _NO_KERNEL.search(str(error))
        return f"mindspore has no such kernel: {found[0]}" if found else None

    def is_spoilt(self) -> bool:
        return self.stuck

    def build(self, program: Program) -> Function:
        function = self._backward(program) if program.backward else self.forward(program)
        if self.level is None:
            return function
        # A graph's random numbers go on from run to run, so only a new one repeats a seed.
        random = seed_of(program) is not None
        graphs: list[Any] = []

        def run(*inputs: Any) -> Any:
            if random or not graphs:
                # Op by op first: the compiler would bury a skip or a refusal in its own error.
                self.arrays.finish(function(*inputs))
                graphs[:] = [self._compiled(function)]
            return graphs[0](*inputs)

        return run

    def _compiled(self, function: Function) -> Any:
        def graph(*inputs: Any) -> Any:
            return function(*inputs)

        # Graphs are cached by the function's name and address, and addresses get reused.
        self.graphs += 1
        graph.__name__ = graph.__qualname__ = f"graph{self.graphs}"
        return self.mindspore.jit(graph, jit_level=self.level, fullgraph=True)

    def _backward(self, program: Program) -> Function:
        forward, wrt, seen = self.forward(program), differentiated(program), shows_forward(program)
        vjp, count, several = self.mindspore.vjp, len(program.operands), len(program.results) > 1

        def results(*operands: Any) -> Any:
            return forward(*operands) if several else forward(*operands)[0]

        def backward(*inputs: Any) -> Any:
            output, pull_back = vjp(results, *inputs[:count])
            gradients = pull_back(*inputs[count:])
            outputs: tuple[Any, ...] = (output,) if seen else ()
            for position in wrt:
                outputs += (gradients[position],)
            return outputs

        return backward
