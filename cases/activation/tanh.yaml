op: tanh
tags: [activation]
golden: live
backward: true
include: [../shared/pointwise.yaml, ../shared/activation_values.yaml, ../shared/wide_sweep.yaml]
cases:
  - include: ../shared/gradient_from_output.yaml
    op: tanh_grad
