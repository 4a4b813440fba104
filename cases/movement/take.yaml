op: take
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
    shapes: [[2, 3, 5, 7], {x: [4, 4, 4, 4], index: [4]}]
    attrs: [{axis: 1}, {axis: 2}, {axis: 3}, {axis: -2}, {axis: -4}]

  - name: index_shapes
    shapes:
      - {x: [9, 7, 5], index: []}
      - {x: [9, 7, 5], index: [1]}
      - {x: [9, 7, 5], index: [2, 3]}
      - {x: [9, 7, 5], index: [1031]}
    attrs: [{}, {axis: 1}, {axis: -1}]

  - name: large
    description: Indices past 16 bits, and wide rows.
    attrs: {}
    shapes: [{x: [70001, 2], index: [259]}, {x: [5, 4099], index: [7]}, {x: [5], index: [66053]}]
    data: [random, edge]

  - name: then_sum
    op: [take: {axis: 0}, sum: {axis: 1}]
    attrs: {}
    shape: {x: [37, 16], index: [5, 7]}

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
    shapes: [{x: [3, 5], index: [0]}, {x: [0, 5], index: [3]}, {x: [3, 0], index: [0]}]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[3, 67, 131], [2, 32, 64]]

  - name: layouts
    tags: [movement, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [3, 10, 16]
