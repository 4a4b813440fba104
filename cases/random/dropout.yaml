op: dropout
tags: [random]
golden: live
backward: true
cases:
  - name: smoke
    tags: [random, level0]
    dtypes: [float16, float32]
    shape: [33, 67]
    attrs: {p: 0.3}
  - name: shapes
    dtypes: [float16, float32]
    shapes: [[256], [5, 67], [2, 3, 5, 37], [515, 67], [66053]]
    attrs: {p: 0.3}
    backward: false
  - name: tiny  # too few to tell a rate from, so nothing is dropped
    shapes: [[], [1], [7]]
    attrs: {p: 0}
  - name: gradient_shapes
    op: dropout_grad
    backward: false
    dtypes: [float16, float32]
    shapes: edge
    attrs: {p: 0.3}
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [4, 1031]
    attrs: {p: 0.1}
    data: edge
  - name: rates
    shape: [4, 33, 131]
    attrs: [{}, {p: 0}, {p: 0.01}, {p: 0.9}, {p: 0.99}, {p: 1}]
  - name: half_rates  # a draw or a threshold of too few bits
    dtypes: [float16, bfloat16]
    shape: [67, 1031]
    attrs: [{p: 0.01}, {p: 0.99}]
    backward: false
  - name: seeds
    shape: [33, 67]
    attrs: [{seed: 0}, {seed: 1}]
    backward: false
  - name: large  # a slight bias, or a mask with a long period
    shape: [521, 1021]
    attrs: {p: 0.1}
    backward: false
  - name: nonfinite
    tags: [random, nonfinite]
    dtypes: [float16, bfloat16, float32]
    shape: [131]
    data: nonfinite
  - name: gradient_rates  # a plan cached by shape alone goes stale
    op: dropout_grad
    backward: false
    dtypes: [float16, bfloat16, float32]
    shape: [131]
    attrs: [{p: 0.1}, {p: 0.6}]
  - name: layouts
    tags: [random, layout]
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    attrs: {p: 0.3}
    layouts: [transposed, strided, offset, broadcast]
  - name: gradient_layouts
    tags: [random, layout]
    op: dropout_grad
    backward: false
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    attrs: {p: 0.3}
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [random, empty]
    shapes: [[0], [3, 0, 5]]
