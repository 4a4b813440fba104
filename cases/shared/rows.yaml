# Lengths, axes and layouts for an op that works along an axis.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shapes: [[5, 37]]
- name: lengths
  shapes: edge
  data: [random, edge]
- name: vectors
  description: Lengths that a vectorised or unrolled path takes.
  dtypes: [float16, bfloat16, float32]
  shapes: [[12, 64], [10, 768], [4, 4096]]
  data: edge
- name: columns
  dtypes: [float16, bfloat16, float32]
  shapes: [[2051, 5]]
  attrs: {axis: 0}
  data: edge
- name: nonfinite_columns
  tags: [nonfinite]
  shapes: [[37, 19]]
  attrs: {axis: 0}
  data: nonfinite
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[9, 5], [9, 131]]
  data: nonfinite
- name: middle_axis
  dtypes: [float16, bfloat16]
  shapes: [[3, 37, 8]]
  attrs: {axis: 1}
- name: five_axes
  shapes: [[2, 3, 2, 5, 7]]
  attrs: {axis: 2}
- name: layouts
  tags: [layout]
  dtypes: [float16, bfloat16, float32]
  shapes: [[3, 5, 24]]
  layouts: [transposed, strided, offset, broadcast]
