"""Follows an input through a graph, to the thresholds that it meets and the ops that mix it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from optest.model.programs import Shape, Step, Tensor
from optest.ops.reference.tracing.domains import line_of, numbers_of
from optest.ops.reference.tracing.strides import Layout
from optest.ops.registry import op_of

_KINKS = {
    **dict.fromkeys(("hswish", "hsigmoid"), (-3.0, 3.0)),
    **dict.fromkeys(("floor", "ceil", "trunc"), (1.0, -1.0, 2.0)),
    "relu6": (0.0, 6.0),
    "round": (0.5, 1.5, -0.5, 2.5),
}
_AT_A_NUMBER = ("<compare>", "maximum", "minimum", "equal", "less", "greater")
_PLAIN = ("add", "sub", "mul", "div", "where")
_MASKING = -1e3


@dataclass(frozen=True)
class Path:
    """How a tensor of the graph comes from the input."""

    shape: Shape
    """The input's, or a reshape of it."""
    axes: tuple[int | None, ...]
    """For each of the tensor's axes, the one of `shape` that it runs along."""
    line: tuple[float, float] | None = (1, 0)
    through: frozenset[str] = frozenset()
    """The ops that have changed its values."""
    is_spread: bool = False
    is_negated: bool = False

    def is_whole(self, tensor: Tensor) -> bool:
        """Whether the tensor's elements stand where the input's do."""
        placed = (axis in (place, None) for place, axis in enumerate(self.axes))
        return tensor.shape == self.shape and all(placed)


@dataclass(frozen=True)
class Use:
    step: Step
    name: str
    path: Path


@dataclass
class Uses:
    mixing: list[Use] = field(default_factory=list)
    first: list[Use] = field(default_factory=list)
    """The steps that take its values as they are."""
    kinks: list[float] = field(default_factory=list)
    is_curved: bool = False
    """It meets more than sums and products."""
    keeps: bool | None = None
    """For a mask before a softmax: the value at which a score is kept."""


def uses_of(given: Tensor, steps: Sequence[Step]) -> Uses:
    numbers, uses = numbers_of(steps), Uses()
    paths = {given.key: Path(given.shape, tuple(range(len(given.shape))))}
    for step in steps:
        op, made = op_of(step), next(iter(step.outputs.values()))
        for name, tensor in step.inputs.items():
            if (path := paths.get(tensor.key)) is None or name == "index":
                continue
            line = line_of(step, numbers)
            is_move = step.is_glue and line is not None
            if not (is_move or path.through):
                uses.first.append(Use(step, name, path))
            if step.op == "<view>":
                paths[made.key] = _viewed(path, tensor, step.attrs["layout"])
            elif is_move or op.geometry.elementwise:
                uses.kinks += _kinks(step, path, numbers)
                uses.is_curved |= not (line or step.op in _PLAIN)
                if name == "cond":
                    uses.keeps = _kept_value(step, path, numbers, uses.keeps)
                paths.setdefault(made.key, _passed(path, step, tensor, made, line, numbers))
            else:
                uses.mixing.append(Use(step, name, path))
    return uses


def _viewed(path: Path, x: Tensor, layout: Layout) -> Path:
    if layout.is_reshape_of(x.size) and path.is_whole(x):
        return replace(path, shape=layout.shape, axes=tuple(range(len(layout.shape))))
    strides = zip(Layout.dense(x.shape).strides, x.shape, path.axes, strict=True)
    along = {stride: axis for stride, size, axis in strides if size > 1}
    axes = tuple(
        along.get(stride) if size > 1 else None for size, stride in zip(*layout[:2], strict=True)
    )
    return replace(path, axes=axes)


def _passed(
    path: Path,
    step: Step,
    x: Tensor,
    made: Tensor,
    line: tuple[float, float] | None,
    numbers: Mapping[int, float],
) -> Path:
    axes = ((None,) * len(made.shape) + path.axes)[len(path.axes) :]
    if step.is_glue and line:
        return replace(path, axes=axes)
    both = line and path.line and (line[0] * path.line[0], line[0] * path.line[1] + line[1])
    is_zero_test = step.attrs.get("function") == "equal" and numbers.get(step.inputs["y"].key) == 0
    return Path(
        path.shape,
        axes,
        path.line if step.op == "abs" else both,
        path.through | {step.op},
        path.is_spread or made.size > x.size,
        path.is_negated != is_zero_test,
    )


def _kinks(step: Step, path: Path, numbers: Mapping[int, float]) -> Iterator[float]:
    at = list(_KINKS.get(step.op, ()))
    at += [step.attrs[end] for end in ("min", "max") if step.op == "clip" and step.attrs[end]]
    at += [
        numbers[t.key] for t in step.inputs.values() if step.op in _AT_A_NUMBER and t.key in numbers
    ]
    slope, shift = path.line or (1, 0)
    for value in filter(math.isfinite, at):
        yield from (
            (sign * value - shift) / slope for sign in (1, -1)[: 1 + ("abs" in path.through)]
        )


def _kept_value(
    step: Step, path: Path, numbers: Mapping[int, float], known: bool | None
) -> bool | None:
    for branch, other in (("x", False), ("y", True)):
        if numbers.get(step.inputs[branch].key, 0) <= _MASKING:
            return other != path.is_negated
    return known
