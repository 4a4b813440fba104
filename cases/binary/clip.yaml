op: clip
tags: [binary]
golden: live
cases:
  - include: ../shared/pointwise.yaml
    attrs: {min: -1.5, max: 0.7}
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1031]
    attrs: [{min: -1.5, max: 0.7}, {min: 0}, {max: 0}, {min: 2, max: -1}]
    data: [random, edge]
  - name: large
    shape: [1031, 1021]
    attrs: {min: -1.5, max: 0.7}
  - name: nonfinite
    tags: [binary, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [259]
    attrs: [{min: -1.5, max: 0.7}, {min: 0}, {max: 0}, {min: 2, max: -1}]
    data: nonfinite
  - name: one_attr_changed  # a plan cached by shape alone goes stale
    shape: [131]
    attrs: [{min: -1, max: 1}, {min: -1, max: 0.5}, {min: -0.5, max: 0.5}]
  - name: integers
    dtypes: [int8, int32, int64]
    shape: [5, 1031]
    attrs: [{min: -3, max: 7}, {min: 0}, {max: 5}]
    data: [edge]
  - name: long_limits  # which a float would round
    dtype: int64
    shape: [5, 67]
    attrs: {min: -9007199254740993, max: 9007199254740995}
    data: edge
