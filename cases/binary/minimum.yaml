op: minimum
tags: [binary]
golden: live
backward: true
include: [../shared/broadcasting.yaml, ../shared/binary_gradient.yaml, ../shared/comparison.yaml]
cases:
  - name: scalar_nan
    tags: [binary, nonfinite]
    shapes: [{x: [67], y: []}, {x: [], y: [67]}]
    data: nonfinite
    backward: false
  - name: booleans
    dtype: bool
    shape: [5, 67]
    backward: false
  - name: summed_back
    op: minimum_grad
    backward: false
    dtypes: [float32, float64]
    shapes: [{x: [7, 1, 33], y: [9, 1]}, {x: [], y: [16411]}]
    data: adjacent
