"""The catalogue's ops as ONNX nodes. Each takes `Value`s and attrs, and names its outputs."""

from optest.backends.frameworks.base import merged

KERNELS = merged(__name__, "KERNELS")
TAKES = merged(__name__, "TAKES")
