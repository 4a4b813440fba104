op: where
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml, ../shared/arithmetic.yaml]
cases:
  - name: booleans
    dtype: bool
    shape: [5, 67]
