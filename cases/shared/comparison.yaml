# For an op that compares its operands.
- name: values
  dtypes: [float16, bfloat16, float32, float64]
  shape: [2, 1031]
  data: [edge, adjacent]
- name: integers
  dtypes: [int8, uint8, int16, int32, int64]
  shape: [5, 1031]
  backward: false
  data: [edge, adjacent]
- name: broadcast_integers
  dtype: int32
  shape: {x: [9, 9], y: [9, 1]}
  backward: false
