"""For a kernel that writes outputs of unknown length into the most room, and gives their count."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from optest.backends.contract import Kernel, WrongOutput
from optest.backends.spares import Wrapping, poisoned
from optest.data.dtypes import Array
from optest.model.programs import Step, Tensor
from optest.model.results import Finding
from optest.ops.core.features import COUNT
from optest.ops.registry import counted_outputs, op_of


def with_room(step: Step, named: Collection[str]) -> Step:
    """Where the kernel names `count`: with that as an output, and the others at their largest."""
    if COUNT not in named or not counted_outputs(step):
        return step
    try:
        shapes = op_of(step).geometry.infer(
            {n: t.shape for n, t in step.inputs.items()}, step.attrs
        )
    except ValueError:  # for the kernel to refuse
        shapes = tuple(tensor.shape for tensor in step.outputs.values())
    pairs = zip(step.outputs.items(), shapes, strict=True)
    outputs = {name: replace(tensor, shape=shape) for (name, tensor), shape in pairs}
    return replace(step, outputs={**outputs, COUNT: Tensor(-1, COUNT, (), "int64")})


def cut_to_count(kernel: Kernel, roomy: Step) -> tuple[Kernel, Step]:
    """For a kernel of a step that `with_room` made: one that gives no count, and its step."""
    if roomy.user is not None or COUNT not in roomy.outputs:
        return kernel, roomy
    step = replace(roomy, outputs={n: t for n, t in roomy.outputs.items() if n != COUNT})
    if not (counted := counted_outputs(step)):
        return kernel, roomy
    return _Counting(kernel, roomy, counted), step


class _Counting(Wrapping):
    def __init__(self, kernel: Kernel, roomy: Step, counted: Collection[str]) -> None:
        super().__init__(kernel)
        self.tensors, self.counted = roomy.outputs, counted

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.kernel.bind(inputs, [poisoned(tensor, run) for tensor in self.tensors.values()], run)

    def collect(self) -> Sequence[Array | None]:
        arrays = dict(zip(self.tensors, self.kernel.collect(), strict=True))
        count = arrays.pop(COUNT)
        for name in self.counted:
            room = self.tensors[name].shape[0]
            if count is None or not 0 <= count <= room:
                message = f"count must be from 0 to {room}, but is {count} or was never written"
                raise WrongOutput(Finding("shape", name, message))
            if (array := arrays[name]) is not None:
                arrays[name] = array[:count]
        return list(arrays.values())
