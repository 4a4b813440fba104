"""The usual hand-written test of prelu_grad: `prelu_by_hand.py LIBRARY DTYPE BATCH`."""

import ctypes
import sys

import numpy as np

library, dtype, batch = sys.argv[1], np.dtype(sys.argv[2]), int(sys.argv[3])
shape = (batch, 64, 112, 112)
random = np.random.RandomState(0)
dy = random.normal(-0.01, 0.001, shape).astype(dtype)
x = random.normal(0, 0.001, shape).astype(dtype)
w = random.uniform(0, 1, 64).astype(dtype)

dx, dw = np.empty_like(x), np.empty_like(w)
pointers = [ctypes.c_void_p(array.ctypes.data) for array in (dy, x, w, dx, dw)]
ctypes.CDLL(library).prelu_grad(*pointers, *map(ctypes.c_int64, (batch, 64, 112 * 112)))

expected_dx = np.where(x >= 0, dy, dy * w.reshape(1, -1, 1, 1))
expected_dw = np.where(x < 0, dy * x, 0).sum((0, 2, 3), dtype=np.float32).astype(dtype)
rtol, atol = (5e-3, 2e-7) if dtype == np.float16 else (1e-4, 1e-8)
assert np.allclose(dx, expected_dx, rtol, atol)
assert np.allclose(dw, expected_dw, rtol, atol)
