# For a norm over the last axis, forward and by autodiff.
- name: smoke_backward
  tags: [level0]
  shapes: [[4, 19]]
  backward: true
- name: lengths
  shapes: edge
  data: [random, edge]
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [random, tail, absorbed, tiny]
- name: past_16_bits
  shapes: [[1, 65543], [65543, 2]]
  data: random
- name: eps
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[4, 40]]
  attrs: [{eps: 0.5}, {eps: 0}]
  data: [random, tiny]
- name: nonfinite_long
  tags: [nonfinite]
  shapes: [[9, 2], [9, 32], [9, 2051]]
  data: nonfinite
- name: matrix_layouts
  tags: [layout]
  shapes: [[6, 40]]
  layouts: [transposed, strided, offset]
- name: backward
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[9, 33], [2, 3, 260]]
  data: [random, tiny]
  backward: true
