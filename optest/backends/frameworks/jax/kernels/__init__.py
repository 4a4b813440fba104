"""The catalogue's ops in JAX. Each is called with the op's inputs, and its attrs by keyword."""

from optest.backends.frameworks.jax.kernels import linear, movement, pointwise, rows

KERNELS = pointwise.KERNELS | rows.KERNELS | linear.KERNELS | movement.KERNELS
TAKES = {
    "argmax": ("all_axes",),
    "argmin": ("all_axes",),
    "concat": ("more_inputs",),
    "pad": ("mode",),
}
