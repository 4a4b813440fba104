op: mse_loss
golden: live
tags: [loss]
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
  - name: smoke
    tags: [loss, level0]
    dtypes: [float16, float32]
    shapes: [[5, 37]]
  - name: smoke_each
    tags: [loss, level0]
    shapes: [[5, 37]]
    attrs: {reduction: none}
  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[7], [5, 67], [1024]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    data: [random, edge]
  - name: long
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8219]]
    attrs: [{reduction: mean}, {reduction: sum}]
    data: [edge, absorbed]
  - name: past_16_bits
    shapes: [[65543]]
    attrs: [{reduction: mean}, {reduction: sum}]
    data: tail
  - name: offset
    description: x² − 2·x·target + target² cancels here.
    dtypes: [float32, float64]
    shapes: [[5, 67]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    data: offset
  - name: nonfinite
    tags: [loss, nonfinite]
    dtypes: [float16, bfloat16, float32]
    shapes: [[5, 67]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    data: nonfinite
  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[17, 1031], [4, 1024]]
  - name: layouts
    tags: [loss, layout]
    dtypes: [float16, bfloat16, float32]
    shapes: [[3, 5, 24]]
    layouts: [transposed, strided, offset, broadcast]
  - name: matrix_layouts
    tags: [loss, layout]
    shapes: [[6, 40]]
    layouts: [transposed, strided, offset]
    attrs: {reduction: none}
  - name: empty
    tags: [loss, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[3, 0]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
