import math

from optest.backends.array_kernels import Namespace, Tensor


def abs_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.where(x > 0, dy, xp.where(x < 0, -dy, xp.zeros_like(dy)))


def sqrt_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return dy * (0.5 / y)


def rsqrt_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return y**3 * (dy / -2)


def exp_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return y * dy


def reciprocal_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return -xp.square(y) * dy


def log_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return dy / x


def asin_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return dy / xp.sqrt(1 - x * x)


def acos_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return asin_grad(xp, x, -dy)


def atan_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return dy * xp.square(1 / xp.hypot(x, 1))


def erf_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.exp(-xp.square(x)) * dy / math.sqrt(math.pi / 4)
