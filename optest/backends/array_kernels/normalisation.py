import math

from optest.backends.array_kernels import Namespace, Tensor, reduction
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


def _merged(x: Tensor, axis: int) -> Tensor:
    return x.reshape(*x.shape[:axis], math.prod(x.shape[axis:]))


def layer_norm(
    xp: Namespace,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    eps: float,
    axis: int = -1,
    mean: bool = False,
    rstd: bool = False,
) -> Tensor:
    unit, divisor = _normalised(xp, rows := _merged(x, axis), eps, centre=True)
    y = _scaled(unit.reshape(x.shape), weight)
    y = y if bias is None else y + bias
    statistics = [_row_mean(xp, rows)[..., 0]] * mean + [1 / divisor[..., 0]] * rstd
    return (y, *statistics) if statistics else y


def rms_norm(
    xp: Namespace, x: Tensor, weight: Tensor, *, eps: float, axis: int = -1, rstd: bool = False
) -> Tensor:
    unit, divisor = _normalised(xp, _merged(x, axis), eps, centre=False)
    y = _scaled(unit.reshape(x.shape), weight)
    return (y, 1 / divisor[..., 0]) if rstd else y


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


def _through_rows(
    xp: Namespace, rows: Tensor, flowing: Tensor, eps: float, centre: bool
) -> tuple[Tensor, Tensor]:
    """The gradient of the rows from that of the normalised rows, and the normalised rows."""
    unit, divisor = _normalised(xp, rows, eps, centre)
    level = flowing - _row_mean(xp, flowing) if centre else flowing
    return (level - unit * _row_mean(xp, flowing * unit)) / divisor, unit


def _layer_gradients(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, eps: float, axis: int, centre: bool
) -> tuple[Tensor, ...]:
    dx, unit = _through_rows(xp, _merged(x, axis), _merged(_scaled(dy, weight), axis), eps, centre)
    terms = (_merged(dy, axis) * unit, _merged(dy, axis))[: 2 if centre else 1]
    return dx.reshape(x.shape), *(_column_sum(xp, each).reshape(x.shape[axis:]) for each in terms)


def layer_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, eps: float, axis: int = -1
) -> tuple[Tensor, ...]:
    return _layer_gradients(xp, x, weight, dy, eps, axis, centre=True)


def rms_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, eps: float, axis: int = -1
) -> tuple[Tensor, ...]:
    return _layer_gradients(xp, x, weight, dy, eps, axis, centre=False)


def _along_channels(parameter: Tensor, x: Tensor) -> Tensor:
    return None if parameter is None else parameter[(slice(None), *[None] * (x.ndim - 2))]


def group_norm(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float
) -> Tensor:
    if not x.size:
        return x.copy()
    unit, _ = _normalised(xp, x.reshape(len(x) * groups, -1), eps, centre=True)
    y = _scaled(unit.reshape(x.shape), _along_channels(weight, x))
    return y if bias is None else y + _along_channels(bias, x)


def instance_norm(xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    return group_norm(xp, x, weight, bias, groups=x.shape[1], eps=eps)


def _by_channel(xp: Namespace, x: Tensor) -> Tensor:
    """A row for each channel."""
    return xp.ascontiguousarray(_merged(xp.moveaxis(x, 1, 0), 1))


def _from_channels(xp: Namespace, rows: Tensor, x: Tensor) -> Tensor:
    return xp.moveaxis(rows.reshape(x.shape[1], len(x), *x.shape[2:]), 0, 1)


def group_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, groups: int, eps: float
) -> tuple[Tensor, ...]:
    shape = (len(x) * groups, math.prod(x.shape[1:]) // groups)
    flowing = _scaled(dy, _along_channels(weight, x))
    dx, unit = _through_rows(xp, x.reshape(shape), flowing.reshape(shape), eps, centre=True)
    terms = (dy * unit.reshape(x.shape), dy)
    return dx.reshape(x.shape), *(xp.sum(_by_channel(xp, each), axis=1) for each in terms)


def batch_norm(
    xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, var: Tensor, *, eps: float
) -> Tensor:
    gain = weight / xp.sqrt(var + eps)
    return x * _along_channels(gain, x) + _along_channels(bias - mean * gain, x)


def batch_norm_train(
    xp: Namespace,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    *,
    eps: float,
    momentum: float,
) -> tuple[Tensor, Tensor, Tensor]:
    rows = _by_channel(xp, x)
    y = _normalised(xp, rows, eps, centre=True)[0] * weight[:, None] + bias[:, None]
    variance = reduction.var(xp, rows, axis=1, keepdims=False, correction=1)
    return (
        _from_channels(xp, y, x),
        running_mean + momentum * (_row_mean(xp, rows)[:, 0] - running_mean),
        running_var + momentum * (variance - running_var),
    )


def batch_norm_grad(
    xp: Namespace, x: Tensor, weight: Tensor, dy: Tensor, *, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    upstream = _by_channel(xp, dy)
    dx, unit = _through_rows(xp, _by_channel(xp, x), upstream * weight[:, None], eps, centre=True)
    return _from_channels(xp, dx, x), xp.sum(upstream * unit, axis=1), xp.sum(upstream, axis=1)


def _window_means(xp: Namespace, x: Tensor, size: int, before: int) -> Tensor:
    padded = xp.zeros((len(x), x.shape[1] + size - 1, *x.shape[2:]), x.dtype)
    padded[:, before : before + x.shape[1]] = x
    return sum(padded[:, start : start + x.shape[1]] for start in range(size)) / size


def local_response_norm(
    xp: Namespace, x: Tensor, *, size: int, alpha: float, beta: float, k: float
) -> Tensor:
    return x / (_window_means(xp, x * x, size, size // 2) * alpha + k) ** beta


def local_response_norm_grad(
    xp: Namespace, x: Tensor, dy: Tensor, *, size: int, alpha: float, beta: float, k: float
) -> Tensor:
    base = _window_means(xp, x * x, size, size // 2) * alpha + k
    pulls = _window_means(xp, dy * x / base ** (beta + 1), size, (size - 1) // 2)
    return dy / base**beta - pulls * x * (2 * alpha * beta)
