"""What the kernels of several families are built from."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from optest.backends.frameworks.base import (
    Function,
)


def autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""
    return lambda *inputs, **attrs: jax.vjp(partial(forward, **attrs), *inputs[:-1])[1](inputs[-1])


def by_channel(w: Any, x: Any) -> Any:
    return w.reshape(()) if w.size == 1 else w.reshape(w.shape + (1,) * (x.ndim - 2))


def widened(x: Any) -> Any:
    """Statistics are kept in float32 at least, as JAX's own reductions keep theirs."""
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))
