"""What the kernels of several families are built from."""

from typing import Any

from mindspore import ops

from optest.backends.frameworks.base import Function


def autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""

    def gradient(*inputs: Any, **attrs: Any) -> Any:
        of_all = ops.GradOperation(get_all=True, sens_param=True)
        return of_all(lambda *operands: forward(*operands, **attrs))(*inputs)

    return gradient
