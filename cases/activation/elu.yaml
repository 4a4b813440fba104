op: elu
tags: [activation]
golden: live
backward: true
include: [../shared/pointwise.yaml, ../shared/wide_sweep.yaml]
cases:
  - include: ../shared/gradient_alone.yaml
    op: elu_grad
  - include: ../shared/float_values.yaml
    attrs: [{}, {alpha: 1.7}, {alpha: -0.5}]
  - name: large
    shape: [521, 1021]
  - name: nonfinite
    tags: [activation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [131]
    attrs: {alpha: 0.3}
    data: nonfinite
