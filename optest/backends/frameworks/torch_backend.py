"""PyTorch, eager or under `torch.compile`."""

import os
import re
from typing import Any

from optest.backends.arrays import TorchArrays
from optest.backends.contract import Request
from optest.backends.frameworks.base import (
    Composed,
    FrameworkBackend,
    Function,
    differentiated,
    seed_of,
    shows_forward,
)
from optest.model.programs import Program, Step

_NO_KERNEL = re.compile(
    r"\"[^\"\n]+\" not implemented for '\w+'"
    r"|Could not run '[\w:.]+' with arguments from the '\w+' backend"
    r"|Quantize only works on Float Tensor, got \w+"
    r"|Promotion for uint16, uint32, uint64 types is not supported"
    r"|Promotion for Float8 Types is not supported"
)
_IN_STEPS = {
    *("rsqrt", "sigmoid_grad", "prelu_grad", "mul_grad", "div_grad", "logsumexp", "log_softmax"),
    *("layer_norm_grad", "matmul_grad", "attention", "attention_grad", "cross_entropy", "mse_loss"),
    *("dropout", "dropout_grad", "batch_norm"),
}
"""PyTorch runs these in several steps, each of which rounds to the tensor's dtype."""
_IN_STEPS_ON_CUDA = {"softmax_grad", "tanh_grad"}


def _rounds_between(step: Step, layout: str, device: str) -> bool:
    if device == "cuda" and step.op in _IN_STEPS_ON_CUDA:
        return True
    if step.op == "linear":  # a batch that it cannot flatten gets its bias in a second step
        return len(step.inputs["x"].shape) > 2 and layout not in ("contiguous", "offset")
    if step.op == "softmax":  # off the last axis, it stores each exp before it divides
        return step.attrs["axis"] not in (-1, len(step.inputs["x"].shape) - 1)
    return step.op in _IN_STEPS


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
        from optest.backends.frameworks.torch_kernels import KERNELS

        self.kernels = KERNELS

    def precision(self, program: Program, layout: str) -> str:
        composed = any(isinstance(self.kernels[step.op], Composed) for step in program.forward)
        device = self.arrays.device.type
        in_steps = any(_rounds_between(step, layout, device) for step in program.steps)
        return "storage" if composed or in_steps else "working"

    def lack(self, error: Exception) -> str | None:
        found = _NO_KERNEL.search(str(error))
        return f"torch has no such kernel: {found[0]}" if found else None

    def build(self, program: Program) -> Function:
        torch, forward, seed = self.torch, self.forward(program), seed_of(program)
        if self.compiles:
            # Every program shares one code object. Without the reset, Dynamo would reach its limit
            # of recompilations and run the rest eagerly; `fullgraph` makes any fallback an error.
            torch.compiler.reset()
            forward = torch.compile(forward, fullgraph=True, dynamic=False)
        wrt, seen = differentiated(program), shows_forward(program)

        def run(*inputs: Any) -> Any:
            if seed is not None:
                torch.manual_seed(seed)
            if not program.backward:
                return forward(*inputs)
            *operands, upstream = inputs
            for position in wrt:
                operands[position] = operands[position].detach().requires_grad_()
            output = forward(*operands)[0]
            gradients = torch.autograd.grad(output, [operands[i] for i in wrt], upstream)
            return (output, *gradients) if seen else gradients

        return run
