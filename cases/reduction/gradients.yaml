golden: live
tags: [reduction]
dtypes: [float16, float32]
shape: [3, 5, 7]
attrs: [{axis: -1}, {axis: [0, 2], keepdims: true}, {}]
cases:
  - name: gradient
    backward: true
    cases: [op: mean, op: max, op: min, op: prod, op: var, op: l2_norm]
  - {name: gradient, op: cumsum, attrs: [{}, {axis: 0}], backward: true}
  - name: gradient_at_kinks
    dtype: float32
    shape: [9, 33]
    attrs: {axis: -1}
    data: edge
    backward: true
    cases: [op: max, op: min, op: prod, op: l2_norm]
  - {name: gradient_alone, dtypes: [float32, float64], cases: [op: mean_grad, op: max_grad]}
