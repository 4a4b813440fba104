"""What a backend is asked to run: steps over typed tensors, with no values and no answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.frozen import frozen

Shape = tuple[int, ...]
Attrs = Mapping[str, Any]


@frozen
class Tensor:
    key: int
    """Unique within a program, which the name is not: a chain can take `y` and give `y`."""
    name: str
    shape: Shape
    dtype: str
    optional: bool = False
    """A kernel may leave this output out."""
    layout: str = ""
    """An input's own, in place of the test's."""
    overwrites: str = ""
    """The input of its step that holds this output afterwards."""
    internal: bool = False
    """It lives inside one kernel, in working precision unless that declares `storage`."""
    constant: bool = False
    """A backward test wants no gradient of this input."""
    native: str = ""
    """The dtype in which a PyTorch reference holds it, and so may overflow."""
    rescaled: bool = False
    """It is a sum that is scaled next, so a kernel may scale its terms instead."""
    whole: bool = False
    """It is a float that holds whole numbers in any kernel, as after a rounding."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@frozen
class UserOp:
    """Where the reference of the user's own op lives."""

    file: str
    digest: str
    outputs: tuple[tuple[str, str], ...] = ()
    """Names and dtypes, from the case's `outputs` or else from the reference."""
    arrays: str = "numpy"
    state: tuple[tuple[str, str], ...] = ()
    """For a module's parameters and buffers: each one's name as an input, and in the module."""
    overwritten: tuple[str, ...] = ()
    """The inputs that the reference changes. Each is an output of the same name."""
    clobbered: tuple[str, ...] = ()
    """Inputs that it changes only in passing. A kernel may too, to any values."""
    untraced: str = ""
    """What keeps the reference from being traced, at this step's shapes."""
    forward: "UserOp | None" = None
    """For a gradient that optest derives, what the forward step says."""


@frozen
class Step:
    """One op. Inputs and outputs are in call order, under the op's own names for them."""

    op: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    attrs: Attrs
    dtype: str
    """The element type that this step is asked to work on."""
    user: UserOp | None = None
    features: tuple[str, ...] = ()
    """What it uses that the op has gained since its release."""
    order: tuple[str, ...] | None = None
    """The inputs that go by position, with those that are left out. By default just `inputs`."""
    unwanted: tuple[str, ...] = ()
    """Outputs that its kernel gives and the program has no use for."""

    @property
    def is_glue(self) -> bool:
        """Constants, copies and sums that join a graph's kernels, and that nobody is asked for."""
        return self.op.startswith("<")

    @property
    def main_input(self) -> str:
        return main_of(tuple(self.inputs))

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.inputs.values(), *self.outputs.values()]

    def layouts(self, usual: str) -> list[str]:
        """Those that its inputs have, in a test of the usual one."""
        return list(dict.fromkeys(tensor.layout or usual for tensor in self.inputs.values()))

    def arguments(self, values: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        """For a kernel's function, from a value for each input. One that is left out is None."""
        if self.order is None:
            return list(values), dict(self.attrs)
        given = dict(zip(self.inputs, values, strict=True))
        return [given.pop(name, None) for name in self.order], {**given, **self.attrs}


def main_of(names: Sequence[str]) -> str:
    """The input whose shape a case gives, and from which the others follow."""
    return "x" if "x" in names else names[0]


def needed_for(wanted: Iterable[Tensor], steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps that these tensors depend on, in running order."""
    keys, needed = {tensor.key for tensor in wanted}, []
    for step in reversed(steps):
        if any(tensor.key in keys for tensor in step.outputs.values()):
            keys.update(tensor.key for tensor in step.inputs.values())
            needed.append(step)
    return tuple(reversed(needed))


@frozen
class Program:
    """One op or a graph of them, forward or backward.

    A backward program's last inputs are the upstream gradients of `results`. Its outputs are the
    gradients of `wrt`, after the forward output where that is random and so must be seen too.
    """

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    forward: tuple[Step, ...]
    backward: tuple[Step, ...] = ()
    wrt: tuple[Tensor, ...] = ()
    results: tuple[Tensor, ...] = ()
    fused: Step | None = None
    """All of a named graph as one step, for a backend that has a kernel of that name."""

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that the outputs depend on, in running order."""
        if not self.backward:
            return self.forward
        return needed_for(self.outputs, self.forward + self.backward)

    @property
    def operands(self) -> tuple[Tensor, ...]:
        """The inputs of the forward steps."""
        return self.inputs[: len(self.inputs) - len(self.results)]

    @property
    def main_input(self) -> Tensor:
        names = [tensor.name for tensor in self.operands]
        return self.inputs[names.index(main_of(names))]

    @property
    def is_chain(self) -> bool:
        """Each step after the first takes only the first output of the one before it."""
        wanted = list(self.operands)
        for step in self.forward:
            if list(step.inputs.values()) != wanted or step.is_glue:
                return False
            wanted = list(step.outputs.values())[:1]
        last = tuple(self.forward[-1].outputs.values())
        return list(self.results) == wanted if self.backward else self.outputs == last

    @property
    def dtypes(self) -> set[str]:
        return {tensor.dtype for tensor in self.inputs + self.outputs}

    def with_layouts(self, layouts: Sequence[str]) -> "Program":
        """The same program, whose inputs have these layouts of their own."""
        pairs = zip(self.inputs, layouts, strict=True)
        if not (new := {t.key: replace(t, layout=own) for t, own in pairs if own != t.layout}):
            return self

        def changed(step: Step) -> Step:
            return replace(step, inputs={n: new.get(t.key, t) for n, t in step.inputs.items()})

        return replace(
            self,
            inputs=tuple(new.get(tensor.key, tensor) for tensor in self.inputs),
            forward=tuple(map(changed, self.forward)),
            backward=tuple(map(changed, self.backward)),
            wrt=tuple(new.get(tensor.key, tensor) for tensor in self.wrt),
            fused=self.fused and changed(self.fused),
        )

    def with_attrs(self, step: Step, **attrs: Any) -> "Program":
        """The same program with some attrs of one forward step changed."""
        changed = replace(step, attrs={**step.attrs, **attrs})
        return replace(self, forward=tuple(changed if s is step else s for s in self.forward))


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"
