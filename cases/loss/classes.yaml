golden: live
tags: [loss]
dtype: float64
shape: [9, 7, 3]
attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
cases:
  - {op: nll_loss, data: [random, ignored], backward: true}
  - {op: softmax_cross_entropy, data: [random, edge], backward: true}
  - {name: weight, dtype: float32, inputs: {weight: {}}, data: ignored, backward: true, cases: [op: nll_loss, op: cross_entropy]}
  - {name: gradient_alone, op: nll_loss_grad, dtype: float32}
  - name: label_smoothing
    tags: [loss, feature]
    op: cross_entropy
    attrs: [{reduction: mean, label_smoothing: 0.1}, {reduction: none, label_smoothing: 0.1}]
    backward: true
    cases:
      - {dtypes: [float16, float32]}
      - {name: smoothed_weight, inputs: {weight: {}}, data: [random, ignored]}
  - name: weight_of_zero
    op: cross_entropy
    dtype: float32
    shape: [3, 3]
    attrs: {}
    inputs: {weight: [0, 1, 2], target: [0, 1, 2]}
    backward: true
