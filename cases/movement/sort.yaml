op: sort
golden: live
tags: [movement]
attrs: [{}, {descending: true}]
cases:
  - name: smoke
    tags: [movement, level0]
    dtypes: [float32, int64]
    shape: [9, 37]

  - name: shapes
    shapes: edge
    data: edge

  - name: axes
    shapes: [[3, 5, 7], [4, 4, 4], [67, 33, 2]]
    attrs: [{axis: 0}, {axis: 1}, {axis: -2, descending: true}, {axis: 2}]

  - name: large
    description: Indices past 16 bits, and many rows.
    attrs: {}
    shapes: [[66053], [4099, 3], [3, 2048]]

  - name: long_nonfinite
    description: Padding a row to a power of two with infinities loses real ones, and NaN.
    tags: [movement, nonfinite]
    shape: [3, 1031]
    data: nonfinite

  - name: dtypes
    description: The integers include some that no float holds.
    dtypes: [float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64]
    shape: [9, 37]
    data: edge

  - name: nonfinite
    tags: [movement, nonfinite]
    dtypes: [float32, float16, bfloat16, float64]
    shape: [9, 37]
    data: nonfinite

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 5], [3, 0]]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[17, 1031], [4, 1024]]

  - name: layouts
    tags: [movement, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [9, 37]
