# For the `_grad` op of an op over rows of logits.
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 2], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [tail, absorbed, whole]
- name: axes
  shapes: [[4, 4, 4], [3, 11, 5, 2]]
  attrs: [{axis: 0}, {axis: 1}, {axis: -2}]
  data: [random, edge]
- name: model_shapes
  description: Shapes for which half kernels have paths of their own.
  dtypes: [float16, bfloat16]
  shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8], [1, 50257]]
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5], [3, 0]]
