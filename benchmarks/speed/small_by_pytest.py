"""The same 5,000 checks as parametrised pytest, with one run of each kernel and no guards."""

import numpy as np
import pytest
import small_kernels as kernels

ATTRS = {"softmax": {"axis": -1}, "sum": {"axis": None, "keepdims": False}}


@pytest.mark.parametrize("columns", range(1, 51))
@pytest.mark.parametrize("rows", range(1, 11))
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["relu", "tanh", "maximum", "softmax", "sum"])
def test_kernel(op, dtype, rows, columns):
    random, kernel = np.random.RandomState(0), getattr(kernels, op)
    inputs = [
        random.normal(size=(rows, columns)).astype(dtype) for _ in range(1 + (op == "maximum"))
    ]
    expected = kernel(*(x.astype(np.float64) for x in inputs), **ATTRS.get(op, {}))
    np.testing.assert_allclose(kernel(*inputs, **ATTRS.get(op, {})), expected, rtol=1e-4, atol=1e-5)
