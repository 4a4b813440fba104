op: gelu
tags: [activation]
golden: live
backward: true
include: ../shared/pointwise.yaml
cases:
  - include: ../shared/gradient_alone.yaml
    op: gelu_grad
  - include: [../shared/float_values.yaml, ../shared/narrow_sweep.yaml]
    attrs: [{}, {approximate: tanh}]
  - name: large
    shape: [521, 1021]
  - name: nonfinite
    tags: [activation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [131]
    attrs: [{}, {approximate: tanh}]
    data: nonfinite
  - name: tanh_shapes
    shapes: edge
    attrs: {approximate: tanh}
  - name: tanh_layouts
    tags: [activation, layout]
    shape: [6, 35]
    attrs: {approximate: tanh}
    layouts: [transposed, offset]
