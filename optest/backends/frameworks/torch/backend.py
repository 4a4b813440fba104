"""PyTorch, eager or under `torch.compile`."""

import os
import re
from typing import Any

from optest.backends.arrays import TorchArrays
from optest.backends.contract import Request, Skip
from optest.backends.frameworks.base import (
    Composed,
    FrameworkBackend,
    Function,
    InSteps,
    differentiated,
    seed_of,
    shows_forward,
)
from optest.model.programs import Program, Step

_NO_KERNEL = re.compile(
    r"\"[^\"\n]+\" not implemented for '\w+'"
    r"|Could not run '[\w:.]+' with arguments from the '\w+' backend"
    r"|strides should be multiple of 16 bytes|Invalid strides/sizes"  # of grouped_mm
    r"|Quantize only works on Float Tensor, got \w+"
    r"|Promotion for uint16, uint32, uint64 types is not supported"
    r"|Promotion for Float8 Types is not supported"
)


class TorchBackend(FrameworkBackend):
    arrays: TorchArrays

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.compiles = request.mode == "compile"
        # Compiling in other processes costs seconds to start them, and a test has few kernels.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        self.arrays = TorchArrays(request.device)
        self.torch = self.arrays.module
        # Otherwise cuDNN would run float32 convolutions in TF32.
        self.torch.backends.cudnn.allow_tf32 = False
        # And cuBLAS would add the parts of a split product in half precision.
        self.torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        self.torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        from optest.backends.frameworks.torch.kernels import KERNELS, TAKES

        self.kernels, self.takes = KERNELS, TAKES

    def precision(self, program: Program, layout: str) -> str:
        def rounds_between(step: Step) -> bool:
            kernel = self.kernels.get(step.op)
            if isinstance(kernel, InSteps):
                return kernel.where(step, layout, self.arrays.device.type)
            return isinstance(kernel, Composed)

        steps = (*program.steps, *(s for s in program.forward if self.is_composed(s)))
        return "storage" if any(map(rounds_between, steps)) else "working"

    def lack(self, error: Exception) -> str | None:
        found = _NO_KERNEL.search(str(error))
        return f"torch has no such kernel: {found[0]}" if found else None

    def _compiled(self, eager: Function) -> Function:
        # Every program shares one code object. Without the reset, Dynamo would reach its limit
        # of recompilations and run the rest eagerly; `fullgraph` rules out any other fallback.
        self.torch.compiler.reset()
        compiled = self.torch.compile(eager, fullgraph=True, dynamic=False)

        def run(*inputs: Any) -> Any:
            try:
                return compiled(*inputs)
            except self.torch._dynamo.exc.Unsupported as error:
                cause = str(error).partition("\n")[0]
            eager(*inputs)  # raises the skip or the refusal that Dynamo may have buried
            raise Skip(f"torch.compile cannot trace it: {cause}")

        return run

    def build(self, program: Program) -> Function:
        torch, forward, seed = self.torch, self.forward(program), seed_of(program)
        if self.compiles:
            forward = self._compiled(forward)
        wrt, seen, count = differentiated(program), shows_forward(program), len(program.operands)

        def run(*inputs: Any) -> Any:
            if seed is not None:
                torch.manual_seed(seed)
            if not program.backward:
                return forward(*inputs)
            operands, upstream = list(inputs[:count]), inputs[count:]
            for position in wrt:
                operands[position] = operands[position].detach().requires_grad_()
            outputs = forward(*operands)
            chosen = [operands[position] for position in wrt]
            gradients = torch.autograd.grad(outputs, chosen, upstream, materialize_grads=True)
            return (outputs[0], *gradients) if seen else gradients

        return run
