# For an activation's `_grad` op.
- name: gradient_alone
  backward: false
  dtypes: [float16, float32]
  shape: [5, 67]
  data: edge
