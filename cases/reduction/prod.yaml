op: prod
golden: live
tags: [reduction]
attrs: {axis: -1}
include: [../shared/rows.yaml, ../shared/reduction.yaml]
cases:
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: edge
  - name: past_16_bits
    shapes: [[1, 65543], [65543, 2]]
    data: random
  - name: all_axes_long
    attrs: {axis: null}
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4099]]
    data: edge
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
  - name: empty
    tags: [reduction, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5], [3, 0]]
  - name: empty_axes
    tags: [reduction, empty]
    shapes: [[0, 3]]
    attrs: [{axis: 0}, {axis: null}]
  - name: integers
    dtypes: [int32, int64]
    shapes: [[15, 33], [3, 1025]]
    data: [random, edge]
  - name: narrow_integers
    dtypes: [int8, int16, uint8]
    shapes: [[15, 9]]
    data: edge
