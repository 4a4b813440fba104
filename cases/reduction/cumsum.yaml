op: cumsum
golden: live
tags: [reduction]
include: [../shared/rows.yaml, ../shared/integer_rows.yaml]
cases:
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
    data: [random, edge]
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [whole, random]
  - name: past_16_bits
    shapes: [[1, 65543], [65543, 2]]
    data: whole
  - name: axes
    shapes: [[4, 4, 4], [3, 11, 5, 2]]
    attrs: [{axis: 0}, {axis: 1}, {axis: -2}]
    data: [random, edge]
  - name: nonfinite_long
    tags: [reduction, nonfinite]
    shapes: [[9, 2], [9, 32], [9, 2051]]
    data: nonfinite
  - name: matrix_layouts
    tags: [reduction, layout]
    shapes: [[6, 40]]
    layouts: [transposed, strided, offset]
    attrs: {axis: 0}
  - name: empty
    tags: [reduction, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5], [3, 0]]
