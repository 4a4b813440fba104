"""The catalogue's ops in PyTorch. Each is called with the op's inputs, and its attrs by keyword."""

from optest.backends.frameworks.torch.kernels import linear, movement, pointwise, rows

KERNELS = pointwise.KERNELS | rows.KERNELS | linear.KERNELS | movement.KERNELS
