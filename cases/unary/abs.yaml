op: abs
tags: [unary]
golden: live
include: [../shared/pointwise.yaml, ../shared/pointwise_values.yaml]
cases:
  - name: integers
    dtypes: [int8, uint8, int16, int32, int64]
    shape: [5, 1031]
    data: [edge]
  - include: ../shared/gradient_alone.yaml
    op: abs_grad
  - name: backward
    shape: [5, 67]
    data: [random, edge, nonfinite]
    backward: true
