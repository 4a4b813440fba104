# The built-in `cuda` backend. It is an ordinary backend file: copy this folder to start your own.
type: cuda
dtypes: [float32, float16, bfloat16]
block: 256
kernels:
  - op: relu
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: relu<OPTEST_T>(x, y, int64(x.size))
  - op: relu_grad
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: relu_grad<OPTEST_T>(x, dy, dx, int64(x.size))
  - op: hswish
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: hswish<OPTEST_T>(x, y, int64(x.size))
  - op: hswish_grad
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: hswish_grad<OPTEST_T>(x, dy, dx, int64(x.size))
  - op: tanh
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: tanh_forward<OPTEST_T>(x, y, int64(x.size))
  - op: tanh_grad
    source: activation.cu
    grid: ceil_div(y.size, 1024)
    call: tanh_grad<OPTEST_T>(y, dy, dx, int64(y.size))
  - op: prelu
    source: activation.cu
    grid: ceil_div(x.size, 1024)
    call: prelu<OPTEST_T>(x, w, y, int64(x.size), int64(w.size), int64(prod(x.shape[2:])))
  - op: prelu_grad
    source: activation.cu
    scratch: {parts: "float32[x.size // 4096 + w.size]"}
    call:
      - grid: ceil_div(x.size, 4096)
        call: prelu_grad<OPTEST_T>(dy, x, w, dx, parts, int64(x.size), int64(w.size),
          int64(prod(x.shape[2:])))
      - grid: ceil_div(w.size, 256)
        call: add_parts<OPTEST_T>(parts, dw, int64(w.size), int64(x.size // max(w.size, 1)))

  - op: maximum
    source: selection.cu
    when: out.ndim <= 8
    grid: ceil_div(out.size, 1024)
    call: choose<Maximum, OPTEST_T>(x, y, out, struct(int64(with_rank(x.shape, 8))),
      struct(int64(with_rank(y.shape, 8))), struct(int64(with_rank(out.shape, 8))))
  - op: minimum
    source: selection.cu
    when: out.ndim <= 8
    grid: ceil_div(out.size, 1024)
    call: choose<Minimum, OPTEST_T>(x, y, out, struct(int64(with_rank(x.shape, 8))),
      struct(int64(with_rank(y.shape, 8))), struct(int64(with_rank(out.shape, 8))))

  # The first entry that takes a test is used, so the quick cases come first.
  - op: maximum_grad
    source: selection.cu
    when: x.shape == y.shape
    grid: ceil_div(x.size, 1024)
    call: route<Maximum, OPTEST_T>(x, y, dout, dx, dy, int64(x.size))
  - op: minimum_grad
    source: selection.cu
    when: x.shape == y.shape
    grid: ceil_div(x.size, 1024)
    call: route<Minimum, OPTEST_T>(x, y, dout, dx, dy, int64(x.size))
  - op: maximum_grad
    source: selection.cu
    when: dout.ndim <= 8
    scratch: &parts
      x_parts: float32[dout.size // 4096 + x.size]
      y_parts: float32[dout.size // 4096 + y.size]
    call:
      - grid: ceil_div(dout.size, 4096)
        call: route_sums<Maximum, OPTEST_T>(x, y, dout, x_parts, y_parts,
          struct(int64(with_rank(x.shape, 8))), struct(int64(with_rank(y.shape, 8))),
          struct(int64(with_rank(dout.shape, 8))))
      - &finish_dx
        grid: ceil_div(x.size, 256)
        call: add_parts<OPTEST_T>(x_parts, dx, int64(x.size), int64(dout.size // max(x.size, 1)))
      - &finish_dy
        grid: ceil_div(y.size, 256)
        call: add_parts<OPTEST_T>(y_parts, dy, int64(y.size), int64(dout.size // max(y.size, 1)))
  - op: minimum_grad
    source: selection.cu
    when: dout.ndim <= 8
    scratch: *parts
    call:
      - grid: ceil_div(dout.size, 4096)
        call: route_sums<Minimum, OPTEST_T>(x, y, dout, x_parts, y_parts,
          struct(int64(with_rank(x.shape, 8))), struct(int64(with_rank(y.shape, 8))),
          struct(int64(with_rank(dout.shape, 8))))
      - *finish_dx
      - *finish_dy

  - op: dropout
    source: dropout.cu
    grid: ceil_div(x.size, 1024)
    call: dropout<OPTEST_T>(x, y, mask, int64(x.size), float32(p), uint64(seed))
  - op: dropout_grad
    source: dropout.cu
    grid: ceil_div(dy.size, 1024)
    call: dropout_grad<OPTEST_T>(dy, mask, dx, int64(dy.size), float32(p))

  - op: softmax
    source: softmax.cu
    grid: ceil_div(x.size, max(x.shape[axis], 2048))
    call: softmax<OPTEST_T>(x, y, int64(x.size), int64(x.shape[axis]),
      int64(prod(x.shape[axis:][1:])))
  - op: softmax_grad
    source: softmax.cu
    grid: ceil_div(y.size, max(y.shape[axis], 2048))
    call: softmax_grad<OPTEST_T>(y, dy, dx, int64(y.size), int64(y.shape[axis]),
      int64(prod(y.shape[axis:][1:])))

  - op: sum
    source: sum.cu
    when: x.ndim <= 8
    scratch: {parts: "float32[x.size // 4096 + y.size]"}
    call:
      - grid: ceil_div(x.size, 4096)
        call: sum<OPTEST_T>(x, parts, struct(int64(with_rank(x.shape, 8))),
          struct(int64(with_rank(reduced(x.shape, axis), 8))))
      - grid: ceil_div(y.size, 256)
        call: add_parts<OPTEST_T>(parts, y, int64(y.size), int64(x.size // max(y.size, 1)))

  # A vector is one row of a, or one column of b.
  - op: matmul
    source: matmul.cu
    when: max(a.ndim, b.ndim) <= 10
    tune: {TILE: [64, 32, 128]}
    grid: prod(out.shape[:-2]) * ceil_div(prod(out.shape[-2:-1]), TILE)
      * ceil_div(out.shape[-1], TILE)
    call: matmul<OPTEST_T>(a, b, out, int64(prod(a.shape[-2:-1])), int64(a.shape[-1]),
      int64(b.shape[-1] if b.ndim > 1 else 1), struct(int64(with_rank(a.shape[:-2], 8))),
      struct(int64(with_rank(b.shape[:-2], 8))),
      struct(int64(with_rank(out.shape[:max(a.ndim, b.ndim, 2) - 2], 8))))
