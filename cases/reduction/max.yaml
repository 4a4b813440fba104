op: max
golden: live
tags: [reduction]
attrs: {axis: -1}
include:
  - ../shared/rows.yaml
  - ../shared/reduction.yaml
  - ../shared/integer_rows.yaml
  - ../shared/extremes.yaml
cases:
  - name: of_magnitudes
    op: [abs, max]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
