op: acos
tags: [unary]
golden: live
include: [../shared/pointwise.yaml, ../shared/pointwise_values.yaml]
cases:
  - name: sweep  # no branch or piece of a fit is passed over
    dtypes: [float16, bfloat16, float32, float64]
    shape: [4099]
    inputs: {x: {gen: linspace, start: -1, stop: 1}}
