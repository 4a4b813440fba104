"""A kernel that is one Python function of arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from optest.backends.arrays import NumpyArrays
from optest.backends.contract import Kernel
from optest.backends.outputs import unpack
from optest.data.dtypes import Array
from optest.model.programs import Step


class FunctionKernel(Kernel):
    """Calls `function(*inputs, **attrs)`, which returns the output or a tuple."""

    def __init__(self, function: Callable[..., Any], step: Step, arrays: NumpyArrays) -> None:
        self.function = function
        self.step = step
        self.arrays = arrays
        self.clock = arrays.clock

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.hosts = inputs
        self.inputs = [self.arrays.from_host(array) for array in inputs]
        positional, keywords = self.step.arguments(self.inputs)
        self.call = partial(self.function, *positional, **keywords)

    def launch(self) -> None:
        self.result = self.call()
        self.arrays.finish(self.result)

    def timed(self, count: int) -> float:
        return self.arrays.timed(self.call, count)

    def outputs(self) -> list[Any]:
        """One that overwrites an input need not be returned."""
        tensors, result = list(self.step.outputs.values()), self.result
        if len(tensors) == 1 and result is not None and not isinstance(result, tuple | list):
            return [result]
        returned = [tensor for tensor in tensors if not tensor.overwrites]
        count = len(result) if isinstance(result, tuple | list) else int(result is not None)
        if len(returned) == len(tensors) or count > len(returned):
            return unpack(result, tensors)
        given = iter(unpack(result, returned) if returned else ())
        inputs = dict(zip(self.step.inputs, self.inputs, strict=True))
        return [inputs[t.overwrites] if t.overwrites else next(given) for t in tensors]

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back(self.hosts, self.inputs)
        return [None if each is None else self.arrays.to_host(each) for each in self.outputs()]
