# optest run cases/ --op relu --op softmax -b examples/cuda/kernels.yaml:emulate
# On a GPU, leave out `:emulate`.
type: cuda
kernels:
  - op: relu
    dtypes: [float32, float16, bfloat16]
    source: relu.cu
    grid: ceil_div(x.size, 256)
    block: 256
    call: relu<OPTEST_T>(x, y, int32(x.size))

  - op: softmax
    dtypes: [float32]
    when: axis == -1 and x.size > 0
    source: softmax.cu
    call: ops::softmax(x, y, int32(x.size // x.shape[-1]), int32(x.shape[-1]), stream)
    success: 0
