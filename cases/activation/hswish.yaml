op: hswish
tags: [activation]
golden: live
backward: true
include: [../shared/pointwise.yaml, ../shared/activation_values.yaml, ../shared/narrow_sweep.yaml]
cases:
  - include: ../shared/gradient_alone.yaml
    op: hswish_grad
