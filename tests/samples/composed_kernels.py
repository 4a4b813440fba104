"""Sound kernels of the composed ops, in other forms than their graphs. Tests plant faults in them."""

import numpy as np

np.seterr(all="ignore")


def wide(x):
    return x.astype(np.promote_types(x.dtype, np.float32))


def softsign(x):
    v = wide(x)
    y = np.where(np.isinf(v), np.sign(v), v * (1 / (1 + np.abs(v))))
    return y.astype(x.dtype)


def softsign_grad(x, dy):
    gate = 1 / (1 + np.abs(wide(x)))
    dx = gate * gate * wide(dy)
    return dx.astype(x.dtype)


def mean(rows):
    total = np.cumsum(rows, -1)[..., -1:] if rows.size else rows.sum(-1, keepdims=True)
    return total / rows.shape[-1]


def scale(h, eps):
    return 1 / np.sqrt(mean(h * h) + eps)


def fused_add_rms_norm(x, residual, weight, eps, offset):
    h = wide(x) + wide(residual)
    y = h * (scale(h, eps) * (wide(weight) + offset))
    return y.astype(x.dtype), h.astype(x.dtype)


def fused_add_rms_norm_grad(x, residual, weight, dy, dh, eps, offset):
    stored = wide((wide(x) + wide(residual)).astype(x.dtype))
    rstd, flowing = scale(stored, eps), wide(dy) * (wide(weight) + offset)
    unit = stored * rstd
    dx = wide(dh) + rstd * flowing - rstd * unit * mean(flowing * unit)
    dweight = (wide(dy) * unit).sum(tuple(range(x.ndim - 1)))
    return dx.astype(x.dtype), dx.astype(x.dtype), dweight.astype(x.dtype)
