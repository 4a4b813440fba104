# For an op over windows of an image.
- name: smoke
  tags: [level0]
  dtypes: [float32, float16]
  shape: [2, 3, 9, 12]
- name: shapes
  shapes: edge
  data: [random, edge]
  attrs: [{kernel: 2}, {kernel: [3, 4], stride: [2, 3], padding: [1, 2], ceil_mode: true}]
- name: dtypes
  dtypes: [float16, bfloat16, float32, float64]
  shape: [2, 5, 9, 12]
  data: [random, edge]
- name: large
  shapes: [[1, 1, 259, 263], [67, 17, 4, 5], [1, 1031, 3, 4], [1, 1, 3, 4099]]
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32]
  data: nonfinite
  shape: [2, 5, 9, 20]
  attrs: [{kernel: 2}, {kernel: 3, stride: 2, padding: 1, ceil_mode: true}]
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shape: [0, 3, 6, 7]
- name: long_halves  # with a partial block, and with none
  dtypes: [float16, bfloat16]
  shapes: [[1, 3, 67, 131], [1, 4, 32, 32]]
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  layouts: [transposed, strided, offset, broadcast]
  shape: [2, 3, 7, 8]
  attrs: [{kernel: 2}, {kernel: 3, stride: 1, padding: 1}]
