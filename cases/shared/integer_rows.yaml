# For an op along an axis that takes integers too.
- name: model_shapes
  description: Shapes for which half kernels have paths of their own.
  dtypes: [float16, bfloat16]
  shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
- name: long_integers
  dtypes: [int32, int64]
  shapes: [[2, 4099]]
- name: integers
  dtypes: [int32, int64]
  shapes: [[15, 33], [3, 1025]]
  data: [random, edge]
- name: narrow_integers
  dtypes: [int8, int16, uint8]
  shapes: [[15, 9]]
  data: edge
