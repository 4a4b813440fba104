op: mean
golden: live
tags: [reduction]
attrs: {axis: -1}
include: [../shared/rows.yaml, ../shared/reduction.yaml, ../shared/sums.yaml]
cases:
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [whole, tail, offset]
  - name: all_axes_long
    attrs: {axis: null}
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4099]]
    data: [whole, tail, offset]
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
  - name: of_squares
    op: [square, mean]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
