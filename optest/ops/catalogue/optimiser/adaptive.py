"""Steps that are scaled by the size of earlier gradients."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.optimiser import errors
from optest.ops.catalogue.optimiser.recipes import GRADIENTS, MOMENTS, SQUARES, SUMMED_GRADIENTS
from optest.ops.catalogue.optimiser.signatures import (
    NESTEROV,
    check_squares,
    decay_attr,
    optimiser,
    penalty_attr,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.record import Growth

Arrays = tuple[Array, ...]


def _eps(default: float) -> Attr:
    return replace(attrs.eps_attr(default), examples=(default, 1e-6, 1e-3, 0.1))


def _moments(m: Array, v: Array, grad: Array, settings: dict[str, Any]) -> tuple[Array, Array]:
    check_squares("v", v)
    beta1, beta2 = settings["beta1"], settings["beta2"]
    return beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad * grad


def _corrections(settings: dict[str, Any]) -> tuple[float, float]:
    """What the first moment and the root of the second are divided by."""
    if not settings.get("bias_correction", True):
        return 1.0, 1.0
    step = settings["step"]
    return 1 - settings["beta1"] ** step, math.sqrt(1 - settings["beta2"] ** step)


def _direction(m: Array, grad: Array, settings: dict[str, Any]) -> Array:
    beta1: float = settings["beta1"]
    return beta1 * m + (1 - beta1) * grad if settings.get("nesterov") else m


def _adam(var: Array, m: Array, v: Array, grad: Array, **settings: Any) -> Arrays:
    (m, v), (first, second) = _moments(m, v, grad, settings), _corrections(settings)
    rate = settings["lr"] * second / first
    return var - rate * _direction(m, grad, settings) / (np.sqrt(v) + settings["eps"]), m, v


def _adam_error(
    precision: Precision, new: Arrays, var: Array, m: Array, v: Array, grad: Array, **settings: Any
) -> tuple[Array, Either, Array]:
    beta1, beta2, eps = settings["beta1"], settings["beta2"], settings["eps"]
    of_m = errors.of_average(precision, m, grad, beta1)
    of_v = errors.of_average(precision, v, grad * grad, beta2)
    top, of_top = _direction(new[1], grad, settings), errors.as_stored(precision, new[1], of_m)
    if settings.get("nesterov"):
        of_top = of_top + errors.of_average(precision, new[1], grad, beta1)
    bottom = np.sqrt(new[2]) + eps
    of_root = errors.of_root(precision, new[2], errors.as_stored(precision, new[2], of_v))
    below = bottom, of_root + 2 * precision.unit * bottom
    ratio = errors.of_quotient(precision, (top, of_top), below, eps)
    if settings.get("bias_correction", True):
        drift = (errors.of_correction(precision, beta, settings["step"]) for beta in (beta1, beta2))
        ratio = ratio + sum(drift) * np.abs(top / bottom)
    first, second = _corrections(settings)
    of_var = errors.of_step(precision, var, new[0], settings["lr"] * second / first * ratio)
    # A step back from an infinite gradient, as `lerp` may take, gives NaN.
    return of_var, Either(of_m, np.where(np.isinf(grad), np.nan, new[1])), of_v


def _as_adam(var: Array, settings: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
    """adamw is adam on decayed weights, with eps added after the root is corrected."""
    decayed = var * (1 - settings["lr"] * settings["weight_decay"])
    return decayed, {**settings, "eps": settings["eps"] * _corrections(settings)[1]}


def _adamw(var: Array, m: Array, v: Array, grad: Array, **settings: Any) -> Arrays:
    decayed, settings = _as_adam(var, settings)
    return _adam(decayed, m, v, grad, **settings)


def _adamw_error(
    precision: Precision, new: Arrays, var: Array, m: Array, v: Array, grad: Array, **settings: Any
) -> tuple[Array, Either, Array]:
    decayed, settings = _as_adam(var, settings)
    of_var, of_m, of_v = _adam_error(precision, new, decayed, m, v, grad, **settings)
    of_decay = 2 * precision.common * np.abs(var) + errors.of_sum(precision, var - decayed)
    return of_var + of_decay * bool(settings["weight_decay"]), of_m, of_v


_ADAM_DATA = {"m": MOMENTS, "v": SQUARES, "grad": GRADIENTS}
_ADAM_ATTRS = (decay_attr("beta1", 0.9, 0.5), decay_attr("beta2", 0.999, 0.95), _eps(1e-8))
_STEP = Attr("step", attrs.positive_count, 1, examples=(1, 2, 10, 1000), typical=10)
adam = optimiser(
    "adam",
    _adam,
    _adam_error,
    _ADAM_DATA,
    (*_ADAM_ATTRS, _STEP),
    aliases=("apply_adam",),
    growth=Growth(attrs=(NESTEROV,)),
)
adamw = optimiser(
    "adamw",
    _adamw,
    _adamw_error,
    _ADAM_DATA,
    (*_ADAM_ATTRS, penalty_attr("weight_decay", 0.01), _STEP),
    growth=Growth(attrs=(Attr("bias_correction", attrs.flag, True),)),
)


def _adagrad(var: Array, accum: Array, grad: Array, *, lr: float, eps: float) -> Arrays:
    check_squares("accum", accum)
    accum = accum + grad * grad
    return var - lr * grad / (np.sqrt(accum) + eps), accum


def _adagrad_error(
    precision: Precision,
    new: Arrays,
    var: Array,
    accum: Array,
    grad: Array,
    *,
    lr: float,
    eps: float,
) -> Arrays:
    of_accum, bottom = errors.of_sum(precision, new[1]), np.sqrt(new[1]) + eps
    of_root = errors.of_root(precision, new[1], errors.as_stored(precision, new[1], of_accum))
    above, below = (lr * grad, precision.tiny), (bottom, of_root + 2 * precision.unit * bottom)
    of_update = errors.of_quotient(precision, above, below, eps)
    return errors.of_step(precision, var, new[0], of_update), of_accum


adagrad = optimiser(
    "adagrad",
    _adagrad,
    _adagrad_error,
    {"accum": SQUARES, "grad": {**SUMMED_GRADIENTS, "nonfinite": GRADIENTS["nonfinite"]}},
    (_eps(0.0),),
    aliases=("apply_adagrad", "apply_adagrad_v2"),
)


def _rmsprop(var: Array, mean_square: Array, moment: Array, grad: Array, **settings: Any) -> Arrays:
    check_squares("mean_square", mean_square)
    decay = settings["decay"]
    mean_square = decay * mean_square + (1 - decay) * grad * grad
    update = settings["lr"] * grad / np.sqrt(mean_square + settings["eps"])
    moment = settings["momentum"] * moment + update
    return var - moment, mean_square, moment


def _rmsprop_error(
    precision: Precision,
    new: Arrays,
    var: Array,
    mean_square: Array,
    moment: Array,
    grad: Array,
    **settings: Any,
) -> Arrays:
    of_square = errors.of_average(precision, mean_square, grad * grad, settings["decay"])
    guarded, top = new[1] + settings["eps"], settings["lr"] * grad
    of_guarded = errors.as_stored(precision, new[1], of_square) + 2 * precision.unit * guarded
    below = np.sqrt(guarded), errors.of_root(precision, guarded, of_guarded)
    of_update = errors.of_quotient(
        precision, (top, precision.tiny), below, math.sqrt(settings["eps"])
    )
    of_moment = of_update + errors.of_sum(precision, settings["momentum"] * moment, top / below[0])
    of_var = errors.of_step(precision, var, new[0], errors.as_stored(precision, new[2], of_moment))
    return of_var, of_square, of_moment


rmsprop = optimiser(
    "rmsprop",
    _rmsprop,
    _rmsprop_error,
    {
        "mean_square": SQUARES,
        # A sum of earlier steps, and so of a step's size.
        "moment": {"random": lambda draw, site: draw.normal() * site.attrs["lr"]},
        "grad": GRADIENTS,
    },
    (
        decay_attr("decay", 0.9, 0.99, 0.5),
        decay_attr("momentum", 0.0, 0.9, 0.5, typical=0.5),
        _eps(1e-10),
    ),
    aliases=("apply_rms_prop",),
)


def _ftrl(var: Array, accum: Array, linear: Array, grad: Array, **settings: Any) -> Arrays:
    check_squares("accum", accum)
    lr, l1, power = settings["lr"], settings["l1"], -settings["lr_power"]
    grown = accum + grad * grad
    linear = linear + grad - (grown**power - accum**power) / lr * var
    quadratic = grown**power / lr + 2 * settings["l2"]
    return (
        np.where(np.abs(linear) <= l1, 0, (np.sign(linear) * l1 - linear) / quadratic),
        grown,
        linear,
    )


def _ftrl_error(
    precision: Precision,
    new: Arrays,
    var: Array,
    accum: Array,
    linear: Array,
    grad: Array,
    **settings: Any,
) -> Arrays:
    lr, l1, power = settings["lr"], settings["l1"], -settings["lr_power"]
    of_accum, rate = errors.of_sum(precision, new[1]), new[1] ** power / lr
    # exp(power·log x) magnifies the error of the logarithm.
    share = 3 * precision.unit + (8 + 4 * power * np.abs(np.log(new[1]))) * precision.work
    of_rate = (share + power * errors.as_stored(precision, new[1], of_accum) / new[1]) * rate
    # The two powers cancel.
    of_linear = 2 * of_rate * np.abs(var) + errors.of_sum(precision, linear, grad, new[2])
    of_top = errors.as_stored(precision, new[2], of_linear) + precision.common * l1
    quadratic = rate + 2 * settings["l2"]
    below = quadratic, of_rate + 2 * precision.unit * quadratic
    of_var = errors.of_quotient(precision, (new[0] * quadratic, of_top), below)
    return np.where(np.abs(new[2]) + of_top < l1, 0, of_var), of_accum, of_linear


def _not_positive(value: Any) -> float:
    if attrs.real(value) > 0:
        raise ValueError("must not be above 0")
    return float(value)


ftrl = optimiser(
    "ftrl",
    _ftrl,
    _ftrl_error,
    {"accum": SQUARES, "linear": MOMENTS, "grad": SUMMED_GRADIENTS},
    (
        penalty_attr("l1"),
        penalty_attr("l2"),
        Attr("lr_power", _not_positive, -0.5, examples=(-0.5, -1, -0.25, 0)),
    ),
    aliases=("apply_ftrl",),
)
