# For an op over rows of logits.
- name: smoke_backward
  tags: [level0]
  shapes: [[4, 19]]
  backward: true
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [random, tail, absorbed]
- name: past_16_bits
  shapes: [[1, 65543], [65543, 2]]
  data: tail
- name: axes
  shapes: [[4, 4, 4], [3, 11, 5, 2]]
  attrs: [{axis: 0}, {axis: 1}, {axis: -2}]
  data: [random, edge]
- name: nonfinite_long
  tags: [nonfinite]
  shapes: [[9, 2], [9, 32], [9, 2051]]
  data: nonfinite
- name: masked
  tags: [nonfinite]
  shapes: [[2, 8219]]
  data: masked
- name: far_below
  description: Rows below the -10000 at which some kernels start their running maximum.
  dtypes: [float16, bfloat16, float32]
  shapes: [[5, 37]]
  inputs: {x: {gen: gaussian, mean: -12000, sigma: 8}}
- name: model_shapes
  description: Shapes for which half kernels have paths of their own.
  dtypes: [float16, bfloat16]
  shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8], [1, 50257]]
- name: matrix_layouts
  tags: [layout]
  shapes: [[6, 40]]
  layouts: [transposed, strided, offset]
  attrs: {axis: 0}
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5], [3, 0]]
- name: backward
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[9, 33], [2, 3, 260]]
  data: random
  backward: true
- name: backward_hard
  shapes: [[9, 35]]
  attrs: [{axis: -1}, {axis: 0}]
  data: edge
  backward: true
