op: concat
golden: live
tags: [movement]
attrs: {axis: 1}
cases:
  - name: smoke
    tags: [movement, level0]
    dtypes: [float32, int64]
    shape: [3, 10, 16]

  - name: shapes
    shapes: edge
    attrs: [{}, {axis: -1}]

  - name: axes
    shapes: [[2, 3, 5, 7], {x: [4, 4, 4, 4], y: [4, 4, 4, 4]}]
    attrs: [{axis: 1}, {axis: 2}, {axis: 3}, {axis: -2}, {axis: -4}]

  - name: seams
    description: The second part starts off any vector boundary, or is the larger one.
    dtypes: [float16, float32, int8, int64]
    data: edge
    shapes: [{x: [5, 3], y: [5, 64]}, {x: [5, 64], y: [5, 3]}, {x: [3, 1], y: [3, 1031]}]

  - name: large
    shapes: [{x: [66053, 1], y: [66053, 2]}, {x: [1, 66053], y: [1, 7]}]

  - name: then_softmax
    op: [concat, softmax]
    shape: [9, 33]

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
    dtypes: [float16, bfloat16, float32]
    shapes: [{x: [3, 0], y: [3, 5]}, {x: [3, 5], y: [3, 0]}, {x: [0, 2], y: [0, 5]}]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[3, 67, 131], [2, 32, 64]]

  - name: layouts
    tags: [movement, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [3, 10, 16]
