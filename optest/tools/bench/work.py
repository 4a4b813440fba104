"""How much a test moves and computes, by the usual conventions and whatever the kernel does."""

from optest.data.dtypes import DTYPES
from optest.model.programs import Program
from optest.ops.reference.graph import decomposed
from optest.ops.registry import op_of


def count_flops(program: Program) -> int | None:
    """None where any step's count is unknown."""
    steps = decomposed(program.steps, keeps=lambda step: op_of(step).flops is not None)
    counts = [count(step) if (count := op_of(step).flops) else None for step in steps]
    return None if None in counts else sum(filter(None, counts))


def count_bytes(program: Program, given: list[bool]) -> int:
    """Each input that is used read once, and each output that the kernel gives written once."""
    used = {tensor.key for step in program.steps for tensor in step.inputs.values()}
    read = [tensor for tensor in program.inputs if tensor.key in used]
    written = [tensor for tensor, there in zip(program.outputs, given, strict=True) if there]
    return sum(tensor.size * DTYPES[tensor.dtype].itemsize for tensor in read + written)
