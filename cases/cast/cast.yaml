op: cast
tags: [cast]
golden: live
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{to: float16}, {to: int8}]
  - name: smoke
    tags: [cast, level0]
    shape: [5, 67]
    attrs: [{to: float16}, {to: bfloat16}, {to: int32}]
    data: edge
  - name: widened_shapes
    dtype: float16
    shapes: edge
    attrs: {to: float32}
  - name: large
    shape: [1031, 1021]
    attrs: {to: bfloat16}
  - name: between_floats
    dtypes: [float16, bfloat16, float32, float64, float8_e4m3fn, float8_e5m2]
    shape: [1031]
    attrs: [{to: float16}, {to: bfloat16}, {to: float32}, {to: float64}, {to: float8_e4m3fn}, {to: float8_e5m2}]
    data: edge
  - name: floats_to_integers
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1031]
    attrs: [{to: int8}, {to: uint8}, {to: int16}, {to: int32}, {to: int64}, {to: bool}]
    data: edge
  - name: integers_to_floats
    dtypes: [int8, uint8, int32, uint32, int64, uint64, bool]
    shape: [1031]
    attrs: [{to: float16}, {to: bfloat16}, {to: float32}, {to: float64}]
    data: edge
  - name: between_integers
    dtypes: [int8, uint8, int32, uint32, int64, bool]
    shape: [259]
    attrs: [{to: int8}, {to: uint16}, {to: int32}, {to: int64}, {to: uint64}, {to: bool}]
    data: edge
  - name: out_of_range
    dtypes: [float32, int64]
    shape: [131]
    attrs: [{to: float16}, {to: float8_e4m3fn}, {to: float8_e5m2}, {to: int8}, {to: int32}]
    data: overflow
  - name: nonfinite
    tags: [cast, nonfinite]
    dtypes: [float16, float32]
    shape: [131]
    attrs: [{to: float16}, {to: bfloat16}, {to: float32}, {to: float64}, {to: float8_e4m3fn}, {to: float8_e5m2}, {to: int32}, {to: bool}]
    data: nonfinite
  - name: long_halves  # with a partial block, and with none
    dtypes: [float16, bfloat16]
    shapes: [[17, 1031], [4, 1024]]
    attrs: {to: float32}
  - name: layouts
    tags: [cast, layout]
    dtypes: [float16, bfloat16, float32]
    shape: [3, 6, 35]
    attrs: [{to: bfloat16}, {to: int32}]
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [cast, empty]
    shapes: [[0], [3, 0, 5]]
    attrs: {to: float16}
