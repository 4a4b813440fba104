# For an op that gives the place of an extreme.
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 2], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: long_rows
  description: The last element wins, or the first of equals that are far apart.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[3, 8219]]
  data: [tail, ties]
- name: past_16_bits
  shapes: [[1, 65543], [65543, 2]]
  data: tail
- name: axes
  shapes: [[4, 4, 4], [3, 11, 5, 2]]
  attrs: [{axis: 0}, {axis: 1, keepdims: true}, {axis: -2}, {axis: -1, keepdims: true}]
  data: [random, edge]
- name: nonfinite_long
  tags: [nonfinite]
  shapes: [[9, 2], [9, 32], [9, 2051]]
  data: nonfinite
- name: matrix_layouts
  tags: [layout]
  shapes: [[6, 40]]
  layouts: [transposed, strided, offset]
  attrs: {axis: 0}
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5]]
