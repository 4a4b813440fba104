import math

from optest.backends.array_kernels import Namespace, Tensor, unary

_SHIFT = 12
"""Past this, four terms of Stirling's series serve float32 and six serve float64."""


def asinh(xp: Namespace, x: Tensor) -> Tensor:
    size = xp.abs(x)
    small = xp.log1p(size + size * (size / (1 + xp.hypot(size, 1))))
    return xp.copysign(xp.where(size < 1e9, small, xp.log(size) + math.log(2)), x)


def acosh(xp: Namespace, x: Tensor) -> Tensor:
    return 2 * asinh(xp, xp.sqrt((x - 1) / 2))


def atanh(xp: Namespace, x: Tensor) -> Tensor:
    return (xp.log1p(x) - xp.log1p(-x)) / 2


def exp2(xp: Namespace, x: Tensor) -> Tensor:
    return xp.power(xp.full_like(x, 2), x)


def log10(xp: Namespace, x: Tensor) -> Tensor:
    return xp.log2(x) * math.log10(2)


def erfc(xp: Namespace, x: Tensor) -> Tensor:
    """The midpoint rule of `erf`. Its poles add nothing from 2π on."""
    size = xp.clip(xp.abs(x), 0, 30)
    poles = xp.where(size < 2 * math.pi, 2 / (1 + xp.exp(4 * math.pi * size)), xp.zeros_like(x))
    tail = unary._erfc_integral(xp, size) + poles
    return xp.where(x < 0, 2 - tail, tail)


def erfinv(xp: Namespace, x: Tensor) -> Tensor:
    """Newton's method on the logarithm of erfc, and near 0 one more step on erf."""
    x = x.astype(xp.float64)
    rest = 1 - xp.abs(x)
    y = xp.sqrt(-xp.log(rest))
    for _ in range(6):
        tail = erfc(xp, y)
        y = y + xp.log(tail / rest) * tail * xp.exp(y * y) * (math.sqrt(math.pi) / 2)
    y = xp.copysign(xp.where(rest > 0.999, x * (math.sqrt(math.pi) / 2), y), x)
    for _ in range(2):
        miss = xp.where(rest > 0.5, unary.erf(xp, y) - x, xp.zeros_like(x))
        y = y - miss * xp.exp(y * y) * (math.sqrt(math.pi) / 2)
    return xp.where(rest == 0, x * math.inf, y)


def _in_powers(coefficients: tuple[float, ...], z: Tensor) -> Tensor:
    return sum(each * (1 / z) ** (2 * power) for power, each in enumerate(coefficients))


def _half_turn(xp: Namespace, x: Tensor) -> Tensor:
    return math.pi * (x - xp.around(x))


def lgamma(xp: Namespace, x: Tensor) -> Tensor:
    """In float64 throughout, since the recurrence cancels."""
    x = x.astype(xp.float64)
    positive = xp.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
    y = (positive - 0.5) * (xp.log(z) - 1) - (_SHIFT + 0.5 - math.log(2 * math.pi) / 2)
    y = y + _in_powers(series, z) / z + xp.log(z) - xp.log(positive)
    y = y - sum(xp.log((positive + step) / z) for step in range(1, _SHIFT))
    reflected = math.log(math.pi) - xp.log(xp.abs(xp.sin(_half_turn(xp, x)))) - y
    is_infinite = xp.isinf(x) | ((x < 0) & (x == xp.around(x)))
    return xp.where(is_infinite, xp.full_like(x, math.inf), xp.where(x < 0, reflected, y))


def digamma(xp: Namespace, x: Tensor) -> Tensor:
    positive = xp.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760)
    y = xp.log(z) - (0.5 + _in_powers(series, z) / z) / z
    y = y - sum(1 / (positive + step) for step in range(_SHIFT))
    angle = _half_turn(xp, x)
    cotangent = xp.where(angle == 0, xp.full_like(x, math.nan), xp.cos(angle) / xp.sin(angle))
    return xp.where(x < 0, y - math.pi * cotangent, y)


def digamma_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    positive = xp.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730)
    slope = (1 + (0.5 + _in_powers(series, z) / z) / z) / z
    slope = slope + sum(xp.square(1 / (positive + step)) for step in range(_SHIFT))
    return dy * xp.where(x < 0, xp.square(math.pi / xp.sin(_half_turn(xp, x))) - slope, slope)


def logit(xp: Namespace, x: Tensor, *, eps: float | None) -> Tensor:
    p = x if eps is None else xp.clip(x, eps, 1 - eps)
    return xp.log(p / (1 - p))


def logit_grad(xp: Namespace, x: Tensor, dy: Tensor, *, eps: float | None) -> Tensor:
    dx = dy / (1 - x) / x
    return dx if eps is None else xp.where((x < eps) | (x > 1 - eps), xp.zeros_like(dx), dx)
