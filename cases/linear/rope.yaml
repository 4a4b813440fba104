op: rope
golden: live
tags: [linear]
attrs: [{}, {interleaved: true}]
include: ../shared/edge_shapes.yaml
cases:
  - name: smoke
    tags: [linear, level0]
    shape: [2, 3, 5, 16]

  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 3, 9, 38]
    data: [random, edge]

  - name: large
    shapes: [[2, 5, 131, 64], [3, 67, 2, 8]]

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    shape: [2, 3, 5, 14]
    data: nonfinite

  - name: empty
    tags: [linear, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 3, 5, 8], [2, 3, 0, 8]]

  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[1, 3, 131, 66], [1, 2, 32, 64]]

  - name: model_shapes
    description: The head widths for which fused kernels are built.
    dtypes: [float16, bfloat16]
    attrs: [{}, {interleaved: true}]
    shapes: [[1, 2, 9, 64], [1, 2, 9, 128]]

  - name: layouts
    tags: [linear, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shape: [2, 3, 5, 16]

  - name: then_transpose
    op: [rope, transpose: {axes: [0, 2, 1, 3]}]
    shape: [2, 3, 5, 16]
