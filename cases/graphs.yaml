# Several ops at once, with more than one way from the inputs to the outputs.
golden: live
tags: [graph]
dtypes: [float16, bfloat16, float32]
backward: true
cases:
  - {op: [silu, mul], shape: [5, 67]}
  - {op: [rms_norm, matmul], shapes: [[9, 33], [3, 5, 260]]}
  - name: residual_block
    graph:
      h: gelu(linear(x, weight, bias))
      y: x + h @ down
    sizes: {M: 9, K: [33, 260]}
    shape: {x: [M, K], weight: [2 * K, K], down: [2 * K, K]}
