"""The experts of a mixture."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff, widened


def _moe_topk(x: Any, k: int, renormalize: bool, scoring: str) -> Any:
    weights, indices = lax.top_k(getattr(jax.nn, scoring)(widened(x)), k)
    return weights / weights.sum(-1, keepdims=True) if renormalize else weights, indices


def _grouped_matmul(a: Any, b: Any, offsets: Any) -> Any:
    return lax.ragged_dot(a, b, jnp.diff(offsets))


def _grouped_matmul_grad(a: Any, b: Any, offsets: Any, dout: Any) -> Any:
    return autodiff(_grouped_matmul)(a, b, dout, offsets=offsets)


KERNELS: Kernels = {
    "moe_topk": Composed(_moe_topk),
    "grouped_matmul": _grouped_matmul,
    "grouped_matmul_grad": _grouped_matmul_grad,
}
