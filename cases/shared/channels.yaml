# For a norm with a parameter for each channel.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shapes: [[2, 6, 5, 7]]
- name: shapes
  shapes: edge
  data: [random, edge]
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  shapes: [[2, 6, 4, 6]]
  layouts: [transposed, strided, offset, broadcast]
