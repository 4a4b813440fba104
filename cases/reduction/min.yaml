op: min
golden: live
tags: [reduction]
attrs: {axis: -1}
include:
  - ../shared/rows.yaml
  - ../shared/reduction.yaml
  - ../shared/integer_rows.yaml
  - ../shared/extremes.yaml
