op: less
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml, ../shared/comparison.yaml]
