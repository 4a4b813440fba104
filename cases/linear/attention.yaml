op: attention
golden: live
tags: [linear]
backward: true
attrs: [{}, {causal: true}]
cases:
  - name: smoke
    tags: [linear, level0]
    shape: {q: [2, 4, 9, 16], k: [2, 2, 11, 16]}

  - name: shapes
    shapes: edge

  - name: scale
    shape: {q: [2, 3, 5, 16], k: [2, 3, 7, 16]}
    attrs: [{}, {scale: 1}, {scale: 0}, {scale: -0.5}, {scale: 0.1, causal: true}]

  - shape: {q: [1, 4, 19, 16], k: [1, 2, 37, 16]}
    cases:
      - name: dtypes
        dtypes: [float32, float64]
        description: No float32 holds these scales.
        shape: {q: [1, 4, 19, 24], k: [1, 2, 37, 24]}
        attrs: [{scale: 0.3}, {causal: true}]
        data: [random, edge]
      - {name: half, dtypes: [float16, bfloat16]}
      - {name: half_large_scores, dtypes: [float16, bfloat16], data: edge, backward: false}

  - name: products_past_float16
    description: q·k overflows float16 before it is scaled.
    dtype: float16
    shape: {q: [1, 2, 5, 16], k: [1, 2, 7, 16]}
    attrs: {scale: 6.103515625e-5}
    inputs:
      q: &wide {gen: gaussian, sigma: 100}
      k: *wide

  - name: tiles
    description: The running maximum rises and falls across several tiles of keys.
    shapes: [{q: [1, 1, 7, 32], k: [1, 1, 515, 32]}, {q: [1, 1, 259, 8], k: [1, 1, 67, 8]}]
    data: edge

  - name: large
    attrs: {causal: true}
    shapes:
      - {q: [1, 1, 128, 64], k: [1, 1, 128, 64]}
      - {q: [1, 1, 263, 8], k: [1, 1, 263, 8]}
      - {q: [1, 1, 1031, 8], k: [1, 1, 5, 8]}
      - {q: [3, 34, 3, 8], k: [3, 17, 4, 8]}

  - name: decode
    dtypes: [float16, float32]
    attrs: {}
    backward: false
    shapes: [{q: [2, 4, 1, 128], k: [2, 2, 67, 128]}, {q: [1, 2, 1, 8], k: [1, 1, 4099, 8]}]

  - name: accumulator
    description: The terms are nearly equal, so a half accumulator keeps rounding the same way.
    dtypes: [float16, bfloat16]
    attrs: {}
    inputs:
      q: {gen: uniform, low: 0.01, high: 0.03}
    cases:
      - name: over_keys
        shape: {q: [1, 1, 3, 16], k: [1, 1, 8209, 16]}
        data: edge
        inputs: {k: {gen: gaussian}}
        backward: false
      - name: gradient_over_keys
        shape: {q: [1, 1, 3, 8], v: [1, 1, 8209, 8]}
        inputs:
          v: {gen: gaussian, miu: 0.25}
          k: {expr: v}
          dout: &positive {gen: uniform, low: 1.3, high: 1.4}
      - name: gradient_over_queries
        shape: {q: [1, 1, 8209, 8], k: [1, 1, 3, 8]}
        inputs: {dout: *positive}
      - name: over_width
        shape: {q: [1, 1, 9, 256], k: [1, 1, 5, 256]}
        inputs: {q: &near_one {gen: uniform, low: 0.5, high: 1}, k: *near_one}
        backward: false

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    shape: {q: [1, 3, 9, 16], k: [1, 3, 19, 16]}
    data: nonfinite
    backward: false

  - name: nonfinite_gradient
    tags: [linear, nonfinite]
    shape: {q: [1, 3, 1, 16], k: [1, 3, 19, 16]}
    attrs: {}
    data: nonfinite
    inputs: {v: {gen: gaussian}, dout: {gen: gaussian}}

  - name: empty
    tags: [linear, empty]
    dtypes: [float16, bfloat16, float32]
    attrs: {}
    shapes:
      - {q: [0, 2, 3, 8], k: [0, 2, 5, 8]}
      - {q: [1, 2, 0, 8], k: [1, 2, 5, 8]}
      - {q: [1, 2, 3, 8], k: [1, 2, 0, 8]}

  - name: model_shapes
    description: The head widths for which fused kernels are built.
    dtypes: [float16, bfloat16]
    attrs: [{}, {causal: true}]
    shapes:
      - {q: [1, 2, 128, 64], k: [1, 1, 128, 64]}
      - {q: [1, 1, 67, 128], k: [1, 1, 67, 128]}
    backward: false

  - name: layouts
    tags: [linear, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    attrs: {}
    shape: {q: [2, 4, 5, 16], k: [2, 2, 7, 16]}
