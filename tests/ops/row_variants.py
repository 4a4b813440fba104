"""Right and wrong variants of the plain kernels. Each lists the ops that its change reaches."""

import numpy as np
from ops.row_kernels import Plain, fold, in_lanes

CENTRING = ["var", "layer_norm", "layer_norm_grad", "group_norm"]
SQUARING = [*CENTRING, "l2_norm", "rms_norm", "rms_norm_grad", "mse_loss"]
WITH_EPS = [*CENTRING[1:], "rms_norm", "rms_norm_grad", "batch_norm"]
EXPONENTIAL = ["logsumexp", "softmax", "log_softmax", "cross_entropy"]
SELECTING = ["max", "min", "argmax", "argmin"]
SUMMING = ["sum", "mean", *SQUARING, *EXPONENTIAL, "softmax_grad", "log_softmax_grad"]
EVERY_OP = [*SUMMING, *SELECTING, "prod", "cumsum", "batch_norm"]


class Sound(Plain):
    """Must pass every test."""


class Wrong(Plain):
    """Must be caught in each of its ops."""


class RunningSum(Sound):
    ops = SUMMING

    def total(self, rows):
        return fold(np.add, rows)


class DividesFirst(Sound):
    ops = ("mean", *CENTRING, "rms_norm", "rms_norm_grad")

    def average(self, rows):
        return fold(np.add, rows * (1 / rows.shape[-1])) if rows.size else super().average(rows)


class Welford(Sound):
    ops = CENTRING

    def moments(self, rows):
        if not rows.size:
            return super().moments(rows)
        mean, squares = np.zeros((2, *rows.shape[:-1]), rows.dtype)
        for count, column in enumerate(np.moveaxis(rows, -1, 0), 1):
            step = column - mean
            mean = mean + step / count
            squares = squares + step * (column - mean)
        return mean[..., None], squares[..., None] / rows.shape[-1]


class FoldsTheMean(Sound):
    ops = CENTRING[1:]

    def standardised(self, x, eps, centre=True):
        mean, variance = self.moments(x)
        gain = self.inverse_root(variance, eps)
        return x * gain - mean * gain, gain


class PowersOfTwo(Sound):
    ops = EXPONENTIAL

    def weights(self, rows):
        peak, log2_e = super().weights(rows)[0], 1.4426950408889634
        return peak, fold(np.add, np.exp2(rows * log2_e - peak * log2_e))


class SubtractsLogsumexp(Sound):
    ops = EXPONENTIAL[1:]

    def log_softmax(self, x, *, axis):
        return x - self.logsumexp(x, axis=axis, keepdims=True)

    def softmax(self, x, *, axis):
        return np.exp(self.log_softmax(x, axis=axis))


class RoundsIntermediates(Sound):
    ops = (*SUMMING, "batch_norm")
    precision = "storage"

    def store(self, intermediate):
        stored = intermediate.astype(self.dtype).astype(intermediate.dtype)
        return np.where(np.isinf(stored), intermediate, stored)


class RoundsTheLogsumexp(RoundsIntermediates, Sound):
    ops = EXPONENTIAL[2:]

    def log_softmax(self, x, *, axis):
        return x - self.store(self.logsumexp(x, axis=axis, keepdims=True))


class HalfAccumulator(Wrong):
    """As 32 threads would sum, with a float32 sum of their results. `storage` is no excuse."""

    ops = (*SUMMING, "prod", "cumsum")
    precision = "storage"

    def narrow(self, rows):
        half = self.dtype if self.dtype.itemsize == 2 else np.float16
        return rows.astype(half) if rows.dtype.kind == "f" else rows

    def total(self, rows):
        return fold(np.add, self.narrow(in_lanes(rows, 32))).astype(rows.dtype).sum(-2)

    def product(self, rows):
        return fold(np.multiply, self.narrow(in_lanes(rows, 32, 1))).astype(rows.dtype).prod(-2)

    def scan(self, rows):
        return self.narrow(rows).cumsum(-1)


class LosesTheLastOfALongRow(Wrong):
    ops = (*SUMMING, *SELECTING, "prod")

    def cut(self, rows):
        return rows[..., :-1] if rows.shape[-1] > 4096 else rows

    def total(self, rows):
        return super().total(self.cut(rows))

    def product(self, rows):
        return super().product(self.cut(rows))

    def peak(self, rows):
        return super().peak(self.cut(rows))


class MeanOfSquares(Wrong):
    ops = CENTRING

    def moments(self, rows):
        mean = self.average(rows)
        return mean, np.maximum(self.average(rows * rows) - mean * mean, 0)


class SquaresInItsDtype(Wrong):
    ops = SQUARING
    precision = "storage"

    def square(self, x):
        return (x * x).astype(self.dtype).astype(x.dtype)


class EpsOutsideTheRoot(Wrong):
    ops = WITH_EPS

    def inverse_root(self, variance, eps):
        return 1 / (np.sqrt(variance) + eps)


class FixedEps(Wrong):
    ops = WITH_EPS

    def run(self, op, *inputs, **attrs):
        return super().run(op, *inputs, **attrs | {"eps": 1e-6 if "rms" in op else 1e-5})


class DividesByOneLess(Wrong):
    ops = CENTRING

    def moments(self, rows):
        mean, variance = super().moments(rows)
        return mean, variance * rows.shape[-1] / max(rows.shape[-1] - 1, 1)


class PeakStartsAtZero(Wrong):
    ops = (*SELECTING, *EXPONENTIAL)

    def peak(self, rows):
        return rows.max(-1, keepdims=True, initial=0)


class DropsNan(Wrong):
    ops = SELECTING

    def peak(self, rows):
        return np.fmax.reduce(rows, -1, keepdims=True)


class LastOfEquals(Wrong):
    ops = SELECTING[2:]

    def first(self, marks):
        return marks.shape[-1] - 1 - super().first(marks[..., ::-1])


class CountsIgnoredSamples(Wrong):
    ops = ("cross_entropy",)

    def reduced(self, losses, count, reduction):
        return super().reduced(losses, losses.size, reduction)


class Float32Inside(Wrong):
    ops = EVERY_OP

    def widen(self, x):
        return x if x.dtype.kind in "iu" else x.astype(np.float32)


class IntegersThroughFloats(Wrong):
    ops = (*SELECTING, "sum", "prod", "cumsum")

    def widen(self, x):
        return x.astype(np.float64) if x.dtype.kind in "iu" else super().widen(x)
