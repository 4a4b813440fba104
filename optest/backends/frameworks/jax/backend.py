"""JAX, under `jax.jit` or op by op."""

from typing import Any

from optest.backends.arrays import JaxArrays
from optest.backends.contract import Request
from optest.backends.frameworks.base import (
    FrameworkBackend,
    Function,
    differentiated,
    shows_forward,
)
from optest.model.programs import Program
from optest.ops.registry import counted_outputs

_PROGRAMS_BETWEEN_CLEARS = 300
"""Each executable holds memory mappings, and Linux lets a process have only so many."""


class JaxBackend(FrameworkBackend):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.arrays = JaxArrays(request.device)
        self.jax = self.arrays.module
        self.jax.config.update("jax_enable_x64", True)
        # Otherwise GPUs and TPUs would multiply float32 matrices in a narrower type.
        self.jax.config.update("jax_default_matmul_precision", "highest")
        from optest.backends.frameworks.jax.kernels import KERNELS, TAKES

        self.kernels, self.takes = KERNELS, TAKES
        self.jitted = request.mode != "eager"
        self.compiles = True  # eager mode too, one op at a time
        self.built = 0

    def lack(self, error: Exception) -> str | None:
        text = str(error).split("\n")[0]
        if isinstance(error, TypeError) and "does not accept dtype" in text:
            return f"jax has no such kernel: {text.split('. ')[0]}"
        if isinstance(error, ValueError) and "is not supported by dot_general" in text:
            return f"jax has no such kernel: {text}"
        if isinstance(error, NotImplementedError) and text.startswith("VJP not implemented"):
            return f"jax has no such kernel: {text.split(', got')[0]}"
        return None

    def build(self, program: Program) -> Function:
        self.built += 1
        if self.built % _PROGRAMS_BETWEEN_CLEARS == 0:
            self.jax.clear_caches()
        function = self._backward(program) if program.backward else self.forward(program)
        is_static = not any(map(counted_outputs, program.forward))  # as `jit` needs its shapes
        return self.jax.jit(function) if self.jitted and is_static else function

    def _backward(self, program: Program) -> Function:
        forward, wrt, seen = self.forward(program), differentiated(program), shows_forward(program)
        count = len(program.operands)

        def backward(*inputs: Any) -> Any:
            def of_chosen(*chosen: Any) -> Any:
                replaced = dict(zip(wrt, chosen, strict=True))
                return forward(*(replaced.get(i, x) for i, x in enumerate(inputs[:count])))

            outputs, pull_back = self.jax.vjp(of_chosen, *(inputs[i] for i in wrt))
            gradients = pull_back(inputs[count:])
            return (outputs[0], *gradients) if seen else gradients

        return backward
