import math

from optest.backends.array_kernels import Namespace, Tensor, activation

Tensors = tuple[Tensor, ...]


def momentum(
    xp: Namespace,
    var: Tensor,
    accum: Tensor,
    grad: Tensor,
    *,
    lr: float,
    momentum: float,
    nesterov: bool,
) -> Tensors:
    accum = grad + accum * momentum
    return (var - grad * lr - accum * (momentum * lr) if nesterov else var - accum * lr), accum


def sgd(
    xp: Namespace,
    var: Tensor,
    grad: Tensor,
    accum: Tensor,
    *,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
    first_step: bool,
) -> Tensors:
    direction = var * weight_decay + grad
    if momentum > 0:
        accum = direction if first_step else direction * (1 - dampening) + accum * momentum
        direction = accum * momentum + direction if nesterov else accum
    return var - direction * lr, accum


def _towards(old: Tensor, new: Tensor, decay: float) -> Tensor:
    return old + (new - old) * (1 - decay)


def adam(
    xp: Namespace,
    var: Tensor,
    m: Tensor,
    v: Tensor,
    grad: Tensor,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    step: int,
    nesterov: bool = False,
) -> Tensors:
    m, v = _towards(m, grad, beta1), _towards(v, xp.square(grad), beta2)
    ahead = _towards(m, grad, beta1) if nesterov else m
    spread = (xp.sqrt(v) + eps) / math.sqrt(1 - beta2**step)
    return var - lr * (ahead / (1 - beta1**step) / spread), m, v


def adamw(
    xp: Namespace,
    var: Tensor,
    m: Tensor,
    v: Tensor,
    grad: Tensor,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
    bias_correction: bool = True,
) -> Tensors:
    m, v = _towards(m, grad, beta1), _towards(v, xp.square(grad), beta2)
    mean, square = (m / (1 - beta1**step), v / (1 - beta2**step)) if bias_correction else (m, v)
    return var - lr * (mean / (xp.sqrt(square) + eps) + weight_decay * var), m, v


def adagrad(
    xp: Namespace, var: Tensor, accum: Tensor, grad: Tensor, *, lr: float, eps: float
) -> Tensors:
    accum = xp.square(grad) + accum
    return var - grad * (lr / (eps + xp.sqrt(accum))), accum


def rmsprop(
    xp: Namespace,
    var: Tensor,
    mean_square: Tensor,
    moment: Tensor,
    grad: Tensor,
    *,
    lr: float,
    decay: float,
    momentum: float,
    eps: float,
) -> Tensors:
    mean_square = _towards(mean_square, xp.square(grad), decay)
    moment = (mean_square + eps) ** -0.5 * grad * lr + moment * momentum
    return var - moment, mean_square, moment


def ftrl(
    xp: Namespace,
    var: Tensor,
    accum: Tensor,
    linear: Tensor,
    grad: Tensor,
    *,
    lr: float,
    l1: float,
    l2: float,
    lr_power: float,
) -> Tensors:
    grown = xp.square(grad) + accum
    before, after = (each**-lr_power / lr for each in (accum, grown))
    linear = linear + (grad + var * (before - after))
    shrunk = activation.softshrink(xp, linear, lambd=l1)
    return xp.where(shrunk == 0, xp.zeros_like(var), -shrunk / (after + 2 * l2)), grown, linear
