op: atan
tags: [unary]
golden: live
include: [../shared/pointwise.yaml, ../shared/pointwise_values.yaml, ../shared/narrow_sweep.yaml]
