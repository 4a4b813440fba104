"""Works back from each logarithm, root, division and index to the values that inputs may take."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from optest.model.programs import Step
from optest.ops.registry import op_of


@dataclass(frozen=True)
class Domain:
    low: float = -math.inf
    high: float = math.inf
    nonzero: bool = False
    """Nothing guards a division by it, or by a norm of it."""
    is_index: bool = False
    distinct: bool = False
    """It names places to write to."""

    def __and__(self, other: "Domain") -> "Domain":
        low, high = max(self.low, other.low), min(self.high, other.high)
        low, high = (low, high) if low <= high else (self.low, self.high)
        flags = ("nonzero", "is_index", "distinct")
        return Domain(low, high, *(getattr(self, name) or getattr(other, name) for name in flags))

    def before(self, slope: float, shift: float) -> "Domain":
        """Of x, where this is of slope·x + shift."""
        low, high = sorted(((self.low - shift) / slope, (self.high - shift) / slope))
        return replace(self, low=low, high=high, nonzero=self.nonzero and not shift)


ANYTHING, _POSITIVE, _NONZERO = Domain(), Domain(0), Domain(nonzero=True)
_OF_FIRST_INPUT = {
    **dict.fromkeys(("log", "log2", "rsqrt"), _POSITIVE & _NONZERO),
    **dict.fromkeys(("asin", "acos"), Domain(-1, 1)),
    "sqrt": _POSITIVE,
    "log1p": Domain(-1),
    "reciprocal": _NONZERO,
}
_KEEPING_ZERO = {"abs", "square", "sqrt", "l2_norm", "var", "max", "<max>", "<l2_norm>", "<var>"}
_KEEPING_SIGN = {"sum", "mean", "cumsum", "prod", "add", "mul", "div"}


def numbers_of(steps: Sequence[Step]) -> dict[int, float]:
    """The constants, by key."""
    found = (step for step in steps if step.op in ("<constant>", "<number>"))
    return {step.outputs["y"].key: step.attrs["value"] for step in found}


def line_of(step: Step, numbers: Mapping[int, float]) -> tuple[float, float] | None:
    """The slope and the shift, where the step is linear in its one input that is no number."""
    if step.op in ("<rounded>", "<copy>", "<detached>", "<shifted>", "neg") or op_of(step).carry:
        return -1 if step.op == "neg" else 1, 0
    given = [numbers.get(tensor.key) for tensor in step.inputs.values()]
    if step.op not in ("add", "sub", "mul", "div") or given.count(None) != 1:
        return None
    is_first, number = given[0] is None, next(each for each in given if each is not None)
    lines = {
        "add": (1, number),
        "sub": (1, -number) if is_first else (-1, number),
        "mul": (number, 0),
        "div": (1 / number, 0) if is_first and number else (0, 0),
    }
    return lines[step.op] if lines[step.op][0] and math.isfinite(number) else None


def domains_of(steps: Sequence[Step]) -> dict[int, Domain]:
    """By the key of each tensor that has one."""
    numbers, found = numbers_of(steps), dict[int, Domain]()
    chosen = {t.key for s in steps if s.op == "where" for n, t in s.inputs.items() if n != "cond"}
    for step in reversed(steps):
        made = next(iter(step.outputs.values())).key
        if made in chosen and op_of(step).geometry.elementwise:
            # The reference has a branch of its own for the values at which this fails.
            chosen.update(tensor.key for tensor in step.inputs.values())
            if step.op != "where":
                continue
        for name, domain in _asked_by(step, found.get(made, ANYTHING), numbers):
            key = step.inputs[name].key
            found[key] = found.get(key, ANYTHING) & domain
    return found


def _asked_by(
    step: Step, of_output: Domain, numbers: Mapping[int, float]
) -> Iterator[tuple[str, Domain]]:
    values = [name for name in step.inputs if name not in ("index", "cond")]
    if step.op in _OF_FIRST_INPUT:
        yield "x", _OF_FIRST_INPUT[step.op]
    if step.op in ("div", "floor_divide", "remainder"):
        yield "y", _NONZERO
    if step.op == "pow" and numbers.get(step.inputs["y"].key, 0.5) % 1:
        yield "x", _POSITIVE
    if step.op == "<put>":
        yield "index", Domain(distinct=True)
    if step.op == "<index>":
        yield "x", of_output & Domain(0, step.attrs["size"] - 1, is_index=True)
    elif line := line_of(step, numbers):
        yield from ((name, of_output.before(*line)) for name in values)
    elif of_output.is_index or of_output.distinct:
        yield from ((name, of_output) for name in values if step.op in ("where", "add"))
    elif step.op in _KEEPING_ZERO or step.op in _KEEPING_SIGN:
        is_signed = step.op in _KEEPING_SIGN and of_output.low > -1 and of_output.high == math.inf
        yield from (
            (name, Domain(0 if is_signed else -math.inf, nonzero=of_output.nonzero))
            for name in values
        )
