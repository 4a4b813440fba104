# optest run cases/normalisation cases/linear --op softmax --op rms_norm --op max_pool2d -b examples/c/kernels.yaml
type: c
source: kernels.c
dtypes: [float32]
kernels:
  - op: softmax
    when: axis == -1 and x.size > 0
    call: softmax_f32(x, y, int32(x.size // x.shape[-1]), int32(x.shape[-1]))

  - op: rms_norm
    inplace: {y: x}
    call: rms_norm_inplace(x, weight, size_t(prod(x.shape[:-1])), size_t(x.shape[-1]), float32(eps))

  - op: max_pool2d
    format: nhwc
    success: 0
    call: >
      max_pool_nhwc(
        &struct(int32(x.shape), int32(y.shape),
                int32(pair(kernel)), int32(pair(stride)), int32(pair(padding))),
        x, y)
