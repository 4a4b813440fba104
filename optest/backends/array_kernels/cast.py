from optest.backends.array_kernels import Namespace, Tensor
from optest.data.dtypes import DTYPES


def _saturating(xp: Namespace, x: Tensor, to: str) -> Tensor:
    """Casting a float that does not fit is undefined, so none is cast."""
    low, high = DTYPES[to].lowest, DTYPES[to].highest
    over, under = x >= float(high + 1), x <= float(low)
    y = xp.where(over | under | (x != x), xp.zeros_like(x), x)
    y = y.astype("int8" if DTYPES[to].is_nibble else to)
    return xp.where(over, xp.full_like(y, high), xp.where(under, xp.full_like(y, low), y))


def cast(xp: Namespace, x: Tensor, *, to: str) -> Tensor:
    if x.dtype.kind == "f" and DTYPES[to].kind in ("int", "uint"):
        return _saturating(xp, x, to)
    if x.dtype.kind != "f" and DTYPES[to].is_float:
        x = x.astype(DTYPES[to].working.numpy)
    return x.astype(DTYPES[to].numpy)


def quantize(xp: Namespace, x: Tensor, *, scale: float, zero_point: int, to: str) -> Tensor:
    scaled, target = x * (1 / scale), DTYPES[to]
    if target.is_float:
        return xp.clip(scaled + zero_point, target.lowest, target.highest)
    return _saturating(xp, xp.around(scaled) + zero_point, to)


def dequantize(xp: Namespace, x: Tensor, *, scale: float, zero_point: int, to: str) -> Tensor:
    working = xp.float64 if to == "float64" or x.dtype == xp.float64 else xp.float32
    return (x.astype(working) - zero_point) * scale
