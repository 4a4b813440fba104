"""Special functions, blends, optimisers and random numbers, by other algebra."""

import math
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import reduction, running, sound, through
from optest.data.dtypes import Array

right("hypot", "library", np.hypot)
right("lerp", "weighted_ends", lambda x, y, weight: (1 - weight) * x + weight * y)
right("fmod", "library", np.fmod)
right(
    "xlogy",
    "through_log2",
    lambda x, y: np.where((x == 0) & (y == y), 0, x * (np.log2(y) * math.log(2))),
)
right("atanh", "one_logarithm", lambda x: np.log((1 + x) / (1 - x)) / 2)
right("exp2", "through_exp", lambda x: np.exp(x * math.log(2)))
right("erfc", "library", np.vectorize(math.erfc, [float]))
right("celu", "exp_less_one", lambda x, alpha: np.where(x > 0, x, alpha * (np.exp(x / alpha) - 1)))
right("softshrink", "two_relus", lambda x, lambd: sound.relu(x - lambd) - sound.relu(-x - lambd))
right("sqrt_grad", "halved_last", lambda y, dy: dy / y * 0.5)
right("asin_grad", "factored", lambda x, dy: dy * (1 / np.sqrt((1 - x) * (1 + x))))
right(
    "erf_grad",
    "through_exp2",
    lambda x, dy: dy * 1.1283791670955126 * np.exp2(-x * x / math.log(2)),
)


@right_for("bias_add_grad")
def one_after_another(dy: Array, axis: int) -> Any:
    others = [each for each in range(dy.ndim) if each != axis % dy.ndim]
    return reduction(running)(dy, others, False)


def _adamw(keep: Any, var: Array, m: Array, v: Array, grad: Array, **attrs: Any) -> Any:
    """With its attrs in the working type, as a C kernel has them."""
    lr, beta1, beta2, eps, decay = (
        var.dtype.type(attrs[name]) for name in ("lr", "beta1", "beta2", "eps", "weight_decay")
    )
    m, v = keep(beta1 * m + (1 - beta1) * grad), keep(beta2 * v + (1 - beta2) * grad * grad)
    first, second = (1 - beta ** attrs["step"] for beta in (beta1, beta2))
    return var * (1 - lr * decay) - lr / first * m / (np.sqrt(v) / np.sqrt(second) + eps), m, v


right("adamw", "scalars_rounded", lambda *inputs, **attrs: _adamw(np.asarray, *inputs, **attrs))


@right_for("adamw", dtypes=HALVES)
def reads_back_its_state(*inputs: Array, dtype: Any, **attrs: Any) -> Any:
    return _adamw(lambda state: through(state, dtype), *inputs, **attrs)


@right_for("momentum", dtypes=HALVES, precision="storage")
def in_steps(var: Array, accum: Array, grad: Array, dtype: Any, **attrs: Any) -> Any:
    var, accum, grad = (x.astype(dtype) for x in (var, accum, grad))
    lr, share = dtype.type(attrs["lr"]), dtype.type(attrs["momentum"])
    accum = accum * share + grad
    return var - (grad + accum * share if attrs["nesterov"] else accum) * lr, accum


@right_for("ftrl")
def by_clipping(var: Array, accum: Array, linear: Array, grad: Array, **attrs: Any) -> Any:
    grown, lr, l1 = accum + grad * grad, attrs["lr"], attrs["l1"]
    new, old = (np.exp(-attrs["lr_power"] * np.log(each)) for each in (grown, accum))
    linear = linear + grad - (new - old) / lr * var
    return (linear.clip(-l1, l1) - linear) / (new / lr + 2 * attrs["l2"]), grown, linear


@right_for("random_uniform")
def fills_a_fraction(x: Array, low: float, high: float, seed: int) -> Any:
    steps = 1 << np.finfo(x.dtype).nmant
    shares = np.random.Generator(np.random.Philox(seed)).integers(0, steps, x.shape) / steps
    return np.asarray(shares).astype(x.dtype) * (high - low) + low


@right_for("random_normal")
def ziggurat(x: Array, mean: float, std: float, seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal(x.shape, x.dtype) * std + mean


@right_for("multinomial")
def racing_clocks(x: Array, num_samples: int, replacement: bool, seed: int) -> Any:
    generator = np.random.default_rng(seed)
    if not replacement:
        return np.argsort(-x / generator.exponential(size=x.shape), -1)[..., :num_samples]
    rows = x.reshape(-1, x.shape[-1]).astype(np.float64)
    drawn = [generator.choice(len(row), num_samples, p=row / row.sum()) for row in rows]
    return np.reshape(drawn, (*x.shape[:-1], num_samples))
