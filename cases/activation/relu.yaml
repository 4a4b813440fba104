op: relu
tags: [activation]
golden: live
backward: true
include: [../shared/pointwise.yaml, ../shared/activation_values.yaml]
cases:
  - include: ../shared/gradient_alone.yaml
    op: relu_grad
  - name: integers
    dtypes: [int8, int32, int64]
    shape: [5, 1031]
    backward: false
    data: [edge]
