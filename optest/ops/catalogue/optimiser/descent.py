"""Steps along the gradient, or along a running sum of gradients."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.catalogue.optimiser import errors
from optest.ops.catalogue.optimiser.recipes import GRADIENTS, MOMENTS
from optest.ops.catalogue.optimiser.signatures import NESTEROV, decay_attr, optimiser, penalty_attr
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision

Pair = tuple[Array, Array]


def _momentum(
    var: Array, accum: Array, grad: Array, *, lr: float, momentum: float, nesterov: bool
) -> Pair:
    accum = momentum * accum + grad
    return var - lr * (grad + momentum * accum if nesterov else accum), accum


def _direction_error(
    precision: Precision, accum: Array, error: Array, slope: Array, settings: dict[str, Any]
) -> Array:
    """`error` is that of the new `accum`, and `slope` the size of the gradient's terms."""
    stored = errors.as_stored(precision, accum, error)
    if not settings["nesterov"]:
        return stored
    share: float = settings["momentum"]
    return np.asarray(share * stored + 2 * errors.of_sum(precision, slope, share * accum))


def _momentum_error(
    precision: Precision, new: Pair, var: Array, accum: Array, grad: Array, **settings: Any
) -> Pair:
    of_accum = errors.of_sum(precision, settings["momentum"] * accum, grad)
    direction = _direction_error(precision, new[1], of_accum, grad, settings)
    return errors.of_step(precision, var, new[0], settings["lr"] * direction), of_accum


momentum = optimiser(
    "momentum",
    _momentum,
    _momentum_error,
    {"accum": MOMENTS, "grad": GRADIENTS},
    (decay_attr("momentum", 0.9, 0.5, 0.99), NESTEROV),
    aliases=("apply_momentum",),
)


def _sgd(
    var: Array,
    grad: Array,
    accum: Array,
    *,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
    first_step: bool,
) -> Pair:
    slope = grad + weight_decay * var if weight_decay else grad
    if not momentum:
        return var - lr * slope, accum
    accum = slope if first_step else momentum * accum + (1 - dampening) * slope
    return var - lr * (slope + momentum * accum if nesterov else accum), accum


def _sgd_error(
    precision: Precision, new: Pair, var: Array, grad: Array, accum: Array, **settings: Any
) -> tuple[Array, Any]:
    slope = abs(grad) + settings["weight_decay"] * abs(var)
    direction, of_accum = errors.of_sum(precision, slope), None
    if settings["momentum"]:
        kept = 0 if settings["first_step"] else settings["momentum"]
        of_accum = direction + errors.of_sum(precision, kept * accum, slope)
        direction = _direction_error(precision, new[1], of_accum, slope, settings)
    # The decay may be a factor on the weights.
    decayed = 2 * precision.unit * abs(var) * bool(settings["weight_decay"])
    of_var = errors.of_step(precision, var, new[0], settings["lr"] * direction + decayed)
    return of_var, 0.0 if of_accum is None else of_accum


def _libraries_take_it(step: Step, data: str) -> bool:
    settings = step.attrs
    return not settings["nesterov"] or (settings["momentum"] > 0 and not settings["dampening"])


sgd = optimiser(
    "sgd",
    _sgd,
    _sgd_error,
    {"grad": GRADIENTS, "accum": MOMENTS},
    (
        decay_attr("momentum", 0.0, 0.9, 0.5, typical=0.9),
        decay_attr("dampening", 0.0, 0.25),
        penalty_attr("weight_decay"),
        NESTEROV,
        Attr("first_step", attrs.flag, False),
    ),
    is_worth_drawing=_libraries_take_it,
)
