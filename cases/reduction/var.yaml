op: var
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
    data: [tail, absorbed]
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
    data: [tail, absorbed]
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
    shapes: [[0, 5], [3, 0]]
  - name: empty_axes
    tags: [reduction, empty]
    shapes: [[0, 3]]
    attrs: [{axis: 0}, {axis: null}]
  - name: correction
    dtypes: [float16, float32]
    shapes: [[5, 7]]
    attrs: [{axis: -1}, {axis: -1, correction: 0}, {axis: 0, correction: 2}, {correction: 0}]
  - name: correction_long
    shapes: [[3, 1025], [3, 1]]
    attrs: {axis: -1, correction: 0}
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [8, 600]]
    data: offset
  - name: offset_all_axes
    attrs: {axis: null}
    shapes: [[7, 9]]
    data: offset
