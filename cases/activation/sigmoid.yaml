op: sigmoid
tags: [activation]
golden: live
backward: true
cases:
  - name: smoke
    tags: [activation, level0]
    dtypes: [float16, float32]
    shape: [5, 67]
    data: edge
  - name: shapes
    dtypes: [float16, float32]
    shapes: edge
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 1031]
    data: [random, edge]
  - name: long_and_hard  # a path for long tensors meets the hard values too
    dtypes: [bfloat16, float32]
    shape: [17, 1031]
    data: edge
  - name: whole_blocks  # a path for sizes that need no bounds check
    dtypes: [float16, bfloat16, float32]
    shape: [4, 1024]
    data: edge
  - name: large
    shape: [521, 1021]
  - name: nonfinite
    tags: [activation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [131]
    data: nonfinite
  - name: five_axes
    dtypes: [float32, float64]
    shape: [3, 3, 3, 5, 67]
    backward: false
  - name: one_element
    dtype: bfloat16
    shape: [1]
    backward: false
  - name: layouts
    tags: [activation, layout]
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [activation, empty]
    shapes: [[0], [3, 0, 5]]
  - name: sweep  # no branch or piece of a fit is passed over
    dtypes: [float16, bfloat16, float32, float64]
    shape: [4099]
    inputs: {x: {gen: linspace, start: -40, stop: 40}}
  - name: gradient_alone
    op: sigmoid_grad
    backward: false
    dtypes: [float16, bfloat16, float32, float64]
    shape: [5, 67]
    data: [random, edge]
  - name: gradient_shapes
    op: sigmoid_grad
    backward: false
    dtypes: [float16, float32]
    shapes: [[0], [4, 1024], [66053]]
  - name: gradient_layouts
    tags: [activation, layout]
    op: sigmoid_grad
    backward: false
    dtypes: [float16, bfloat16, float32]
    shape: [6, 35]
    layouts: [transposed, strided, offset, broadcast]
  - name: gradient_nonfinite
    tags: [activation, nonfinite]
    op: sigmoid_grad
    backward: false
    shape: [131]
    data: nonfinite
