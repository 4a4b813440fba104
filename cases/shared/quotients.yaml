# For an op that rounds a quotient to a whole number.
- name: values
  dtypes: [float16, bfloat16, float32, float64]
  shape: [2, 1031]
  data: [random, edge, whole]
- name: scalar_divisor  # often a path of its own
  dtypes: [float16, bfloat16, float32, float64, int32]
  shape: {x: [1031], y: []}
  inputs: {y: {gen: constant, value: 3}}
  data: whole
- name: integers
  dtypes: [int8, uint8, int16, int32, int64]
  shape: [5, 1031]
  data: [edge, whole]
- name: broadcast_integers
  dtype: int32
  shape: {x: [9, 9], y: [9, 1]}
