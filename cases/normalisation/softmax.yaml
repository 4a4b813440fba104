op: softmax
golden: live
tags: [normalisation]
include: [../shared/rows.yaml, ../shared/logits.yaml]
cases:
  - name: after_tanh
    op: [tanh, softmax]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
---
op: softmax_grad
golden: live
tags: [normalisation]
include: [../shared/rows.yaml, ../shared/logits_gradient.yaml]
