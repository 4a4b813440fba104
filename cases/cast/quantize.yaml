op: quantize
tags: [cast]
golden: live
cases:
  - include: ../shared/float_values.yaml
    attrs:
      - {scale: 0.1}
      - {scale: 0.25, zero_point: -3}
      - {scale: 0.037, zero_point: 131, to: uint8}
      - {scale: 2, zero_point: 2, to: uint8}
  - include: ../shared/pointwise_shapes.yaml
    attrs: {scale: 0.05, zero_point: 3}
  - name: smoke
    tags: [cast, level0]
    dtypes: [float16, float32]
    shape: [5, 67]
    attrs: {scale: 0.05, zero_point: 3}
    data: edge
  - name: large
    shape: [1031, 1021]
    attrs: {scale: 0.05, zero_point: 3}
  - name: nonfinite
    tags: [cast, nonfinite]
    dtypes: [float16, float32]
    shape: [259]
    attrs: [{scale: 0.1, zero_point: 3}, {scale: 0.5, zero_point: 128, to: uint8}]
    data: nonfinite
  - name: one_attr_changed  # a plan cached by shape alone goes stale
    shape: [131]
    attrs: [{scale: 0.05}, {scale: 0.03}, {scale: 0.03, zero_point: 5}]
  - name: empty
    tags: [cast, empty]
    shapes: [[0], [3, 0, 5]]
    attrs: {scale: 0.05, zero_point: 3}
  - name: wide
    shape: [1031]
    attrs: [{scale: 0.003, to: int16}, {scale: 0.5, zero_point: 7, to: int32}]
    data: [random, edge]
  - name: float8
    dtypes: [bfloat16, float32]
    shape: [1031]
    attrs: [{scale: 0.3, to: float8_e4m3fn}, {scale: 0.5, to: float8_e5m2}]
    data: [random, edge]
