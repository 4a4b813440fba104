import math

from optest.backends.array_kernels import Namespace, Tensor, unary


def relu(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x < 0, xp.zeros_like(x), x)


def relu6(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x > 6, xp.full_like(x, 6), relu(xp, x))


def leaky_relu(xp: Namespace, x: Tensor, *, alpha: float) -> Tensor:
    return xp.where(x < 0, x * alpha, x)


def elu(xp: Namespace, x: Tensor, *, alpha: float) -> Tensor:
    return xp.where(x < 0, xp.expm1(x) * alpha, x)


def hsigmoid(xp: Namespace, x: Tensor) -> Tensor:
    return xp.clip(x / 6 + 0.5, 0, 1)


def hswish(xp: Namespace, x: Tensor) -> Tensor:
    return x * (xp.clip(x + 3, 0, 6) / 6)


def sigmoid(xp: Namespace, x: Tensor) -> Tensor:
    return 1 / (1 + xp.exp(-x))


def logsigmoid(xp: Namespace, x: Tensor) -> Tensor:
    return -softplus(xp, -x)


def tanh(xp: Namespace, x: Tensor) -> Tensor:
    shrunk = xp.expm1(-2 * xp.abs(x))
    return xp.copysign(shrunk / (shrunk + 2), x)


def softplus(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x > 40, x, xp.log1p(xp.exp(x)))


def silu(xp: Namespace, x: Tensor) -> Tensor:
    return x / (1 + xp.exp(-x))


def mish(xp: Namespace, x: Tensor) -> Tensor:
    return x * xp.tanh(softplus(xp, x))


def gelu(xp: Namespace, x: Tensor, *, approximate: str) -> Tensor:
    if approximate == "tanh":
        return x / 2 * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return x / 2 * (1 + unary.erf(xp, x * math.sqrt(0.5)))


def softsign(xp: Namespace, x: Tensor) -> Tensor:
    return x * (1 / (xp.abs(x) + 1))


def swiglu(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return silu(xp, x) * y


def _slopes(x: Tensor, w: Tensor) -> Tensor:
    return w.reshape([w.size if axis == 1 else 1 for axis in range(x.ndim)])


def prelu(xp: Namespace, x: Tensor, w: Tensor) -> Tensor:
    return xp.where(x < 0, _slopes(x, w) * x, x)


def selu(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x < 0, 1.7580993408473766 * xp.expm1(x), 1.0507009873554805 * x)


def celu(xp: Namespace, x: Tensor, *, alpha: float) -> Tensor:
    return relu(xp, x) + alpha * xp.expm1(xp.minimum(x, 0) * (1 / alpha))


def hardtanh(xp: Namespace, x: Tensor, *, min_val: float, max_val: float) -> Tensor:
    capped = xp.where(x > max_val, xp.full_like(x, max_val), x)
    return xp.where(x < min_val, xp.full_like(x, min_val), capped)


def softshrink(xp: Namespace, x: Tensor, *, lambd: float) -> Tensor:
    return xp.copysign(relu(xp, xp.abs(x) - lambd), x)


def threshold(xp: Namespace, x: Tensor, *, threshold: float, value: float) -> Tensor:
    return xp.where((x > threshold) | (x != x), x, xp.full_like(x, value))


def _halves(xp: Namespace, x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    first = xp.arange(x.shape[axis] // 2)
    return xp.take(x, first, axis), xp.take(x, first + first.size, axis)


def glu(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    values, logits = _halves(xp, x, axis)
    return values * sigmoid(xp, logits)
