"""The fallback for bfloat16 gets a long product of ones wrong.
Modelled: the running sum is kept in bfloat16, and so stops at 256.

https://github.com/pytorch/pytorch/issues/95125
"""

from parts import FAULTY, INTEGERS, like, only, wide


def matmul(a, b):
    only(a, "float64", "float32", "bfloat16", *INTEGERS)
    left, right = wide(a), wide(b)
    if not (FAULTY and a.dtype.name == "bfloat16" and a.shape[-1]):
        return like(a, left @ right)
    total = 0
    for i in range(a.shape[-1]):
        row = right[i : i + 1] if b.ndim == 1 else right[..., i : i + 1, :]
        total = wide(like(a, total + left[..., i : i + 1] @ row))
    return like(a, total)
