"""Forms that can be differentiated, where the catalogue has no gradient that fits a trace."""

from dataclasses import replace
from functools import partial
from typing import Any

from optest.model.programs import Step
from optest.ops.catalogue.normalisation import records as normalisations
from optest.ops.catalogue.reduction import records as reductions
from optest.ops.catalogue.reduction import scans, selections, spreads
from optest.ops.core.record import Op
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import moves
from optest.ops.reference.tracing.formulas import Formula, count_over
from optest.ops.reference.tracing.primitives import PEAK_SHARES, registered
from optest.ops.reference.tracing.tape import Tape, tape_of
from optest.ops.registry import op_of


def _spread(dy: Value, step: Step) -> Value:
    """With the reduced axes back, at size 1."""
    shapes = {"x": step.inputs["x"].shape}
    kept = reductions.sum_.geometry.infer(shapes, {**step.attrs, "keepdims": True})
    return moves.reshape(dy, kept[0])


def _peak_back(pick: str, step: Step, dy: Value, name: str, x: Value) -> Any:
    return _spread(dy, step) * tape_of(x).one(PEAK_SHARES, x, axis=step.attrs["axis"], pick=pick)


def _norm_back(step: Step, dy: Value, name: str, x: Value) -> Any:
    norm, tape = _spread(Value(x.graph, step.outputs["y"]), step), tape_of(x)
    return _spread(dy, step) * tape.call("where", norm == 0, 0, x / norm)


def _variance_back(step: Step, dy: Value, name: str, x: Value) -> Any:
    axis = step.attrs["axis"]
    count = count_over(x, axis) - step.attrs["correction"]
    centred = x - tape_of(x).call("mean", x, axis=axis, keepdims=True)
    return _spread(dy, step) * centred * (2 / count if count > 0 else float("nan"))


def _cumsum_back(step: Step, dy: Value, name: str, x: Value) -> Value:
    axis = step.attrs["axis"]
    return moves.flip(tape_of(x).call("cumsum", moves.flip(dy, axis), axis=axis), axis)


def _softmax_back(step: Step, dy: Value, name: str, x: Value) -> Any:
    """Flash attention takes the row's sum from its output, so the errors of dy do not cancel."""
    tape, y, axis = tape_of(x), Value(x.graph, step.outputs["y"]), step.attrs["axis"]
    maker = tape.makers.get(dy.tensor.key)
    while maker and maker.inputs and (maker.is_glue or op_of(maker).geometry.elementwise):
        maker = tape.makers.get(next(iter(maker.inputs.values())).key)
    if maker and maker.op.startswith("matmul"):
        return y * (dy - tape.call("sum", y * dy, axis=axis, keepdims=True))
    return tape.call("softmax_grad", y=y, dy=dy, axis=axis)


def _with_pullback(op: Op, pullback: Formula) -> Formula:
    own = registered(replace(op, name=f"<{op.name}>", pullback=pullback))
    return lambda tape, x, **attrs: tape.one(own, x, **attrs)


def _batch_norm(
    tape: Tape, x: Value, weight: Value, bias: Value, mean: Value, var: Value, *, eps: float
) -> Any:
    weight, bias, mean, var = (per_channel(each, x) for each in (weight, bias, mean, var))
    return (x - mean) * tape.call("rsqrt", var + eps) * weight + bias


def per_channel(values: Value, x: Value) -> Value:
    return moves.reshape(values, (values.size, *[1] * (x.ndim - 2)))


def reduced_loss(tape: Tape, losses: Value, reduction: str) -> Any:
    return losses if reduction == "none" else tape.call(reduction, losses)


STAND_INS: dict[str, Formula] = {
    "max": _with_pullback(selections.max_, partial(_peak_back, "max")),
    "min": _with_pullback(selections.min_, partial(_peak_back, "min")),
    "l2_norm": _with_pullback(spreads.l2_norm, _norm_back),
    "var": _with_pullback(spreads.var, _variance_back),
    "cumsum": _with_pullback(scans.cumsum, _cumsum_back),
    "softmax": _with_pullback(normalisations.softmax, _softmax_back),
    "batch_norm": _batch_norm,
    "transpose": lambda tape, x, axes: moves.permute(x, axes),
    "mse_loss": lambda tape, x, target, reduction: reduced_loss(tape, (x - target) ** 2, reduction),
}
