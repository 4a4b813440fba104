"""Integer products."""

import jax
import jax.numpy as jnp

from optest.backends.frameworks.base import Kernels
from optest.data.dtypes import ADDED_DTYPES

KERNELS: Kernels = {
    "int_matmul": lambda a, b, b_dtype: jax.lax.dot(a, b, preferred_element_type=jnp.int32)
}
TAKES = {"cast": ADDED_DTYPES}
