op: leaky_relu
tags: [activation]
golden: live
backward: true
include: ../shared/pointwise.yaml
cases:
  - include: ../shared/gradient_alone.yaml
    op: leaky_relu_grad
  - include: ../shared/float_values.yaml
    attrs: [{}, {alpha: 0.3}, {alpha: 2.5}, {alpha: -0.5}]
  - name: large
    shape: [521, 1021]
  - name: nonfinite
    tags: [activation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [131]
    attrs: {alpha: 0.3}
    data: nonfinite
  - name: no_leak
    shape: [5, 67]
    attrs: {alpha: 0}
    data: edge
