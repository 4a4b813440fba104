"""Optimisers, through the functions behind `torch.optim`."""

import math
from typing import Any

import torch
from torch.optim.adagrad import adagrad
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from optest.backends.contract import Skip
from optest.backends.frameworks.base import InSteps, Kernels


def _sgd(var: Any, grad: Any, accum: Any, first_step: bool, **settings: Any) -> Any:
    buffers = [None if first_step else accum]
    sgd([var], [grad], buffers, foreach=False, maximize=False, **settings)
    return var, accum if buffers[0] is None else buffers[0]


def _momentum(var: Any, accum: Any, grad: Any, **settings: Any) -> Any:
    if not settings["momentum"]:
        raise Skip("torch keeps no sum of gradients at a momentum of 0")
    return _sgd(var, grad, accum, False, weight_decay=0, dampening=0, **settings)


def _adamw(var: Any, m: Any, v: Any, grad: Any, step: int, **settings: Any) -> Any:
    done = [torch.tensor(step - 1.0)]
    adamw([var], [grad], [m], [v], [], done, False, amsgrad=False, maximize=False, **settings)
    return var, m, v


def _adam(*tensors: Any, eps: float, **settings: Any) -> Any:
    """PyTorch adds eps after it has corrected the root."""
    eps /= math.sqrt(1 - settings["beta2"] ** settings["step"])
    return _adamw(*tensors, eps=eps, weight_decay=0, **settings)


def _adagrad(var: Any, accum: Any, grad: Any, **settings: Any) -> Any:
    fixed = {"foreach": False, "weight_decay": 0, "lr_decay": 0, "maximize": False}
    adagrad([var], [grad], [accum], [torch.tensor(0.0)], **fixed, **settings)
    return var, accum


KERNELS: Kernels = {
    "sgd": InSteps(_sgd),
    "momentum": InSteps(_momentum),
    "adam": InSteps(_adam),
    "adamw": InSteps(_adamw),
    "adagrad": InSteps(_adagrad),
}
