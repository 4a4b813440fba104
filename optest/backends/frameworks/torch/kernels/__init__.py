"""The catalogue's ops in PyTorch. Each is called with the op's inputs, and its attrs by keyword."""

from optest.backends.frameworks.base import merged

KERNELS = merged(__name__, "KERNELS")
TAKES = merged(__name__, "TAKES")
