golden: live
tags: [reduction]
dtypes: [float32, float64]
shape: [9, 37]
attrs: [{}, {axis: 0}]
cases:
  - {backward: true, cases: [op: cumprod, op: cummax, op: logcumsumexp]}
  - {name: integers, dtypes: [int32, int64], data: edge, cases: [op: cumprod, op: cummax]}
  - {name: hard, dtype: float64, data: [edge, nonfinite], attrs: {}, cases: [op: cumprod, op: cummax, op: logcumsumexp]}
  - name: zeros
    description: The gradient has no quotient to take at a factor of 0.
    op: cumprod
    dtype: float32
    shape: [3, 4]
    attrs: {}
    inputs: {x: [[2, 0, 3, 5], [0, 2, 0, 3], [2, 3, 5, 0]]}
    backward: true
