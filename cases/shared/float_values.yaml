# Ordinary and hard values in each float type.
- name: values
  dtypes: [float16, bfloat16, float32, float64]
  shape: [2, 1031]
  data: [random, edge]
