golden: live
tags: [linear]
attrs: {kernel: 3, stride: 2, padding: 1, ceil_mode: true}
cases:
  - name: float64
    dtype: float64
    backward: true
    cases:
      - {op: max_pool1d, shape: [2, 3, 20]}
      - {op: max_pool2d, shape: [2, 3, 7, 10]}
      - {op: max_pool3d, shape: [2, 3, 4, 6, 7]}
      - {op: avg_pool1d, shape: [2, 3, 20]}
      - {op: avg_pool2d, shape: [2, 3, 7, 10]}
      - {op: avg_pool3d, shape: [2, 3, 4, 6, 7]}

  - name: gradient_alone
    data: edge
    cases:
      - {op: max_pool1d_grad, shape: [2, 3, 20]}
      - {op: max_pool2d_grad, shape: [2, 3, 7, 10]}
      - {op: max_pool3d_grad, shape: [2, 3, 4, 6, 7]}
      - {op: avg_pool1d_grad, shape: [2, 3, 20]}
      - {op: avg_pool2d_grad, shape: [2, 3, 7, 10]}
      - {op: avg_pool3d_grad, shape: [2, 3, 4, 6, 7]}

  - name: integers
    dtypes: [int8, int64]
    data: edge
    cases: [{op: max_pool1d, shape: [2, 3, 20]}, {op: max_pool3d, shape: [2, 3, 4, 6, 7]}]

  - name: indices
    op: max_pool2d
    tags: [linear, feature]
    shape: [2, 5, 7, 10]
    outputs: [y, indices]
    data: [random, edge, nonfinite]

  - name: padding
    tags: [linear, feature]
    shape: [2, 3, 7, 10]
    backward: true
    attrs: [{kernel: [4, 3], stride: 2, padding: same}, {kernel: 3, padding: [0, 2, 1, 0]}]
    cases: [{op: max_pool2d}, {op: avg_pool2d}]
