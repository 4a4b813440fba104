op: div
tags: [binary]
golden: live
backward: true
include: [../shared/broadcasting.yaml, ../shared/binary_gradient.yaml, ../shared/float_values.yaml]
cases:
  - name: short_sum  # a lost term vanishes in the rounding of a long one
    dtypes: [float16, bfloat16]
    shape: {x: [5, 3], y: [3]}
  - name: summed_back
    op: div_grad
    backward: false
    dtypes: [float32, float64]
    shapes: [{x: [7, 1, 33], y: [9, 1]}, {x: [], y: [16411]}]
