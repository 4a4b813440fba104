"""Kernels for the reductions, norms and losses. A subclass of `Plain` changes one step of them."""

import functools
import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple


def _reducing(function):
    """From a function of rows to an op with `axis` and `keepdims`."""

    def kernel(self, x, *, axis, keepdims, **attrs):
        axes = sorted(range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim))
        kept = [size for place, size in enumerate(x.shape) if place not in axes]
        moved = np.moveaxis(x, axes, range(len(kept), x.ndim))
        y = function(self, moved.reshape(*kept, math.prod(moved.shape[len(kept) :])), **attrs)
        return np.expand_dims(y[..., 0], axes if keepdims else ())

    return kernel


def _along_axis(function):
    def kernel(self, *inputs, axis):
        return np.moveaxis(function(self, *(np.moveaxis(a, axis, -1) for a in inputs)), -1, axis)

    return kernel


class Plain:
    """Two passes and pairwise sums. The steps work along the last axis, and keep it."""

    precision = "working"

    def widen(self, x):
        return x.astype(np.float32) if x.dtype.kind not in "iu" and x.itemsize < 4 else x

    def store(self, intermediate):
        return intermediate

    def total(self, rows):
        return np.ascontiguousarray(rows).sum(-1, keepdims=True)

    def product(self, rows):
        return rows.prod(-1, keepdims=True)

    def scan(self, rows):
        return rows.cumsum(-1)

    def peak(self, rows):
        return rows.max(-1, keepdims=True) if rows.shape[-1] else self.total(rows)

    def first(self, marks):
        return marks.argmax(-1, keepdims=True)

    def average(self, rows):
        return self.store(self.total(rows) / rows.shape[-1])

    def square(self, x):
        return self.store(x * x)

    def moments(self, rows):
        mean = self.average(rows)
        return mean, self.average(self.square(self.store(rows - mean)))

    def inverse_root(self, variance, eps):
        return self.store(1 / np.sqrt(variance + eps))

    def weights(self, rows):
        """The peak, and the sum of exp(x − peak)."""
        peak = self.peak(rows)
        peak = np.where(np.isinf(peak), 0, peak)
        return peak, self.store(self.total(self.store(np.exp(self.store(rows - peak)))))

    def column_total(self, rows):
        return self.total(rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1]).T)[:, 0]

    def standardised(self, x, eps, centre=True):
        mean, variance = self.moments(x) if centre else (0, self.average(self.square(x)))
        gain = self.inverse_root(variance, eps)
        return self.store(self.store(x - mean) * gain), gain

    sum = _reducing(lambda self, rows: self.total(rows))
    mean = _reducing(lambda self, rows: self.average(rows))
    prod = _reducing(lambda self, rows: self.product(rows))
    max = _reducing(lambda self, rows: self.peak(rows))
    l2_norm = _reducing(lambda self, rows: np.sqrt(self.total(self.square(rows))))
    cumsum = _along_axis(lambda self, rows: self.scan(rows))

    @_reducing
    def argmax(self, rows):
        peak = self.peak(rows)
        return self.first((rows == peak) | np.isnan(rows) & np.isnan(peak))

    def min(self, x, **attrs):
        flip = np.negative if x.dtype.kind == "f" else np.invert
        return flip(self.max(flip(x), **attrs))

    def argmin(self, x, **attrs):
        return self.argmax(-x if x.dtype.kind == "f" else ~x, **attrs)

    @_reducing
    def logsumexp(self, rows):
        peak, total = self.weights(rows)
        return peak + self.store(np.log(total))

    @_reducing
    def var(self, rows, correction):
        count = rows.shape[-1]
        return self.moments(rows)[1] * count / max(count - correction, 0)

    @_along_axis
    def softmax(self, rows):
        peak, total = self.weights(rows)
        return self.store(np.exp(self.store(rows - peak))) / total

    @_along_axis
    def log_softmax(self, rows):
        peak, total = self.weights(rows)
        return self.store(rows - peak) - self.store(np.log(total))

    @_along_axis
    def softmax_grad(self, y, dy):
        return y * self.store(dy - self.store(self.total(self.store(y * dy))))

    @_along_axis
    def log_softmax_grad(self, y, dy):
        return dy - self.store(self.store(np.exp(y)) * self.store(self.total(dy)))

    def layer_norm(self, x, weight, bias, *, eps):
        return self.store(self.standardised(x, eps)[0] * weight) + bias

    def rms_norm(self, x, weight, *, eps):
        return self.standardised(x, eps, centre=False)[0] * weight

    def layer_norm_grad(self, x, weight, dy, *, eps, centre=True):
        (z, gain), dz = self.standardised(x, eps, centre), self.store(dy * weight)
        dx = self.store(dz - self.store(z * self.average(self.store(dz * z))))
        dx = self.store(dx - self.average(dz)) if centre else dx
        return dx * gain, self.column_total(self.store(dy * z)), self.column_total(dy)

    def rms_norm_grad(self, x, weight, dy, *, eps):
        return self.layer_norm_grad(x, weight, dy, eps=eps, centre=False)[:2]

    def group_norm(self, x, weight, bias, *, groups, eps):
        rows = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
        z = np.moveaxis(self.standardised(rows, eps)[0].reshape(x.shape), 1, -1)
        return np.moveaxis(self.store(z * weight) + bias, -1, 1)

    def batch_norm(self, x, weight, bias, mean, var, *, eps):
        z = self.store(self.store(np.moveaxis(x, 1, -1) - mean) * self.inverse_root(var, eps))
        return np.moveaxis(self.store(z * weight) + bias, -1, 1)

    def reduced(self, losses, count, reduction):
        if reduction == "none":
            return losses
        return self.total(losses.reshape(-1))[0] / (count if reduction == "mean" else 1)

    def cross_entropy(self, x, target, *, reduction, ignore_index):
        axis, kept = min(x.ndim - 1, 1), target != ignore_index
        scores = self.store(self.log_softmax(x, axis=axis))
        picked = np.take_along_axis(scores, np.expand_dims(target * kept, axis), axis)
        return self.reduced(np.where(kept, -picked.squeeze(axis), 0), int(kept.sum()), reduction)

    def mse_loss(self, x, target, *, reduction):
        return self.reduced(np.asarray(self.square(self.store(x - target))), x.size, reduction)

    def run(self, op, *inputs, **attrs):
        self.dtype = inputs[0].dtype
        with np.errstate(all="ignore"):
            outputs = getattr(self, op)(*map(self.widen, inputs), **attrs)
            dtype = np.int64 if op.startswith("arg") else self.dtype
            listed = outputs if isinstance(outputs, tuple) else (outputs,)
            return tuple(np.asarray(output).astype(dtype) for output in listed)

    def members(self, ops):
        """What a kernels.py holds."""
        kernels = {op: functools.partial(self.run, op) for op in ops}
        return kernels | {"PRECISION": self.precision}


def fold(join, rows):
    """One element after another."""
    return (
        join.accumulate(rows, -1)[..., -1:] if rows.shape[-1] else join.reduce(rows, -1)[..., None]
    )


def in_lanes(rows, lanes, identity=0):
    """With a new axis before the last: each lane has every `lanes`-th element."""
    padding = np.full((*rows.shape[:-1], -rows.shape[-1] % lanes), identity, rows.dtype)
    padded = np.concatenate([rows, padding], -1)
    return padded.reshape(*rows.shape[:-1], padded.shape[-1] // lanes, lanes).mT
