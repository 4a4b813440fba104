"""Random numbers."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.function.random_func import _set_prim_op_user_data

from optest.backends.frameworks.base import Composed, Kernels


def seeded(primitive: Any, seed: int, *settings: Any, **others: Any) -> Any:
    """Seeds of 0 would ask for a random one, and a cached kernel would go on with its stream."""
    made = primitive(*settings, 1, seed + 1, **others)
    return _set_prim_op_user_data(made, "random_cache", False)


def _in_float32(x: Any) -> None:
    if x.dtype != mindspore.float32:
        raise NotImplementedError("mindspore's UniformReal and StandardNormal give only float32")


def _uniform(x: Any, low: float, high: float, seed: int) -> Any:
    _in_float32(x)
    return seeded(ops.UniformReal, seed)(x.shape) * (high - low) + low


def _normal(x: Any, mean: float, std: float, seed: int) -> Any:
    _in_float32(x)
    return seeded(ops.StandardNormal, seed)(x.shape) * std + mean


def _multinomial(x: Any, num_samples: int, replacement: bool, seed: int) -> Any:
    if num_samples > 1 and not replacement:
        raise NotImplementedError("mindspore's Multinomial draws with replacement")
    return seeded(ops.Multinomial, seed, dtype=mindspore.int64)(x, num_samples)


KERNELS: Kernels = {
    "random_uniform": Composed(_uniform),
    "random_normal": Composed(_normal),
    "multinomial": _multinomial,
}
