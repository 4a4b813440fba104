op: swiglu
tags: [activation]
golden: live
include: [../shared/pointwise.yaml, ../shared/pointwise_values.yaml, ../shared/wide_sweep.yaml]
cases:
  - include: ../shared/float_values.yaml
    op: swiglu_grad
  - name: backward
    dtypes: [float16, bfloat16, float32]
    shapes: [[5, 67], [17, 1031]]
    backward: true
