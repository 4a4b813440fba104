"""What the kernels of several families are built from."""

from typing import Any

import torch

from optest.backends.frameworks.base import Function
from optest.model.programs import Step

aten = torch.ops.aten


def autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""

    def gradient(*inputs: Any, **attrs: Any) -> Any:
        _, pull_back = torch.func.vjp(lambda *given: forward(*given, **attrs), *inputs[:-1])
        return pull_back(inputs[-1])

    return gradient


def on_cuda(step: Step, layout: str, device: str) -> bool:
    return device == "cuda"
