op: dequantize
tags: [cast]
golden: live
dtype: int8
cases:
  - name: smoke
    tags: [cast, level0]
    dtypes: [int8, uint8]
    shape: [5, 67]
    attrs: {scale: 0.05, zero_point: 3}
    data: edge
  - name: shapes
    dtypes: [int8, uint8]
    shapes: edge
    attrs: {scale: 0.05, zero_point: 3}
  - name: values
    dtypes: [int8, uint8, int16, int32]
    shape: [1031]
    attrs: [{scale: 0.1}, {scale: 0.037, zero_point: 101}, {scale: 3, zero_point: 1}]
    data: edge
  - name: negative_zero_point
    shape: [1031]
    attrs: {scale: 0.25, zero_point: -128}
    data: edge
  - name: targets
    dtypes: [int8, uint8]
    shape: [1031]
    attrs:
      - {scale: 0.037, zero_point: 101, to: float16}
      - {scale: 0.037, zero_point: 101, to: bfloat16}
      - {scale: 0.037, zero_point: 101, to: float64}
    data: edge
  - name: float8
    dtypes: [float8_e4m3fn, float8_e5m2]
    shape: [1031]
    attrs: {scale: 0.3}
    data: edge
  - name: large
    shape: [1031, 1021]
    attrs: {scale: 0.05, zero_point: 3}
  - name: nonfinite
    tags: [cast, nonfinite]
    dtypes: [float8_e4m3fn, float8_e5m2]
    shape: [131]
    attrs: {scale: 0.3}
    data: nonfinite
  - name: layouts
    tags: [cast, layout]
    shape: [3, 6, 35]
    attrs: {scale: 0.05, zero_point: 3}
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [cast, empty]
    shapes: [[0], [3, 0, 5]]
    attrs: {scale: 0.05, zero_point: 3}
