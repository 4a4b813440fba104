# Ordinary, non-finite and empty operands, forward only.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shape: {x: [5, 67], y: [67]}
  data: edge
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shape: [1027]
  data: nonfinite
- name: empty
  tags: [empty]
  shapes: [[0], {x: [3, 0, 5], y: [5]}, {x: [1, 4], y: [0, 1]}]
