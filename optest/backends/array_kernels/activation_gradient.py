import math

from optest.backends.array_kernels import Namespace, Tensor, activation, unary


def relu_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.where(x > 0, dy, xp.zeros_like(dy))


def relu6_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.where((x > 0) & (x < 6), dy, xp.zeros_like(dy))


def leaky_relu_grad(xp: Namespace, x: Tensor, dy: Tensor, *, alpha: float) -> Tensor:
    return xp.where(x > 0, dy, dy * alpha)


def elu_grad(xp: Namespace, x: Tensor, dy: Tensor, *, alpha: float) -> Tensor:
    return xp.where(x > 0, dy, xp.exp(x) * alpha * dy)


def hsigmoid_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.where(xp.abs(x) < 3, dy * (1 / 6), xp.zeros_like(dy))


def hswish_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    outside = xp.where(x > 0, dy, xp.zeros_like(dy))
    return xp.where(xp.abs(x) < 3, dy * ((2 * x + 3) / 6), outside)


def tanh_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return (1 + y) * ((1 - y) * dy)


def sigmoid_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return (1 - y) * (y * dy)


def softplus_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return dy * activation.sigmoid(xp, x)


def silu_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    gate = activation.sigmoid(xp, x)
    return dy * (gate * (1 + x * (1 - gate)))


def mish_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    gate = xp.tanh(activation.softplus(xp, x))
    return dy * (gate + activation.silu(xp, x) * (1 - gate * gate))


def gelu_grad(xp: Namespace, x: Tensor, dy: Tensor, *, approximate: str) -> Tensor:
    x = xp.clip(x, -50, 50)  # the slope is flat out there, and x³ can overflow
    scale, squared = math.sqrt(2 / math.pi), x * x
    if approximate == "tanh":
        step = xp.tanh(scale * x * (1 + 0.044715 * squared))
        rise = (1 - step * step) * scale * (1 + 0.134145 * squared)
    else:
        step, rise = unary.erf(xp, x * math.sqrt(0.5)), scale * xp.exp(-squared / 2)
    return dy * ((1 + step + x * rise) / 2)


def prelu_grad(xp: Namespace, dy: Tensor, x: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    leaks = x < 0
    products = xp.where(leaks, x * dy, xp.zeros_like(x))
    if w.size != 1:  # channels first, so that each sum runs over contiguous memory
        products = xp.moveaxis(products, 1, 0).reshape(w.size, x.size // max(w.size, 1))
    dw = products.sum() if w.size == 1 else products.sum(axis=1)
    return xp.where(leaks, activation._slopes(x, w) * dy, dy), dw.reshape(w.shape)


def softsign_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return dy / xp.square(xp.abs(x) + 1)


def swiglu_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    return silu_grad(xp, x, dout * y), dout * activation.silu(xp, x)


def glu_grad(xp: Namespace, x: Tensor, dy: Tensor, *, axis: int) -> Tensor:
    values, logits = activation._halves(xp, x, axis)
    gate = activation.sigmoid(xp, logits)
    return xp.concatenate([gate * dy, sigmoid_grad(xp, gate, dy) * values], axis)
