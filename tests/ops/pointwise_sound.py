"""Sound elementwise kernels, written unlike optest's own: cancelling forms, exp2, reciprocals."""

import functools
import math

import ml_dtypes
import numpy as np

LOG2_E = math.log2(math.e)
GELU_SCALE = math.sqrt(2 / math.pi)


def in_working_type(kernel):
    @functools.wraps(kernel)
    def widened(*inputs, **attrs):
        dtype = inputs[0].dtype
        working = np.float32 if "float" in dtype.name and dtype.itemsize < 4 else dtype
        with np.errstate(all="ignore"):
            result = kernel(*(x.astype(working) for x in inputs), **attrs)
            if isinstance(result, tuple):
                return tuple(np.asarray(y).astype(dtype) for y in result)
            return np.asarray(result).astype(dtype)

    return widened


def _exp(x):
    return np.exp2(x * LOG2_E)


def _erf(x):
    if x.dtype == np.float64:
        return np.vectorize(math.erf, otypes=[float])(x)
    # Abramowitz and Stegun 7.1.26
    t = 1 / (1 + 0.3275911 * np.abs(x))
    fit = 0
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        fit = (fit + coefficient) * t
    return np.copysign(1 - fit * np.exp(-x * x), x)


def _sigmoid(x):
    return 0.5 * np.tanh(0.5 * x) + 0.5


def _softplus(x):
    return np.where(x > 20, x, np.log(1 + _exp(x)))


def _gelu_tanh(x):
    return np.tanh(GELU_SCALE * (x + 0.044715 * x * x * x))


def _summed_to(terms, like):
    """By a running sum."""
    padded = (1,) * (terms.ndim - like.ndim) + like.shape
    for axis, size in enumerate(padded):
        if size == 1:
            terms = np.insert(terms, 0, 0, axis).cumsum(axis).take([-1], axis)
    return terms.reshape(like.shape)


exp = in_working_type(_exp)
erf = in_working_type(_erf)
sigmoid = in_working_type(_sigmoid)
softplus = in_working_type(_softplus)
log = in_working_type(lambda x: np.log2(x) * math.log(2))
rsqrt = in_working_type(lambda x: np.where(x > 0, np.sqrt(1 / x), 1 / np.sqrt(x)))
asin = in_working_type(lambda x: np.arctan(x / np.sqrt(1 - x * x)))
acos = in_working_type(lambda x: math.pi / 2 - np.arcsin(x))
tanh = in_working_type(lambda x: 2 / (1 + _exp(-2 * x)) - 1)
tanh_grad = in_working_type(lambda y, dy: dy - dy * y * y)
sigmoid_grad = in_working_type(lambda y, dy: dy * (y - y * y))
logsigmoid = in_working_type(lambda x: np.minimum(x, 0) - np.log(1 + _exp(-np.abs(x))))
softplus_grad = in_working_type(lambda x, dy: dy * (1 - _exp(-_softplus(x))))
silu = in_working_type(lambda x: x * _sigmoid(x))
swiglu = in_working_type(lambda x, y: x * _sigmoid(x) * y)
hsigmoid = in_working_type(lambda x: np.clip(x * (1 / 6) + 0.5, 0, 1))
hsigmoid_grad = in_working_type(lambda x, dy: dy * (np.abs(x) <= 3) / 6)
elu = in_working_type(lambda x, alpha: np.where(x > 0, x, alpha * (_exp(x) - 1)))
maximum = in_working_type(np.maximum)
div = in_working_type(lambda x, y: x * (1 / y))


@in_working_type
def sinh(x):
    root = _exp(np.abs(x) / 2)
    return np.where(np.abs(x) < 80, (_exp(x) - _exp(-x)) / 2, np.copysign(root / 2 * root, x))


@in_working_type
def elu_grad(x, dy, alpha):
    return np.where(x >= 0, dy, dy * (alpha * np.expm1(x) + alpha))


@in_working_type
def silu_grad(x, dy):
    gate = _sigmoid(x)
    return dy * gate + dy * x * gate * (1 - gate)


@in_working_type
def mish(x):
    grown = _exp(x)
    return x * (1 - 2 / (grown * (grown + 2) + 2))


@in_working_type
def mish_grad(x, dy):
    gate = np.tanh(_softplus(x))
    return dy * gate + dy * x * (1 - gate * gate) * _sigmoid(x)


@in_working_type
def gelu(x, approximate):
    return 0.5 * x * (1 + (_gelu_tanh(x) if approximate == "tanh" else _erf(x / math.sqrt(2))))


@in_working_type
def gelu_grad(x, dy, approximate):
    if approximate == "tanh":
        step = _gelu_tanh(x)
        rise = (1 - step * step) * GELU_SCALE * (1 + 3 * 0.044715 * x * x)
    else:
        step, rise = _erf(x / math.sqrt(2)), GELU_SCALE * _exp(-0.5 * x * x)
    return 0.5 * dy * (1 + step) + 0.5 * dy * x * rise


@in_working_type
def div_grad(x, y, dout):
    return _summed_to(dout * (1 / y), x), -_summed_to(dout * x * (1 / (y * y)), y)


@in_working_type
def pow(x, y):
    if x.dtype.kind in "iu":
        return x**y
    return np.where((x > 0) & np.isfinite(x * y), np.exp2(y * np.log2(x)), x**y)


@in_working_type
def floor_divide(x, y):
    return x // y if x.dtype.kind in "iu" else np.floor(x * (1 / y))


@in_working_type
def remainder(x, y):
    return x % y if x.dtype.kind in "iu" else x - np.floor(x * (1 / y)) * y


@in_working_type
def logaddexp(x, y):
    top = np.maximum(x, y)
    return np.where(np.isinf(top), top, top + np.log(_exp(x - top) + _exp(y - top)))


@in_working_type
def maximum_grad(x, y, dout):
    share = (x > y) + 0.5 * (x == y).astype(x.dtype)
    return _summed_to(dout * share, x), _summed_to(dout * (1 - share), y)


def cast(x, to):
    """Saturates, and rounds float64 twice."""
    target = np.dtype(getattr(ml_dtypes, to, to))
    with np.errstate(all="ignore"):
        if "float" in x.dtype.name and target.kind in "iu":
            ends, whole = np.iinfo(target), np.nan_to_num(x.astype(float)).flat
            held = [min(max(int(value), ends.min), ends.max) for value in whole]
            return np.array(held, target).reshape(x.shape)
        if "float" in to and to != "float64":
            top = float(ml_dtypes.finfo(target).max)
            return np.clip(x.astype(np.float32), -top, top).astype(target)
        return (x.astype(float) if "float" in x.dtype.name else x).astype(target)


def quantize(x, scale, zero_point, to):
    if "float" in to:
        raise NotImplementedError
    ends, x = np.iinfo(to), x.astype(np.float64 if x.dtype == np.float64 else np.float32)
    levels = np.rint(x / scale + zero_point).astype(float)
    return np.fmin(np.fmax(levels, ends.min), ends.max).astype(to)


def dequantize(x, scale, zero_point, to):
    working = np.float64 if to == "float64" else np.float32
    y = x.astype(working) * working(scale) - working(zero_point) * working(scale)
    return y.astype(getattr(ml_dtypes, to, to))


def dropout(x, p, seed):
    kept = np.random.RandomState(seed).uniform(size=x.shape) < 1 - p
    return dropout_grad(x, np.asarray(kept), p=p), np.asarray(kept)


dropout_grad = in_working_type(lambda dy, mask, p: dy * mask * (1 / (1 - p) if p < 1 else 0))
