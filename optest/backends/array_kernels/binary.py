from optest.backends.array_kernels import Namespace, Tensor


def maximum(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return xp.where((x > y) | (x != x), x, y)


def minimum(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return xp.where((x < y) | (x != x), x, y)


def add(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x + y


def sub(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x - y


def mul(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x * y


def div(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x / y


def pow_(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.kind != "i":
        return x**y
    fraction = xp.where(xp.abs(x) == 1, x ** (y % 2), xp.zeros_like(x))
    return xp.where(y < 0, fraction, x ** xp.maximum(y, 0))


def floor_divide(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return xp.floor(x / y) if x.dtype.kind == "f" else x // y


def remainder(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.kind != "f":  # CuPy's fmod takes integers through double
        return xp.remainder(x, y)
    rest = xp.fmod(x, y)
    return xp.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def atan2(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return xp.arctan2(x, y)


def logaddexp(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    gap = xp.where(x == y, xp.zeros_like(x), xp.abs(x - y))  # equal infinities have no difference
    return maximum(xp, x, y) + xp.log1p(xp.exp(-gap))


def equal(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x == y


def less(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x < y


def greater(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x > y


def where(xp: Namespace, cond: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return xp.where(cond, x, y)


def _held(xp: Namespace, limit: float, like: Tensor) -> Tensor:
    if like.dtype.kind != "f":
        ends = xp.iinfo(like.dtype)
        limit = int(sorted((ends.min, limit, ends.max))[1])
    return xp.asarray(limit, dtype=like.dtype)


def clip(xp: Namespace, x: Tensor, *, min: float | None, max: float | None) -> Tensor:
    raised = x.copy() if min is None else maximum(xp, x, _held(xp, min, x))
    return raised if max is None else minimum(xp, raised, _held(xp, max, x))


def not_equal(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return ~(x == y)


def less_equal(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x < y) | (x == y)


def greater_equal(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x > y) | (x == y)


def fmod(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.kind == "f":
        return xp.copysign(remainder(xp, xp.abs(x), xp.abs(y)), x)
    rest = xp.remainder(x, y)
    return xp.where((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


def hypot(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    long, short = maximum(xp, xp.abs(x), xp.abs(y)), minimum(xp, xp.abs(x), xp.abs(y))
    ratio = xp.where(long == short, xp.ones_like(long), short / long)
    return long * xp.sqrt(1 + ratio * ratio)


def copysign(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return xp.where(xp.signbit(x) == xp.signbit(y), x, -x)


def xlogy(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x * xp.log(xp.where((x == 0) & (y == y), xp.ones_like(y), y))


def squared_difference(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (y - x) * (y - x)


def lerp(xp: Namespace, x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return x + weight * (y - x)


def add_n(xp: Namespace, *terms: Tensor) -> Tensor:
    return sum(reversed(terms[:-1]), terms[-1])


def bias_add(xp: Namespace, x: Tensor, bias: Tensor, *, axis: int) -> Tensor:
    return xp.moveaxis(xp.moveaxis(x, axis, -1) + bias, -1, axis)


def masked_fill(xp: Namespace, x: Tensor, mask: Tensor, *, value: float) -> Tensor:
    filled = x.copy()
    filled[xp.broadcast_to(mask, x.shape)] = _held(xp, value, x)
    return filled
