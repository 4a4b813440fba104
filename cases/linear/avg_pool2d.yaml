op: avg_pool2d
golden: live
tags: [linear]
attrs: {kernel: 3, stride: 2, padding: 1}
cases:
  - name: smoke
    tags: [linear, level0]
    dtypes: [float32, float16]
    shape: [2, 3, 9, 12]

  - name: shapes
    shapes: edge
    data: [random, edge]
    attrs: [{kernel: 2}, {kernel: [3, 4], stride: [2, 3], padding: [1, 2], ceil_mode: true}]

  - name: attrs
    description: With ceil_mode, a last window may hang over the edge, or be dropped.
    shapes: [[2, 3, 7, 10], [1, 2, 8, 5]]
    data: edge
    attrs:
      - {kernel: 1}
      - {kernel: 1, stride: 2, ceil_mode: true}
      - {kernel: [2, 3]}
      - {kernel: 3, stride: 1, padding: 1}
      - {kernel: 2, stride: [3, 1]}
      - {kernel: [5, 2], stride: 2, padding: [2, 0]}
      - {kernel: 2, ceil_mode: true}
      - {kernel: 2, padding: 1, ceil_mode: true}
      - {kernel: 3, stride: 2, padding: 1}
      - {kernel: 3, stride: 2, padding: 1, ceil_mode: true}
      - {kernel: 3, stride: 2, padding: 1, count_include_pad: false}
      - {kernel: [4, 3], stride: 1, padding: [2, 1], count_include_pad: false}
      - {kernel: 3, stride: 2, padding: 1, ceil_mode: true, count_include_pad: false}
      - {kernel: 2, ceil_mode: true, count_include_pad: false}

  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 5, 9, 12]
    data: [random, edge]

  - name: large
    shapes: [[1, 1, 259, 263], [67, 17, 4, 5], [1, 1031, 3, 4], [1, 1, 3, 4099]]

  - name: wide_window
    description: A half-precision accumulator stalls or overflows.
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1, 5, 37, 67]
    attrs: [{kernel: [37, 67]}, {kernel: [9, 11], stride: 7, padding: 3}]
    data: edge

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    data: nonfinite
    shape: [2, 5, 9, 20]
    attrs: [{kernel: 2}, {kernel: 3, stride: 2, padding: 1, ceil_mode: true}]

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
    shape: [2, 3, 7, 8]
    attrs: [{kernel: 2}, {kernel: 3, stride: 1, padding: 1}]
