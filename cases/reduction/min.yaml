op: min
golden: live
tags: [reduction]
attrs: {axis: -1}
cases:
  - name: smoke
    tags: [reduction, level0]
    dtypes: [float16, float32]
    shapes: [[5, 37]]
  - name: lengths
    shapes: edge
    data: [random, edge]
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
    data: [random, edge]
  - name: vectors
    description: Lengths that a vectorised or unrolled path takes.
    dtypes: [float16, bfloat16, float32]
    shapes: [[12, 64], [10, 768], [4, 4096]]
    data: edge
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [tail, offset]
  - name: past_16_bits
    shapes: [[1, 65543], [65543, 2]]
    data: tail
  - name: axes
    shapes: [[4, 4, 4], [3, 11, 5, 2]]
    attrs:
      - {axis: 0}
      - {axis: 1, keepdims: true}
      - {axis: -2}
      - {axis: -1, keepdims: true}
      - {axis: [0, 2]}
      - {axis: [-1, 1], keepdims: true}
      - {axis: null, keepdims: true}
  - name: columns
    dtypes: [float16, bfloat16, float32]
    shapes: [[2051, 5]]
    attrs: {axis: 0}
    data: edge
  - name: nonfinite_columns
    tags: [reduction, nonfinite]
    shapes: [[37, 19]]
    attrs: {axis: 0}
    data: nonfinite
  - name: all_axes
    attrs: {axis: null}
    shapes: [[], [1], [3, 5, 7], [33, 1025]]
  - name: all_axes_long
    attrs: {axis: null}
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4099]]
    data: [tail, offset]
  - name: all_axes_nonfinite
    tags: [reduction, nonfinite]
    attrs: {axis: null}
    shapes: [[3, 343]]
    data: nonfinite
  - name: nonfinite
    tags: [reduction, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[9, 5], [9, 131]]
    data: nonfinite
  - name: nonfinite_long
    tags: [reduction, nonfinite]
    shapes: [[9, 2], [9, 32], [9, 2051]]
    data: nonfinite
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
  - name: middle_axis
    dtypes: [float16, bfloat16]
    shapes: [[3, 37, 8]]
    attrs: {axis: 1}
  - name: five_axes
    shapes: [[2, 3, 2, 5, 7]]
    attrs: {axis: 2}
  - name: long_integers
    dtypes: [int32, int64]
    shapes: [[2, 4099]]
  - name: layouts
    tags: [reduction, layout]
    dtypes: [float16, bfloat16, float32]
    shapes: [[3, 5, 24]]
    layouts: [transposed, strided, offset, broadcast]
  - name: matrix_layouts
    tags: [reduction, layout]
    shapes: [[6, 40]]
    layouts: [transposed, strided, offset]
    attrs: [{axis: 0}, {axis: null}]
  - name: empty
    tags: [reduction, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5]]
  - name: integers
    dtypes: [int32, int64]
    shapes: [[15, 33], [3, 1025]]
    data: [random, edge]
  - name: narrow_integers
    dtypes: [int8, int16, uint8]
    shapes: [[15, 9]]
    data: edge
