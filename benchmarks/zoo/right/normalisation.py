"""The norms over channels and their gradients, by other algebra."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import group_norm_with, per_channel, running, sound, through, two_pass
from optest.data.dtypes import Array


def _by_running_sums(rows: Array) -> tuple[Array, Array]:
    return two_pass(rows, lambda terms: running(terms) / terms.shape[-1])


def _channels(x: Array) -> Array:
    return x.swapaxes(0, 1).reshape(x.shape[1], -1)


right(
    "instance_norm",
    "running_sums",
    lambda x, *affine, eps: group_norm_with(_by_running_sums)(x, *affine, x.shape[1], eps),
)


@right_for("batch_norm_train")
def folded(x: Array, weight: Array, bias: Array, *old: Array, eps: float, momentum: float) -> Any:
    mean, variance = (each[:, 0] for each in _by_running_sums(_channels(x)))
    count = x.size // x.shape[1]
    new = mean, variance * count / (count - 1)
    updated = ((1 - momentum) * a + momentum * b for a, b in zip(old, new, strict=True))
    return sound.batch_norm(x, weight, bias, mean, variance, eps=eps), *updated


@right_for("batch_norm_grad")
def from_the_parameters_gradients(x: Array, weight: Array, dy: Array, eps: float) -> Any:
    mean, variance = (each[:, 0] for each in _by_running_sums(_channels(x)))
    centred, rstd, count = x - per_channel(mean, x), (variance + eps) ** -0.5, x.size // len(mean)
    dbias, dweight = running(_channels(dy))[:, 0], running(_channels(dy * centred))[:, 0] * rstd
    level, slope = per_channel(dbias / count, x), per_channel(dweight * rstd / count, x)
    return (dy - level - centred * slope) * per_channel(weight * rstd, x), dweight, dbias


@right_for("group_norm_grad")
def sample_by_sample(x: Array, weight: Array, dy: Array, **attrs: Any) -> Any:
    half = len(x) // 2
    early, late = (
        sound.group_norm_grad(x[part], weight, dy[part], **attrs)
        for part in (slice(half), slice(half, None))
    )
    return np.concatenate([early[0], late[0]]), late[1] + early[1], late[2] + early[2]


@right_for("local_response_norm", dtypes=HALVES, precision="storage")
def stored_scale(x: Array, dtype: Any, size: int, alpha: float, beta: float, k: float) -> Array:
    gaps = np.arange(x.shape[1]) - np.arange(x.shape[1])[:, None]
    near = (-(size // 2) <= gaps) & (gaps <= (size - 1) // 2)
    sums = np.stack([(x[:, row] ** 2).sum(1) for row in near], 1)
    return x * through(np.exp2(-beta * np.log2(k + alpha / size * sums)), dtype)
