import math

from optest.backends.array_kernels import Namespace, Tensor
from optest.data.dtypes import DType


def abs_(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x < 0, -x, x)


def neg(xp: Namespace, x: Tensor) -> Tensor:
    return -x


def sign(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x != x, x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


def reciprocal(xp: Namespace, x: Tensor) -> Tensor:
    return 1 / x


def sqrt(xp: Namespace, x: Tensor) -> Tensor:
    return xp.sqrt(x)


def rsqrt(xp: Namespace, x: Tensor) -> Tensor:
    return xp.reciprocal(xp.sqrt(x))


def square(xp: Namespace, x: Tensor) -> Tensor:
    return x * x


def exp(xp: Namespace, x: Tensor) -> Tensor:
    return xp.exp(x)


def expm1(xp: Namespace, x: Tensor) -> Tensor:
    return xp.expm1(x)


def log(xp: Namespace, x: Tensor) -> Tensor:
    return xp.log(x)


def log1p(xp: Namespace, x: Tensor) -> Tensor:
    return xp.log1p(x)


def log2(xp: Namespace, x: Tensor) -> Tensor:
    return xp.log(x) * (1 / math.log(2))


def sin(xp: Namespace, x: Tensor) -> Tensor:
    return xp.sin(x)


def cos(xp: Namespace, x: Tensor) -> Tensor:
    return xp.cos(x)


def tan(xp: Namespace, x: Tensor) -> Tensor:
    return xp.sin(x) / xp.cos(x)


def asin(xp: Namespace, x: Tensor) -> Tensor:
    return xp.arctan2(x, xp.sqrt((1 - x) * (1 + x)))


def acos(xp: Namespace, x: Tensor) -> Tensor:
    return 2 * xp.arctan2(xp.sqrt(1 - x), xp.sqrt(1 + x))


def atan(xp: Namespace, x: Tensor) -> Tensor:
    return xp.arctan(x)


def sinh(xp: Namespace, x: Tensor) -> Tensor:
    return xp.sinh(x)


def cosh(xp: Namespace, x: Tensor) -> Tensor:
    root = xp.exp(xp.abs(x) / 2)  # eˣ itself overflows before cosh does
    return root / 2 * root + 0.5 / root / root


def _erfc_integral(xp: Namespace, x: Tensor) -> Tensor:
    """The midpoint rule, with step 1/2, on an integral for erfc, less what its poles add."""
    squared, total = x * x, xp.zeros_like(x)
    for index in reversed(range(13 if x.dtype == xp.float64 else 9)):
        node = (index / 2 + 0.25) ** 2
        total += math.exp(-node) / (squared + node)
    return x / math.pi * xp.exp(-squared) * total


def erf(xp: Namespace, x: Tensor) -> Tensor:
    x = xp.clip(x, -10, 10)
    return xp.tanh(2 * math.pi * x) - _erfc_integral(xp, x)


def floor(xp: Namespace, x: Tensor) -> Tensor:
    return xp.floor(x)


def ceil(xp: Namespace, x: Tensor) -> Tensor:
    return -xp.floor(-x)


def round_(xp: Namespace, x: Tensor) -> Tensor:
    return xp.around(x)


def trunc(xp: Namespace, x: Tensor) -> Tensor:
    return xp.copysign(xp.floor(xp.abs(x)), x)


def isnan(xp: Namespace, x: Tensor) -> Tensor:
    return x != x


def isinf(xp: Namespace, x: Tensor) -> Tensor:
    return xp.abs(x) == math.inf


def isfinite(xp: Namespace, x: Tensor) -> Tensor:
    return xp.abs(x) < math.inf


def nan_to_num(
    xp: Namespace,
    x: Tensor,
    *,
    nan: float,
    posinf: float | None,
    neginf: float | None,
    held_in: DType,
) -> Tensor:
    y = x.copy()
    y[x != x] = nan
    y[x == math.inf] = held_in.highest if posinf is None else posinf
    y[x == -math.inf] = held_in.lowest if neginf is None else neginf
    return y
