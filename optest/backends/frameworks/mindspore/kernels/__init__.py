"""The catalogue's ops in MindSpore, each called with the op's inputs and its attrs by keyword.

The graph compiler parses this source. It cannot read a lambda inside the table, and it knows only
built-in exceptions, so a skip is raised as NotImplementedError.
"""

from optest.backends.frameworks.mindspore.kernels import linear, movement, pointwise, rows

KERNELS = pointwise.KERNELS | rows.KERNELS | linear.KERNELS | movement.KERNELS
