op: rms_norm
golden: live
tags: [normalisation]
include: [../shared/norm.yaml, ../shared/norm_forward.yaml]
cases:
  - name: then_silu
    op: [rms_norm, silu]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
---
op: rms_norm_grad
golden: live
tags: [normalisation]
include: [../shared/norm.yaml, ../shared/norm_gradient.yaml]
cases:
  - name: one_column
    shapes: [[9, 1]]
    data: tiny
