# Shapes and layouts for two operands that broadcast.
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
- name: large
  shape: [521, 1021]
- name: five_axes
  dtypes: [float32, float64]
  shape: [3, 3, 3, 5, 67]
  backward: false
- name: operand_paths  # a bias row, a column and a scalar, in whole vectors
  dtypes: [float16, bfloat16]
  shapes: [{x: [8, 64], y: [64]}, {x: [8, 64], y: [8, 1]}, {x: [8, 64], y: []}]
  backward: false
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  shape: [3, 6, 35]
  layouts: [transposed, strided, offset, broadcast]
- name: six_axes
  shape: {x: [2, 1, 3, 1, 2, 3], y: [3, 1, 4, 1, 3]}
- name: broadcast_layouts
  tags: [layout]
  shapes: [{x: [4, 6, 35], y: [6, 1]}, {x: [4, 1, 35], y: [6, 35]}]
  layouts: [transposed, strided]
