# For a `_grad` op that works from the forward output.
- name: gradient_alone
  backward: false
  dtypes: [float16, bfloat16, float32, float64]
  shape: [5, 67]
  data: [random, edge]
- name: gradient_shapes
  backward: false
  dtypes: [float16, float32]
  shapes: [[0], [4, 1024], [66053]]
- name: gradient_layouts
  tags: [layout]
  backward: false
  dtypes: [float16, bfloat16, float32]
  shape: [6, 35]
  layouts: [transposed, strided, offset, broadcast]
- name: gradient_nonfinite
  tags: [nonfinite]
  backward: false
  shape: [131]
  data: nonfinite
