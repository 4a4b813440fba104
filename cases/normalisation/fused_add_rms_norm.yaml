golden: live
tags: [normalisation]
cases:
  - op: fused_add_rms_norm
    include: [../shared/norm.yaml, ../shared/norm_forward.yaml]
  - op: fused_add_rms_norm_grad
    include: [../shared/norm.yaml, ../shared/norm_gradient.yaml]
  - name: offset
    op: fused_add_rms_norm
    dtypes: [float16, bfloat16, float32, float64]
    shape: [5, 67]
    attrs: {offset: 1}
    backward: true
