"""A program as the reference works it out: its primitive steps, or those behind some outputs."""

from collections.abc import Sequence
from dataclasses import replace

from optest.frozen import frozen
from optest.model.programs import Program, Step, Tensor, needed_for
from optest.ops.reference.graph import decomposed
from optest.ops.registry import op_of


@frozen
class Computation:
    """A part knows enough of the whole program to get the same bounds."""

    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    steps: Sequence[Step]
    results: tuple[Tensor, ...]
    """The outputs of the whole."""
    largest: int
    """The most elements in any tensor of the whole."""
    is_gradient: bool
    """optest has derived it from the user's function."""
    is_composed: bool
    is_elementwise: bool
    computed: frozenset[int] = frozenset()
    """The keys of the tensors that steps outside this part have made."""

    @property
    def tensors(self) -> dict[int, Tensor]:
        return {tensor.key: tensor for step in self.steps for tensor in step.tensors}

    def part(self, outputs: Sequence[Tensor], steps: Sequence[Step]) -> "Computation":
        """Of these steps, those that the outputs need. What none of them makes is an input."""
        needed = needed_for(outputs, steps)
        made = {tensor.key for step in needed for tensor in step.outputs.values()}
        read = {t.key: t for step in needed for t in step.inputs.values() if t.key not in made}
        computed = self.computed | (read.keys() - {tensor.key for tensor in self.inputs})
        inputs = tuple(read.values())
        return replace(self, inputs=inputs, outputs=outputs, steps=needed, computed=computed)


def computation_of(program: Program) -> Computation:
    steps = decomposed(given := program.steps)
    is_composed = any(tensor.internal for step in steps for tensor in step.outputs.values())
    return Computation(
        program.inputs,
        program.outputs,
        steps,
        program.outputs,
        max(tensor.size for step in steps for tensor in step.tensors),
        any(step.user and step.user.forward for step in given),
        is_composed,
        is_composed and all(op_of(step).geometry.elementwise for step in steps),
    )
