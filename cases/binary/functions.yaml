tags: [binary]
golden: live
shape: {x: [5, 67], y: [67]}
cases:
  - name: values
    dtypes: [float16, float64]
    data: [random, edge]
    cases:
      - op: fmod
      - op: hypot
      - op: copysign
      - op: xlogy
      - op: squared_difference
      - op: lerp
  - name: backward
    dtypes: [float32, float64]
    backward: true
    cases:
      - op: fmod
      - op: hypot
      - op: copysign
      - op: xlogy
      - op: squared_difference
      - op: lerp
  - name: nonfinite
    tags: [nonfinite]
    shape: [259]
    data: nonfinite
    cases:
      - op: fmod
      - op: hypot
      - op: copysign
      - op: xlogy
      - op: squared_difference
      - op: lerp
  - name: integers
    dtypes: [int8, int32, int64]
    data: edge
    cases:
      - op: fmod
      - op: squared_difference
  - op: hypot
    name: range  # the squares overflow or vanish, though the result fits
    dtypes: [bfloat16, float32, float64]
    shape: [259]
    data: extreme
  - op: xlogy
    name: zeros  # 0·log 0 is 0
    data: zeros
