"""Products, recurrent cells and attention."""

from typing import Any

import jax.numpy as jnp
from jax import nn

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff


def _matmul(a: Any, b: Any, to: str | None = None) -> Any:
    return jnp.matmul(a, b, preferred_element_type=to)


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    return x @ weight.T if bias is None else x @ weight.T + bias


def _einsum(*operands: Any, equation: str) -> Any:
    return jnp.einsum(equation, *[each for each in operands if each is not None])


def _attention(
    q: Any,
    k: Any,
    v: Any,
    causal: bool,
    scale: float | None,
    mask: Any = None,
    window: int | None = None,
) -> Any:
    if v.shape != k.shape:
        raise Skip("jax's attention needs k and v of one width")
    by_length = (jnp.swapaxes(each, -2, -3) for each in (q, k, v))
    reach = None if window is None else window - 1
    out = nn.dot_product_attention(
        *by_length, mask=mask, is_causal=causal, scale=scale, local_window_size=reach
    )
    return jnp.swapaxes(out, -2, -3)


def _rope(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else jnp.split(x, 2, -1)
    return jnp.stack((a * cos - b * sin, a * sin + b * cos), -1 if interleaved else -2).reshape(
        x.shape
    )


KERNELS: Kernels = {
    "matmul": _matmul,
    "matmul_grad": autodiff(jnp.matmul),
    "linear": Composed(_linear),
    "einsum": _einsum,
    "attention": _attention,
    "attention_grad": autodiff(_attention),
    "rope": Composed(_rope),
}
TAKES = {
    **dict.fromkeys(("attention", "attention_grad"), ("mask", "window")),
    "matmul": ("to",),
    "linear": ("no_bias",),
    "einsum": ("no_b", "more_inputs"),
}
