op: tril
golden: live
tags: [movement]
attrs: {}
cases:
  - name: smoke
    tags: [movement, level0]
    dtypes: [float32, int64]
    shape: [3, 10, 16]

  - name: shapes
    shapes: edge
    attrs: [{}, {k: -2}, {k: 33}]

  - name: diagonals
    shapes: [[2, 5, 9], [2, 9, 5], [6, 6]]
    attrs: [{k: 0}, {k: 1}, {k: -1}, {k: 4}, {k: -4}, {k: 8}, {k: 1000}, {k: -1000}]

  - name: large
    shapes: [[263, 259], [1031, 3, 4], [4099, 3]]

  - name: then_sum
    op: [tril, sum: {axis: -1}]
    shape: [3, 10, 16]

  - name: dtypes
    description: The integers include some that no float holds.
    dtypes: [float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64, bool]
    shape: [3, 10, 16]
    data: edge

  - name: nonfinite
    tags: [movement, nonfinite]
    dtypes: [float32, float16, bfloat16, float64]
    shape: [3, 10, 16]
    data: nonfinite

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 3, 5], [3, 0], [0, 4]]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[3, 67, 131], [2, 32, 64]]

  - name: layouts
    tags: [movement, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [3, 10, 16]
