from typing import Any

from optest.backends.array_kernels import Namespace, Tensor
from optest.backends.array_kernels.binary_gradient import _unbroadcast

_DEPTH_TILE = 256


def _as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a[None, :] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b


def _product(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    total = xp.matmul(a[..., :_DEPTH_TILE], b[..., :_DEPTH_TILE, :])
    for start in range(_DEPTH_TILE, a.shape[-1], _DEPTH_TILE):
        tile = slice(start, start + _DEPTH_TILE)
        total += xp.matmul(a[..., tile], b[..., tile, :])
    return total


def matmul(xp: Namespace, a: Tensor, b: Tensor, to: str | None = None) -> Tensor:
    if to and a.dtype.kind != "f":
        a, b = a.astype(to), b.astype(to)
    out = _product(xp, *_as_matrices(a, b))
    out = out[..., 0, :] if a.ndim == 1 else out
    return out[..., 0] if b.ndim == 1 else out


def matmul_grad(
    xp: Namespace, a: Tensor, b: Tensor, dout: Tensor, to: str | None = None
) -> tuple[Tensor, Tensor]:
    left, right = _as_matrices(a, b)
    dout = dout[..., None] if b.ndim == 1 else dout
    dout = dout[..., None, :] if a.ndim == 1 else dout
    da = _unbroadcast(_product(xp, dout, xp.swapaxes(right, -1, -2)), left)
    db = _unbroadcast(_product(xp, xp.swapaxes(left, -1, -2), dout), right)
    return da.reshape(a.shape), db.reshape(b.shape)


def linear(xp: Namespace, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    y = matmul(xp, x, weight.T)
    return y if bias is None else y + bias


def gemm(
    xp: Namespace,
    a: Tensor,
    b: Tensor,
    c: Tensor,
    *,
    alpha: float,
    beta: float,
    trans_a: bool,
    trans_b: bool,
    to: str | None = None,
) -> Tensor:
    out = _product(xp, a.T if trans_a else a, (b.T if trans_b else b) * alpha)
    return out + c * beta if beta and c is not None else out


def einsum(xp: Namespace, *operands: Tensor, equation: str) -> Tensor:
    given = [each for each in operands if each is not None]
    inputs, arrow, output = equation.partition("->")
    if not arrow or "..." not in inputs or "..." in output:
        return xp.einsum(equation, *given)
    # NumPy will not sum over an ellipsis.
    out = xp.einsum(f"{inputs}->...{output}", *given)
    return out.sum(tuple(range(out.ndim - len(output))))


def _gate(xp: Namespace, x: Tensor) -> Tensor:
    return 1 / (1 + xp.exp(-x))


def lstm_cell(xp: Namespace, x: Tensor, h: Tensor, c: Tensor, *parameters: Tensor) -> Any:
    both, weights = xp.concatenate([x, h], 1), xp.concatenate(parameters[:2], 1)
    gates = sum((bias for bias in parameters[2:] if bias is not None), both @ weights.T)
    enter, keep, new, show = xp.split(gates, 4, 1)
    c = _gate(xp, keep) * c + _gate(xp, enter) * xp.tanh(new)
    return _gate(xp, show) * xp.tanh(c), c


def gru_cell(xp: Namespace, x: Tensor, h: Tensor, *parameters: Tensor) -> Tensor:
    of_x, of_h = linear(xp, x, *parameters[::2]), linear(xp, h, *parameters[1::2])
    last = 2 * h.shape[1]
    reset, update = xp.split(_gate(xp, (of_x + of_h)[:, :last]), 2, 1)
    return (1 - update) * xp.tanh(of_x[:, last:] + reset * of_h[:, last:]) + update * h


def rope(
    xp: Namespace,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    interleaved: bool,
    positions: Tensor = None,
) -> Tensor:
    if positions is not None:
        cos, sin = xp.take(cos, positions, axis=0), xp.take(sin, positions, axis=0)
    half, axis = cos.shape[-1], -1 if interleaved else -2
    front, rest = x[..., : 2 * half], x[..., 2 * half :]
    pairs = front.reshape(*x.shape[:-1], *((half, 2) if interleaved else (2, half)))
    real, imaginary = xp.moveaxis(pairs, axis, 0)
    turned = [real * cos - imaginary * sin, real * sin + imaginary * cos]
    return xp.concatenate([xp.stack(turned, axis).reshape(front.shape), rest], axis=-1)


def rope_grad(xp: Namespace, dy: Tensor, cos: Tensor, sin: Tensor, **settings: Any) -> Tensor:
    return rope(xp, dy, cos, -sin, **settings)
