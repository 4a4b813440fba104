"""Optimisers, whose kernels change their inputs in place."""

from typing import Any

import mindspore
from mindspore import Tensor, ops

from optest.backends.frameworks.base import Kernels


def _scalars(like: Any, *values: float) -> tuple[Any, ...]:
    scalars: tuple[Any, ...] = ()
    for value in values:
        scalars += (Tensor(value, like.dtype),)
    return scalars


def _sgd(
    var: Any,
    grad: Any,
    accum: Any,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
    first_step: bool,
) -> Any:
    rate, share = _scalars(var, lr, momentum)
    stat = ops.ones_like(var) if first_step else ops.zeros_like(var)
    ops.SGD(dampening, weight_decay, nesterov)(var, grad, rate, accum, share, stat)
    return var, accum


def _momentum(var: Any, accum: Any, grad: Any, lr: float, momentum: float, nesterov: bool) -> Any:
    rate, share = _scalars(var, lr, momentum)
    ops.ApplyMomentum(use_nesterov=nesterov)(var, accum, rate, grad, share)
    return var, accum


def _adam(
    var: Any,
    m: Any,
    v: Any,
    grad: Any,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    step: int,
    nesterov: bool = False,
) -> Any:
    settings = _scalars(var, beta1**step, beta2**step, lr, beta1, beta2, eps)
    ops.Adam(use_nesterov=nesterov)(var, m, v, *settings, grad)
    return var, m, v


def _adamw(
    var: Any,
    m: Any,
    v: Any,
    grad: Any,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
    bias_correction: bool = True,
) -> Any:
    if bias_correction:
        raise NotImplementedError("mindspore's AdamWeightDecay has no bias correction")
    ops.AdamWeightDecay()(var, m, v, lr, beta1, beta2, eps, weight_decay, grad)
    return var, m, v


def _adagrad(var: Any, accum: Any, grad: Any, lr: float, eps: float) -> Any:
    update = ops.ApplyAdagradV2(eps) if eps else ops.ApplyAdagrad()
    update(var, accum, _scalars(var, lr)[0], grad)
    return var, accum


def _rmsprop(
    var: Any,
    square: Any,
    moment: Any,
    grad: Any,
    lr: float,
    decay: float,
    momentum: float,
    eps: float,
) -> Any:
    if var.dtype != mindspore.float32:
        raise NotImplementedError("mindspore's ApplyRMSProp takes only float32")
    ops.ApplyRMSProp()(var, square, moment, _scalars(var, lr)[0], grad, decay, momentum, eps)
    return var, square, moment


def _ftrl(
    var: Any, accum: Any, linear: Any, grad: Any, lr: float, l1: float, l2: float, lr_power: float
) -> Any:
    ops.ApplyFtrl()(var, accum, linear, grad, *_scalars(var, lr, l1, l2, lr_power))
    return var, accum, linear


KERNELS: Kernels = {
    "sgd": _sgd,
    "momentum": _momentum,
    "adam": _adam,
    "adamw": _adamw,
    "adagrad": _adagrad,
    "rmsprop": _rmsprop,
    "ftrl": _ftrl,
}
TAKES = {"adam": ("nesterov",), "adamw": ("bias_correction",)}
