# Values for an elementwise op, forward only.
- name: values
  dtypes: [float16, bfloat16, float32, float64]
  shape: [3, 1031]
  data: [random, edge]
- name: large
  shape: [1031, 1021]
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shape: [259]
  data: nonfinite
