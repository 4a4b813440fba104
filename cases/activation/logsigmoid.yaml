op: logsigmoid
tags: [activation]
golden: live
include: [../shared/pointwise.yaml, ../shared/activation_values.yaml, ../shared/wide_sweep.yaml]
