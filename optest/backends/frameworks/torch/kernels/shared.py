"""What the kernels of several families are built from."""

from typing import Any

import torch

from optest.backends.frameworks.base import Function
from optest.model.programs import Step

aten = torch.ops.aten


def autodiff(forward: Function, wrt: slice = slice(None)) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""

    def gradient(*inputs: Any, **attrs: Any) -> Any:
        def varying(*given: Any) -> Any:
            operands = list(inputs[:-1])
            operands[wrt] = given
            return forward(*operands, **attrs)

        _, pull_back = torch.func.vjp(varying, *inputs[:-1][wrt])
        # With gradients on, autograd would use a formula that it can differentiate again.
        with torch.no_grad():
            return pull_back(inputs[-1])

    return gradient


def on_cuda(step: Step, layout: str, device: str) -> bool:
    return device == "cuda"
