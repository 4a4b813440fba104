op: equal
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml, ../shared/comparison.yaml]
cases:
  - name: booleans
    dtype: bool
    shape: [5, 67]
