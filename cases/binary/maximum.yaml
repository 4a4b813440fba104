op: maximum
tags: [binary]
golden: live
backward: true
cases:
  - name: smoke
    tags: [binary, level0]
    dtypes: [float16, float32]
    shape: [5, 67]
    data: edge
  - name: shapes
    dtypes: [float16, float32]
    shapes: edge
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 1031]
    data: [edge, adjacent]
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
    tags: [binary, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [259]
    data: nonfinite
  - name: five_axes
    dtypes: [float32, float64]
    shape: [3, 3, 3, 5, 67]
    backward: false
  - name: operand_paths  # a bias row, a column and a scalar, in whole vectors
    dtypes: [float16, bfloat16]
    shapes: [{x: [8, 64], y: [64]}, {x: [8, 64], y: [8, 1]}, {x: [8, 64], y: []}]
    backward: false
  - name: layouts
    tags: [binary, layout]
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [binary, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0], {x: [3, 0, 5], y: [5]}, {x: [1, 4], y: [0, 1]}]
  - name: six_axes
    shape: {x: [2, 1, 3, 1, 2, 3], y: [3, 1, 4, 1, 3]}
  - name: broadcast_layouts
    tags: [binary, layout]
    shapes: [{x: [4, 6, 35], y: [6, 1]}, {x: [4, 1, 35], y: [6, 35]}]
    layouts: [transposed, strided]
  - name: scalar_nan
    tags: [binary, nonfinite]
    shapes: [{x: [67], y: []}, {x: [], y: [67]}]
    data: nonfinite
    backward: false
  - name: integers
    dtypes: [int8, uint8, int16, int32, int64]
    shape: [5, 1031]
    backward: false
    data: [edge, adjacent]
  - name: broadcast_integers
    dtype: int32
    shape: {x: [9, 9], y: [9, 1]}
    backward: false
  - name: booleans
    dtype: bool
    shape: [5, 67]
    backward: false
  - name: long_sum  # exact in any order, but not in a narrow accumulator
    dtypes: [float16, bfloat16, float32]
    shapes: [{x: [2053, 3], y: [3]}, {x: [3, 1], y: [3, 2053]}]
    data: counts
    inputs: {dout: {gen: randint, low: 0, high: 6}}
  - name: summed_back
    op: maximum_grad
    backward: false
    dtypes: [float32, float64]
    shapes: [{x: [7, 1, 33], y: [9, 1]}, {x: [], y: [16411]}]
    data: adjacent
