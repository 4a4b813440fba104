op: clip
tags: [binary]
golden: live
cases:
  - name: smoke
    tags: [binary, level0]
    dtypes: [float16, float32]
    shape: [5, 67]
    attrs: {min: -1.5, max: 0.7}
    data: edge
  - name: shapes
    dtypes: [float16, float32]
    shapes: edge
    attrs: {min: -1.5, max: 0.7}
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1031]
    attrs: [{min: -1.5, max: 0.7}, {min: 0}, {max: 0}, {min: 2, max: -1}]
    data: [random, edge]
  - name: long_and_hard  # a path for long tensors meets the hard values too
    dtypes: [bfloat16, float32]
    shape: [17, 1031]
    attrs: {min: -1.5, max: 0.7}
    data: edge
  - name: whole_blocks  # a path for sizes that need no bounds check
    dtypes: [float16, bfloat16, float32]
    shape: [4, 1024]
    attrs: {min: -1.5, max: 0.7}
    data: edge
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
  - name: five_axes
    dtypes: [float32, float64]
    shape: [3, 3, 3, 5, 67]
    attrs: {min: -1.5, max: 0.7}
  - name: one_element
    dtype: bfloat16
    shape: [1]
    attrs: {min: -1.5, max: 0.7}
  - name: layouts
    tags: [binary, layout]
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    attrs: {min: -1.5, max: 0.7}
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [binary, empty]
    shapes: [[0], [3, 0, 5]]
    attrs: {min: -1.5, max: 0.7}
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
