op: masked_fill
tags: [binary]
golden: live
shape: {x: [2, 9, 9], mask: [9, 9]}
cases:
  - name: values
    dtypes: [float16, float64]
    attrs: {value: 0.1}
    backward: true
  - name: as_a_mask
    dtypes: [float16, float32]
    attrs: {value: -.inf}
  - name: nonfinite  # a product with the mask would spread them
    tags: [nonfinite]
    attrs: {value: 0}
    data: nonfinite
  - name: integers
    dtype: int64
    attrs: {value: 9007199254740993}
    data: edge
