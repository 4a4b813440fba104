from optest.backends.array_kernels import Namespace, Tensor
from optest.backends.array_kernels.reduction import _shrunk


def softmax(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    if not x.size:
        return x.copy()
    powers = xp.exp2((x - xp.max(x, axis=axis, keepdims=True)) * 1.4426950408889634)
    return powers * (1 / xp.sum(powers, axis=axis, keepdims=True))


def softmax_grad(xp: Namespace, y: Tensor, dy: Tensor, *, axis: int) -> Tensor:
    mean = xp.sum(dy * y, axis=axis, keepdims=True)
    return (dy - mean) * y


def log_softmax(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    if not x.size:
        return x.copy()
    lowered = x - xp.max(x, axis=axis, keepdims=True)
    return lowered - xp.log(xp.sum(xp.exp(lowered), axis=axis, keepdims=True))


def log_softmax_grad(xp: Namespace, y: Tensor, dy: Tensor, *, axis: int) -> Tensor:
    return dy - xp.sum(dy, axis=axis, keepdims=True) * xp.exp(y)


def _row_mean(xp: Namespace, rows: Tensor) -> Tensor:
    return xp.sum(rows, axis=-1, keepdims=True) / rows.shape[-1]


def _column_sum(xp: Namespace, rows: Tensor) -> Tensor:
    return xp.sum(rows, axis=tuple(range(rows.ndim - 1)))


def _normalised(xp: Namespace, x: Tensor, eps: float, centre: bool) -> tuple[Tensor, Tensor]:
    """The rows, and what each was divided by."""
    if centre:
        x = x - _row_mean(xp, x)
    small, exponent = _shrunk(xp, x)
    size = xp.ldexp(xp.sqrt(_row_mean(xp, small * small)), exponent[..., None])
    divisor = xp.hypot(size, xp.full_like(size, eps**0.5))
    return x / divisor, divisor


def _scaled(rows: Tensor, weight: Tensor) -> Tensor:
    return rows if weight is None else rows * weight


def layer_norm(xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    y = _scaled(_normalised(xp, x, eps, centre=True)[0], weight)
    return y if bias is None else y + bias


def rms_norm(xp: Namespace, x: Tensor, weight: Tensor, *, eps: float, rstd: bool = False) -> Tensor:
    unit, divisor = _normalised(xp, x, eps, centre=False)
    return (_scaled(unit, weight), 1 / divisor[..., 0]) if rstd else _scaled(unit, weight)


def fused_add_rms_norm(
    xp: Namespace, x: Tensor, residual: Tensor, weight: Tensor, *, eps: float, offset: float
) -> tuple[Tensor, Tensor]:
    return rms_norm(xp, h := x + residual, offset + weight, eps=eps), h


def fused_add_rms_norm_grad(
    xp: Namespace,
    x: Tensor,
    residual: Tensor,
    weight: Tensor,
    dy: Tensor,
    dh: Tensor,
    *,
    eps: float,
    offset: float,
) -> tuple[Tensor, Tensor, Tensor]:
    dx, dweight = rms_norm_grad(xp, x + residual, offset + weight, dy, eps=eps)
    return dx + dh, dh + dx, dweight


def layer_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    unit, divisor = _normalised(xp, x, eps, centre=True)
    flowing = _scaled(dy, weight)
    dx = (flowing - _row_mean(xp, flowing) - unit * _row_mean(xp, flowing * unit)) / divisor
    return dx, _column_sum(xp, dy * unit), _column_sum(xp, dy)


def rms_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, eps: float
) -> tuple[Tensor, Tensor]:
    unit, divisor = _normalised(xp, x, eps, centre=False)
    flowing = _scaled(dy, weight)
    return (flowing - unit * _row_mean(xp, flowing * unit)) / divisor, _column_sum(xp, dy * unit)


def _along_channels(parameter: Tensor, x: Tensor) -> Tensor:
    return parameter[(slice(None), *[None] * (x.ndim - 2))]


def group_norm(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float
) -> Tensor:
    if not x.size:
        return x.copy()
    unit, _ = _normalised(xp, x.reshape(len(x) * groups, -1), eps, centre=True)
    return unit.reshape(x.shape) * _along_channels(weight, x) + _along_channels(bias, x)


def batch_norm(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, var: Tensor, *, eps: float
) -> Tensor:
    gain = weight / xp.sqrt(var + eps)
    return x * _along_channels(gain, x) + _along_channels(bias - mean * gain, x)
