op: layer_norm
golden: live
tags: [normalisation]
include: [../shared/norm.yaml, ../shared/norm_forward.yaml]
cases:
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [6, 1032]]
    data: offset
  - name: then_gelu
    op: [layer_norm, gelu]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
---
op: layer_norm_grad
golden: live
tags: [normalisation]
include: [../shared/norm.yaml, ../shared/norm_gradient.yaml]
cases:
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [4, 260]]
    data: offset
