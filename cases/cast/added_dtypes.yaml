tags: [cast]
golden: live
shape: [259]
data: edge
cases:
  - op: cast
    cases:
      - name: narrowed
        dtypes: [bfloat16, float32]
        attrs: [{to: float8_e4m3fnuz}, {to: float8_e5m2fnuz}, {to: float8_e8m0fnu}, {to: float4_e2m1fn}, {to: int4}, {to: uint4}]
      - name: widened
        dtypes: [float8_e4m3fnuz, float8_e5m2fnuz, float8_e8m0fnu, float4_e2m1fn, int4, uint4]
        attrs: {to: float32}
      - name: out_of_range
        attrs: [{to: float8_e4m3fnuz}, {to: float4_e2m1fn}, {to: int4}]
        data: overflow
      - name: nonfinite
        tags: [cast, nonfinite]
        attrs: [{to: float8_e5m2fnuz}, {to: float8_e8m0fnu}]
        data: nonfinite
  - op: quantize
    name: narrowed
    attrs:
      - {scale: 0.25, to: int4}
      - {scale: 0.3, zero_point: 7, to: uint4}
      - {scale: 0.5, to: float4_e2m1fn}
      - {scale: 0.3, to: float8_e4m3fnuz}
  - op: dequantize
    name: widened
    dtypes: [int4, uint4, float4_e2m1fn, float8_e5m2fnuz]
    attrs: {scale: 0.3}
