"""Random numbers."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import random

from optest.backends.frameworks.base import Composed, Kernels


def _uniform(x: Any, low: float, high: float, seed: int) -> Any:
    return random.uniform(random.key(seed), x.shape, x.dtype, low, high)


def _normal(x: Any, mean: float, std: float, seed: int) -> Any:
    return mean + std * random.normal(random.key(seed), x.shape, x.dtype)


def _multinomial(x: Any, num_samples: int, replacement: bool, seed: int) -> Any:
    def of_row(key: Any, weights: Any) -> Any:
        return random.choice(key, len(weights), (num_samples,), replacement, weights)

    rows = jnp.atleast_2d(x)
    drawn = jax.vmap(of_row)(random.split(random.key(seed), len(rows)), rows)
    return drawn.reshape((*x.shape[:-1], num_samples)).astype(jnp.int64)


KERNELS: Kernels = {
    "random_uniform": _uniform,
    "random_normal": Composed(_normal),
    "multinomial": _multinomial,
}
