"""How much a test moves and computes, by the usual conventions and whatever the kernel does."""

from collections.abc import Callable

from optest.data.dtypes import DTYPES
from optest.model.programs import Program, Step


def _per_output(flops: int) -> Callable[[Step], int]:
    return lambda step: flops * next(iter(step.outputs.values())).size


def _products(step: Step, result: str, depth: int) -> int:
    """A multiplication and an addition for each term."""
    return 2 * {**step.inputs, **step.outputs}[result].size * depth


def _filter_size(step: Step) -> int:
    weight = step.inputs["weight"]
    return weight.size // max(weight.shape[0], 1)


def _attention(step: Step) -> int | None:
    """Its two matrix products. How much of a causal one is left out is up to the kernel."""
    if step.attrs["causal"]:
        return None
    keys = step.inputs["k"].shape[-2]
    return _products(step, "q", keys) + _products(step, "out", keys)


# Only where the count is agreed: an `exp` has none.
_FLOPS: dict[str, Callable[[Step], int | None]] = {
    **dict.fromkeys(("add", "sub", "mul", "div", "square"), _per_output(1)),
    **dict.fromkeys(("sum", "mean", "prod", "cumsum"), lambda step: step.inputs["x"].size),
    "matmul": lambda step: _products(step, "out", step.inputs["a"].shape[-1]),
    "matmul_grad": lambda step: 2 * _products(step, "dout", step.inputs["a"].shape[-1]),
    "linear": lambda step: _products(step, "y", step.inputs["x"].shape[-1]),
    "conv2d": lambda step: _products(step, "y", _filter_size(step)),
    "conv2d_grad": lambda step: 2 * _products(step, "dy", _filter_size(step)),
    "attention": _attention,
}


def count_flops(program: Program) -> int | None:
    """None where any step's count is unknown."""
    counts = [
        _FLOPS[step.op](step) if step.op in _FLOPS and step.user is None else None
        for step in program.steps
    ]
    return None if None in counts else sum(filter(None, counts))


def count_bytes(program: Program, given: list[bool]) -> int:
    """Each input that is used read once, and each output that the kernel gives written once."""
    used = {tensor.key for step in program.steps for tensor in step.inputs.values()}
    read = [tensor for tensor in program.inputs if tensor.key in used]
    written = [tensor for tensor, there in zip(program.outputs, given, strict=True) if there]
    return sum(tensor.size * DTYPES[tensor.dtype].itemsize for tensor in read + written)
