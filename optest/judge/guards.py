"""What the two runs of a kernel show when their outputs are set side by side."""

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.poison import ADDED_TO, is_poison
from optest.model.programs import Tensor
from optest.model.results import Finding

_CHUNK = 1 << 18


def same_bits(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None:
        return first is second
    if first.size <= _CHUNK:
        return first.tobytes() == second.tobytes()
    first, second = first.reshape(-1), second.reshape(-1)
    return all(
        first[start : start + _CHUNK].tobytes() == second[start : start + _CHUNK].tobytes()
        for start in range(0, first.size, _CHUNK)
    )


def _counted(marked: Array, tensor: Tensor) -> str:
    first = [int(i) for i in np.unravel_index(int(marked.argmax()), tensor.shape or (1,))]
    count = f"{np.count_nonzero(marked):,} of {tensor.size:,} elements of {tensor.name}"
    return f"{count}, the first at {first[: len(tensor.shape)]},"


def unwritten(tensor: Tensor, first: Array, second: Array) -> Finding | None:
    """For outputs that differ between the runs, as they must where a poison is left."""
    dtype = DTYPES[tensor.dtype]
    poisoned = is_poison(first, dtype, 0)
    untouched = poisoned & is_poison(second, dtype, 1)
    if dtype.is_float:
        with np.errstate(invalid="ignore"):
            # Some hardware drops a NaN's mark, but then the whole first run is NaN.
            added_to = (poisoned & np.isnan(first) | np.isnan(first).all()) & ~np.isnan(second)
        # Where a kernel adds zero, the element only looks untouched.
        if (added_to & ~untouched).any():
            cause = "the kernel adds to its output, or reads a buffer before it has written it"
            message = f"{_counted(added_to, tensor)} {ADDED_TO}: {cause}"
            return Finding("unwritten", tensor.name, message)
    if untouched.any():
        message = f"{_counted(untouched, tensor)} were never written"
        return Finding("unwritten", tensor.name, message)
    return None


def differing(tensor: Tensor, first: Array | None, second: Array | None, why: str) -> Finding:
    if first is None or second is None:
        return Finding("nondeterministic", tensor.name, f"only one of two runs gave {tensor.name}")
    bits = DTYPES[tensor.dtype].bits
    changed = _counted(np.asarray(first.view(bits) != second.view(bits)), tensor)
    return Finding("nondeterministic", tensor.name, f"{changed} differ between two runs{why}")
