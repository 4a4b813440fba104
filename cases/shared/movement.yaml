# For an op that moves elements without changing them.
- name: smoke
  tags: [level0]
  dtypes: [float32, int64]
  shape: [3, 10, 16]
- name: dtypes
  description: The integers include some that no float holds.
  dtypes: [float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64, bool]
  shape: [3, 10, 16]
  data: edge
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float32, float16, bfloat16, float64]
  shape: [3, 10, 16]
  data: nonfinite
- name: long_halves  # with a partial block, and with none
  dtypes: [float16, bfloat16]
  shapes: [[3, 67, 131], [2, 32, 64]]
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  layouts: [transposed, strided, offset, broadcast]
  shape: [3, 10, 16]
