"""What the kernels of several families are built from."""

from typing import Any

from optest.backends.frameworks.base import (
    Function,
)


def node(op: str, **fixed: Any) -> Function:
    """A node with the op's own inputs and attrs."""
    return lambda x, *others, **attrs: x.into(op, *others, **fixed, **attrs)
