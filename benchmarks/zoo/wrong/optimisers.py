"""Update rules with a term out of place, a state left behind, or too narrow a type."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, Function, Proof, given
from benchmarks.zoo.parts import SOUND, bfloat16, flat_index, sound, through, with_attrs
from optest.data.dtypes import Array

formula, precision, state = Fault("formula"), Fault("precision"), Fault("state")
tail, overflow, nonfinite = Fault("tail and tile"), Fault("range"), Fault("NaN and infinity")

SIGNED, SQUARES = [0.01, -0.5, 0.25, 1, -0.02], [0.5, 0.01, 1, 0.25, 0.125]
INPUTS = {
    "sgd": (SIGNED, SQUARES, SIGNED),
    "momentum": (SIGNED, SIGNED, SQUARES),
    "adagrad": (SIGNED, SQUARES, SIGNED),
    "rmsprop": (SIGNED, SQUARES, SIGNED, SIGNED),
    "ftrl": (SIGNED, SQUARES, SIGNED, SIGNED),
    **dict.fromkeys(("adam", "adamw"), (SIGNED, SIGNED, SQUARES, SIGNED)),
}


def proof(op: str, **attrs: Any) -> Proof:
    return given(*INPUTS[op], **{"lr": 0.5, **attrs})


def ignoring(op: str, label: str, fixed: dict[str, Any], **attrs: Any) -> None:
    formula(op, label, with_attrs(op, **fixed), proof(op, **attrs))


def changing(op: str, name: str, change: Function) -> Function:
    """`change(attrs)` gives what it takes for this attr."""
    return lambda *inputs, **attrs: SOUND[op](*inputs, **attrs | {name: change(attrs)})


def keeping(op: str, where: Function, outputs: slice = slice(None)) -> Function:
    """Leaves some outputs as they came in, at the places that `where(grad)` marks."""

    def kernel(*inputs: Array, **attrs: Any) -> tuple[Array, ...]:
        new = list(SOUND[op](*inputs, **attrs))
        pairs = zip(inputs[:-1][outputs], new[outputs], strict=True)
        new[outputs] = [np.where(where(inputs[-1]), old, each) for old, each in pairs]
        return tuple(new)

    return kernel


ignoring("sgd", "dampening_ignored", {"dampening": 0}, momentum=0.9, dampening=0.25)
ignoring("sgd", "first_step_ignored", {"first_step": False}, momentum=0.9, first_step=True)
ignoring("sgd", "weight_decay_ignored", {"weight_decay": 0}, weight_decay=0.5, dtype=BF16)
ignoring("momentum", "nesterov_ignored", {"nesterov": False}, nesterov=True)
ignoring("adam", "no_bias_correction", {"step": 10**9}, dtype=BF16)
ignoring("adam", "always_the_first_step", {"step": 1}, step=10)
ignoring("adam", "no_eps", {"eps": 0}, eps=0.1)
ignoring("adamw", "beta2_fixed", {"beta2": 0.999}, beta2=0.95, dtype=F16)
ignoring("adagrad", "no_eps", {"eps": 0}, eps=0.1)
ignoring("rmsprop", "momentum_ignored", {"momentum": 0}, momentum=0.5)
ignoring("ftrl", "always_a_square_root", {"lr_power": -0.5}, lr_power=-1)
formula(
    "ftrl", "l2_not_doubled", changing("ftrl", "l2", lambda a: a["l2"] / 2), proof("ftrl", l2=1)
)
formula("adamw", "a_step_ahead", changing("adamw", "step", lambda a: a["step"] + 1), proof("adamw"))
formula(
    "adamw",
    "decay_without_lr",
    changing("adamw", "weight_decay", lambda a: a["weight_decay"] / a["lr"]),
    proof("adamw", weight_decay=0.5, dtype=BF16),
)
formula(
    "adam",
    "eps_after_the_correction",
    changing("adam", "eps", lambda a: a["eps"] * (1 - a["beta2"] ** a["step"]) ** 0.5),
    proof("adam", eps=0.1),
)
formula(
    "momentum",
    "three_percent_too_far",
    changing("momentum", "lr", lambda a: a["lr"] * 1.03),
    proof("momentum", dtype=BF16),
)
precision(
    "adamw",
    "beta2_in_bfloat16",
    changing("adamw", "beta2", lambda a: min(float(through(a["beta2"], bfloat16)), 1 - 2**-8)),
    proof("adamw", dtype=BF16),
)
precision(
    "adagrad",
    "lr_in_float32",
    changing("adagrad", "lr", lambda a: float(np.float32(a["lr"]))),
    proof("adagrad", lr=0.1, dtype=F64),
)
state("adam", "v_not_stored", keeping("adam", np.ones_like, slice(2, 3)), proof("adam", beta2=0.5))
state(
    "rmsprop", "moment_not_stored", keeping("rmsprop", np.ones_like, slice(2, 3)), proof("rmsprop")
)
formula(
    "momentum", "skips_zero_gradients", keeping("momentum", lambda g: g == 0), given([1], [1], [0])
)
nonfinite("adam", "skips_nan", keeping("adam", np.isnan), given([1], [1], [1], [np.nan]))
tail(
    "adamw",
    "no_tail_of_4",
    keeping("adamw", lambda g: flat_index(g) >= g.size // 4 * 4),
    proof("adamw"),
)


@formula.of("adamw", proof("adamw", weight_decay=0.5, beta2=0.5))
def decay_added_to_the_gradient(var: Array, m: Array, v: Array, grad: Array, **attrs: Any) -> Any:
    return sound.adamw(var, m, v, grad + attrs["weight_decay"] * var, **attrs | {"weight_decay": 0})


@formula.of("adamw", proof("adamw", weight_decay=0.5, beta2=0.5))
def decay_after_the_step(*inputs: Array, **attrs: Any) -> Any:
    var, m, v = sound.adamw(*inputs, **attrs | {"weight_decay": 0})
    return var * (1 - attrs["lr"] * attrs["weight_decay"]), m, v


@formula.of("rmsprop", proof("rmsprop", eps=0.1))
def eps_outside_the_root(
    var: Array, square: Array, moment: Array, grad: Array, **attrs: Any
) -> Any:
    square = sound.rmsprop(var, square, moment, grad, **attrs)[1]
    moment = attrs["momentum"] * moment + attrs["lr"] * grad / (np.sqrt(square) + attrs["eps"])
    return var - moment, square, moment


@state.of("adagrad", proof("adagrad"))
def divides_by_the_old_sum(var: Array, accum: Array, grad: Array, lr: float, eps: float) -> Any:
    return var - lr * grad / (np.sqrt(accum) + eps), accum + grad * grad


@overflow.of("adam", given([1], [1], [1], [300], dtype=F16))
def square_in_float16(var: Array, m: Array, v: Array, grad: Array, **attrs: Any) -> Any:
    new = sound.adam(var, m, v, grad, **attrs)
    return *new[:2], np.where(np.isinf(through(grad * grad, np.float16)), np.inf, new[2])
