"""The catalogue's ops in MindSpore, each called with the op's inputs and its attrs by keyword.

The graph compiler parses this source. It cannot read a lambda inside the table, and it knows only
built-in exceptions, so a skip is raised as NotImplementedError.
"""

from optest.backends.frameworks.base import merged

KERNELS = merged(__name__, "KERNELS")
TAKES = merged(__name__, "TAKES")
