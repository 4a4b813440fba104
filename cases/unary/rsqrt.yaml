op: rsqrt
tags: [unary]
golden: live
include: [../shared/pointwise.yaml, ../shared/pointwise_values.yaml]
