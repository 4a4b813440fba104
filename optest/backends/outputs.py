"""Checks that what a kernel handed back has the form that the op promises."""

from collections.abc import Sequence
from typing import Any

from optest.backends.contract import WrongOutput
from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.model.programs import Tensor
from optest.model.results import Finding


def unpack(returned: Any, tensors: Sequence[Tensor]) -> list[Any]:
    """A function's result as one entry for each output, with None for those left out."""
    several = isinstance(returned, tuple) or (isinstance(returned, list) and len(tensors) > 1)
    outputs = list(returned) if several else [returned]
    required = sum(not tensor.optional for tensor in tensors)
    if returned is not None and not required <= len(outputs) <= len(tensors):
        names = ", ".join(tensor.name for tensor in tensors)
        message = f"the kernel gave {len(outputs)} outputs, but the op has {len(tensors)}: {names}"
        raise WrongOutput(Finding("shape", tensors[0].name, message))
    return outputs + [None] * (len(tensors) - len(outputs))


def check_form(array: Array | None, tensor: Tensor) -> None:
    """Dtype first, then shape."""
    name = tensor.name
    if array is None:
        if not tensor.optional:
            raise WrongOutput(Finding("unwritten", name, f"the kernel returned no {name}"))
    elif dtype_of(array) is not DTYPES[tensor.dtype]:
        raise WrongOutput(Finding("dtype", name, f"{name} is {array.dtype}, not {tensor.dtype}"))
    elif array.shape != tensor.shape:
        message = f"{name} has the shape {list(array.shape)}, not {list(tensor.shape)}"
        raise WrongOutput(Finding("shape", name, message))
