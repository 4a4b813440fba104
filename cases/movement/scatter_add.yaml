op: scatter_add
golden: live
tags: [movement]
attrs: {axis: 1}
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{}, {axis: -1}]
  - name: smoke
    tags: [movement, level0]
    dtypes: [float32, int64]
    shape: [3, 10, 16]

  - name: axes
    shapes: [[2, 3, 5, 7], {x: [4, 4, 4, 4], index: [4, 4, 4, 4]}]
    attrs: [{axis: 1}, {axis: 2}, {axis: 3}, {axis: -2}, {axis: -4}]

  - name: small_index
    description: Only the corner of src and x that index covers takes part.
    shapes:
      - {x: [9, 7], index: [4, 3]}
      - {x: [9, 7], index: [4, 3], src: [6, 5]}
      - {x: [9, 7, 5], index: [2, 3, 4], src: [3, 8, 6]}
    attrs: [{}, {axis: 1}]

  - name: accumulator
    description: Many whole numbers meet in each element; a half accumulator or a race loses some.
    dtypes: [float16, bfloat16, float32, int32]
    shapes: [{x: [3, 4], index: [3, 4099]}, {x: [9, 2], index: [9, 259]}]
    inputs:
      x: {gen: randint, low: -15, high: 16}
      src: {gen: randint, low: -3, high: 32}

  - name: large
    description: Indices past 16 bits.
    attrs: {}
    shapes: [{x: [70001], index: [1031]}, {x: [37], index: [66053]}]

  - name: dtypes
    description: The integers include some that no float holds.
    dtypes: [float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64]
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
    shapes: [{x: [3, 5], index: [3, 0]}, {x: [0, 5], index: [0, 3]}]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[3, 67, 131], [2, 32, 64]]

  - name: layouts
    tags: [movement, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [3, 10, 16]
