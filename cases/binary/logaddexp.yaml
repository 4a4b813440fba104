op: logaddexp
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml, ../shared/float_values.yaml]
