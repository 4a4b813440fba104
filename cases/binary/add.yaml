op: add
tags: [binary]
golden: live
backward: true
include: [../shared/broadcasting.yaml, ../shared/binary_gradient.yaml, ../shared/arithmetic.yaml]
cases:
  - name: summed_back
    op: add_grad
    backward: false
    dtypes: [float32, float64]
    shapes: [{x: [7, 1, 33], y: [9, 1]}, {x: [], y: [16411]}]
