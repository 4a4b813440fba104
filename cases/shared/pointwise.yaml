# Shapes and layouts for an elementwise op.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shape: [5, 67]
  data: edge
- name: shapes
  dtypes: [float16, float32]
  shapes: edge
- name: long_and_hard  # a path for long tensors meets the hard values too
  dtypes: [bfloat16, float32]
  shape: [17, 1031]
  data: edge
- name: whole_blocks  # a path for sizes that need no bounds check
  dtypes: [float16, bfloat16, float32]
  shape: [4, 1024]
  data: edge
- name: five_axes
  dtypes: [float32, float64]
  shape: [3, 3, 3, 5, 67]
  backward: false
- name: one_element
  dtype: bfloat16
  shape: [1]
  backward: false
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  shape: [3, 6, 35]
  layouts: [transposed, strided, offset, broadcast]
- name: empty
  tags: [empty]
  shapes: [[0], [3, 0, 5]]
