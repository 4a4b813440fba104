# Values for an activation with no attrs, and for its gradient.
- name: values
  dtypes: [float16, bfloat16, float32, float64]
  shape: [2, 1031]
  data: [random, edge]
- name: large
  shape: [521, 1021]
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shape: [131]
  data: nonfinite
