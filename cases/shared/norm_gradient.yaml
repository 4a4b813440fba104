# For a norm's `_grad` op.
- name: lengths
  shapes: [[37], [9, 3], [9, 9], [8, 32], [130, 7], [4, 4, 4], [2, 3, 5, 11], [8, 257], [7, 1025]]
  data: [random, edge]
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 3], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [tail, absorbed]
- name: many_rows
  description: A narrow accumulator, or a lost row, in the sums over rows.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2051, 6], [3, 87, 16]]
  data: whole
- name: eps
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[4, 40]]
  attrs: [{eps: 0.5}, {eps: 1e-8}]
  data: [random, tiny]
