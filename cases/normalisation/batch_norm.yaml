op: batch_norm
golden: live
tags: [normalisation]
include: ../shared/channels.yaml
cases:
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[5, 9], [4, 4, 4, 4], [3, 10, 5, 7], [2, 5, 33, 32]]
    data: [random, edge]
  - name: past_16_bits
    shapes: [[2, 3, 11003]]
  - name: eps
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8, 3, 5]]
    attrs: [{eps: 0.5}, {eps: 1e-3}]
    data: [random, edge]
  - name: nonfinite
    tags: [normalisation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[5, 9], [3, 6, 5, 7]]
    data: nonfinite
  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[1, 3, 67, 131], [1, 4, 32, 32]]
  - name: empty
    tags: [normalisation, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 3, 4], [2, 3, 0]]
  - name: then_relu
    op: [batch_norm, relu]
    dtypes: [float16, float32]
    shapes: [[2, 6, 5, 7]]
