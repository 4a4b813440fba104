"""Kernels for NumPy and CuPy, written apart from the references so that each checks the other.

A public function is the kernel of the op of its name, less a trailing underscore. It is called as
`kernel(xp, *inputs, **attrs)`, with float inputs in working precision, and its outputs are then
cast to their dtypes. It takes all the op's features, with a flag for each added output. One that
must know the test's dtype has the keyword `held_in`.
"""

from typing import Any

Namespace = Any
"""`numpy` or `cupy`."""
Tensor = Any
