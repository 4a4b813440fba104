# For a norm over the last axis, or its gradient op.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shapes: [[5, 37]]
- name: vectors
  description: Lengths that a vectorised or unrolled path takes.
  dtypes: [float16, bfloat16, float32]
  shapes: [[12, 64], [10, 768], [4, 4096]]
  data: edge
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[9, 5], [9, 131]]
  data: nonfinite
- name: model_shapes
  description: Shapes for which half kernels have paths of their own.
  dtypes: [float16, bfloat16]
  shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  shapes: [[3, 5, 24]]
  layouts: [transposed, strided, offset, broadcast]
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5], [3, 0]]
