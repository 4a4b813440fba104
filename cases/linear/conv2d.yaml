op: conv2d
golden: live
tags: [linear]
backward: true
cases:
  - name: smoke
    tags: [linear, level0]
    shape: [2, 3, 9, 11]
    attrs: [{}, {stride: 2, padding: 1}]

  - name: shapes
    shapes: edge
    attrs: [{}, {stride: 2, padding: 1, groups: 2}]

  - name: attrs
    shape: {x: [2, 4, 10, 13], weight: [6, 4, 3, 2]}
    attrs:
      - {}
      - {stride: [2, 3]}
      - {stride: [4, 1]}
      - {padding: [1, 2]}
      - {padding: [4, 0]}
      - {dilation: 2}
      - {dilation: [1, 3]}
      - {stride: [3, 2], padding: [2, 1], dilation: [2, 3]}

  - name: common_windows
    description: These often have kernels of their own.
    cases:
      - name: pointwise
        shape: {x: [2, 8, 7, 9], weight: [5, 8, 1, 1]}
        attrs: [{stride: 2}, {padding: 1}]
      - name: three_by_three
        shape: {x: [2, 16, 14, 15], weight: [8, 16, 3, 3]}
        attrs: [{padding: 1}, {padding: 2, dilation: 2}]
      - name: stem
        shape: {x: [1, 3, 20, 23], weight: [4, 3, 7, 7]}
        attrs: {stride: 2, padding: 3}
      - name: depthwise
        shapes: [{x: [2, 5, 9, 11], weight: [5, 1, 3, 3]}, {x: [2, 5, 9, 11], weight: [10, 1, 3, 2]}]
        attrs: [{groups: 5, padding: 1}, {groups: 5, stride: [1, 2], dilation: [2, 1]}]
      - name: grouped
        shape: [2, 6, 7, 9]
        attrs: [{groups: 2}, {groups: 3, dilation: 2, padding: 1}]
      - name: window_over_the_image
        shape: {x: [2, 3, 2, 1], weight: [4, 3, 5, 3]}
        attrs: {padding: 2}

  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shape: [3, 5, 7, 10]
    attrs: {padding: 1}
    data: [random, edge]

  - name: large
    attrs: {padding: 1}
    shapes:
      - {x: [67, 2, 4, 5], weight: [3, 2, 3, 3]}
      - {x: [1, 3, 4, 5], weight: [261, 3, 3, 3]}
      - {x: [1, 1, 67, 263], weight: [2, 1, 3, 3]}

  - name: accumulator
    description: Sums of small whole numbers are exact in float32, in any order, and not in a half.
    dtypes: [float16, bfloat16]
    shapes:
      - {x: [1, 515, 4, 5], weight: [3, 515, 3, 2]}
      - {x: [1, 2, 4, 5], weight: [515, 2, 3, 2]}
      - {x: [9, 2, 19, 23], weight: [3, 2, 2, 2]}
    inputs:
      x: &whole {gen: randint, low: -15, high: 16}
      weight: *whole
      dy: *whole

  - name: products_past_float16
    description: Each product overflows float16, though a sum of two with unlike signs fits.
    dtype: float16
    shape: {x: [1, 2, 3, 5], weight: [9, 2, 1, 1]}
    backward: false
    inputs:
      x: {gen: uniform, low: 260, high: 300}
      weight: {gen: choice, values: [-290, -270, 260, 280]}

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    data: nonfinite
    shape: [2, 3, 9, 11]
    attrs: [{padding: 1}, {stride: 2, groups: 3}]
    inputs: {dy: {gen: gaussian}}

  - name: nonfinite_upstream
    tags: [linear, nonfinite]
    data: nonfinite
    shape: [2, 3, 9, 11]

  - name: empty
    tags: [linear, empty]
    dtypes: [float16, bfloat16, float32]
    shape: [0, 3, 6, 7]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[1, 3, 67, 131], [1, 4, 32, 32]]

  - name: layouts
    tags: [linear, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [2, 4, 7, 8]

  - name: chains
    dtypes: [float32, float16]
    shape: [2, 3, 9, 11]
    backward: false
    cases:
      - {name: then_relu, op: [conv2d, relu]}
      - {name: then_max_pool, op: [conv2d: {padding: 1}, max_pool2d: {kernel: 2}]}
