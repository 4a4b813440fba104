type: c
flags: [-O2, -march=native]
kernels:
  - op: prelu_grad
    dtypes: [float16, float32]
    source: prelu_grad.c
    call: >-
      prelu_grad(dy, x, w, dx, dw, int64(x.shape[0]), int64(x.shape[1]),
      int64(x.shape[2] * x.shape[3]))
