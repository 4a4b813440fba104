"""What a backend is asked to run: steps over typed tensors, with no values and no answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

Shape = tuple[int, ...]
Attrs = Mapping[str, Any]


@dataclass(frozen=True)
class Tensor:
    key: int
    """Unique within a program, which the name is not: a chain can take `y` and give `y`."""
    name: str
    shape: Shape
    dtype: str
    optional: bool = False
    """A kernel may leave this output out."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class UserOp:
    """Where the reference of the user's own op lives."""

    file: str
    digest: str
    outputs: tuple[tuple[str, str], ...] = ()
    """Names and dtypes from the case's `outputs`."""


@dataclass(frozen=True)
class Step:
    """One op. Inputs and outputs are in call order, under the op's own names for them."""

    op: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    attrs: Attrs
    dtype: str
    """The element type that this step is asked to work on."""
    user: UserOp | None = None


@dataclass(frozen=True)
class Program:
    """One op or a chain, forward or backward.

    A backward program takes the upstream gradient as its last input. Its outputs are the
    gradients of `wrt`, after the forward output where that is random and so must be seen too.
    """

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    forward: tuple[Step, ...]
    backward: tuple[Step, ...] = ()
    wrt: tuple[Tensor, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that the outputs depend on, in running order."""
        if not self.backward:
            return self.forward
        wanted = {tensor.key for tensor in self.outputs}
        needed: list[Step] = []
        for step in reversed(self.forward + self.backward):
            if any(tensor.key in wanted for tensor in step.outputs.values()):
                wanted.update(tensor.key for tensor in step.inputs.values())
                needed.append(step)
        return tuple(reversed(needed))

    @property
    def dtypes(self) -> set[str]:
        return {tensor.dtype for tensor in self.inputs + self.outputs}

    def with_attrs(self, step: Step, **attrs: Any) -> "Program":
        """The same program with some attrs of one forward step changed."""
        changed = replace(step, attrs={**step.attrs, **attrs})
        return replace(self, forward=tuple(changed if s is step else s for s in self.forward))


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"
