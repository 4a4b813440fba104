golden: live
tags: [linear]
backward: true
cases:
  - name: float64
    dtype: float64
    inputs: {bias: {}}
    attrs: {stride: 2, padding: 1, groups: 2}
    cases:
      - {op: conv1d, shape: [2, 4, 19]}
      - {op: conv3d, shape: [2, 4, 5, 6, 7]}
      - {op: conv_transpose1d, shape: [2, 4, 19]}
      - {op: conv_transpose2d, shape: [2, 4, 5, 7]}
      - {op: conv_transpose3d, shape: [1, 4, 2, 3, 5]}

  - name: output_padding
    description: Under a dilation it may pass the stride, and the last pixels then get only the bias.
    op: conv_transpose2d
    shape: [2, 3, 4, 5]
    inputs: {bias: {}}
    attrs:
      - {stride: [3, 2], output_padding: [2, 1]}
      - {dilation: 3, output_padding: [2, 1], padding: [0, 2]}
      - {stride: 2, padding: [0, 1, 2, 0]}

  - name: padding
    op: conv2d
    tags: [linear, feature]
    shape: {x: [2, 3, 8, 9], weight: [4, 3, 4, 3]}
    attrs:
      - {padding: same, dilation: [1, 2]}
      - {padding: same, stride: [3, 2]}
      - {padding: valid}
      - {padding: [0, 3, 2, 1], stride: 2}

  - name: accumulator
    description: Sums of small whole numbers are exact in float32, in any order, and not in a half.
    dtypes: [float16, bfloat16]
    backward: false
    inputs:
      x: &whole {gen: randint, low: -15, high: 16}
      weight: *whole
    cases:
      - {op: conv1d, shape: [1, 515, 9]}
      - {op: conv3d, shape: [1, 131, 4, 3, 5]}
      - {op: conv_transpose2d, shape: [1, 515, 2, 3]}

  - name: gradient_alone
    backward: false
    outputs: [dx, dweight, dbias]
    attrs: {stride: 2}
    cases:
      - {op: conv1d_grad, shape: [2, 3, 19]}
      - {op: conv3d_grad, shape: [2, 3, 5, 6, 7]}
      - {op: conv_transpose1d_grad, shape: [2, 3, 19]}
      - {op: conv_transpose2d_grad, shape: [2, 3, 5, 7]}
      - {op: conv_transpose3d_grad, shape: [1, 2, 2, 3, 4]}

  - name: windows
    op: im2col
    shape: [2, 3, 5, 7]
    attrs: {kernel: [3, 2], stride: [1, 2], padding: [2, 1], dilation: [1, 3]}
    cases:
      - {dtype: float64}
      - {dtypes: [int8, int64], data: edge, backward: false}
      - {op: im2col_grad, backward: false}
