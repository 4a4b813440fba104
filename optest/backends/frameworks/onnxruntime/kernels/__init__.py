"""The catalogue's ops as ONNX nodes. Each takes `Value`s and attrs, and names its outputs."""

from optest.backends.frameworks.onnxruntime.kernels import linear, movement, pointwise, rows

KERNELS = pointwise.KERNELS | rows.KERNELS | linear.KERNELS | movement.KERNELS
TAKES = {"concat": ("more_inputs",), "conv2d": ("bias",)}
