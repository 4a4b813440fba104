op: floor_divide
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml, ../shared/quotients.yaml]
