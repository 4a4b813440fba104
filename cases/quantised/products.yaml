tags: [quantised]
golden: live
cases:
  - op: int_matmul
    dtype: int8
    inputs: {a: {shape: [17, 72]}, b: {shape: [72, 24]}}
    data: edge
    cases:
      - name: smoke
        tags: [quantised, level0]
        dtypes: [int8, uint8]
      - name: zero_points
        dtypes: [int8, uint8]
        inputs: {a_zero_point: {}, b_zero_point: {}}
        attrs: [{}, {b_dtype: uint8}]
      - name: nibbles
        dtypes: [int8, int4]
        attrs: {b_dtype: int4}
      - name: past_float32  # sums that a float accumulator cannot hold
        inputs: {a: {shape: [5, 4099]}, b: {shape: [4099, 7]}}
  - op: scaled_matmul
    dtype: float8_e4m3fn
    inputs: {a: {shape: [7, 128]}, b: {shape: [128, 12]}}
    cases:
      - name: smoke
        tags: [quantised, level0]
        dtypes: [int8, float8_e4m3fn]
        attrs: [{}, {to: bfloat16}]
      - name: whole_tensors
        dtypes: [float8_e4m3fn, float8_e5m2, float8_e4m3fnuz]
        inputs: {a_scale: {shape: []}, b_scale: {shape: []}, bias: {}}
        attrs: {to: float16}
      - name: tiles  # DeepSeek-V3's, with the last blocks part full
        inputs: {a: {shape: [9, 300]}, b: {shape: [300, 260]}}
        attrs: {block: 128, block_columns: 128, to: bfloat16}
      - name: microscaling
        dtypes: [float8_e4m3fn, float4_e2m1fn]
        attrs: {block: 32, scale_dtype: float8_e8m0fnu}
        data: [random, edge]
      - name: nvfp4
        dtype: float4_e2m1fn
        inputs: {global_scale: {}}
        attrs: {block: 16, scale_dtype: float8_e4m3fn, to: bfloat16}
  - op: weight_only_matmul
    dtype: float16
    inputs: {x: {shape: [5, 128]}, weight: {shape: [12, 128]}}
    cases:
      - name: smoke
        tags: [quantised, level0]
        dtypes: [float16, float32]
        data: [random, edge]
      - name: zero_points  # as GPTQ and AWQ have them
        inputs: {x: {shape: [5, 384]}, weight: {shape: [16, 384]}, zero_point: {}}
        attrs: {weight_dtype: uint4, block: 128}
        data: [random, edge]
      - name: channels
        dtypes: [bfloat16, float32]
        attrs: {weight_dtype: int8, block: null}
      - name: mxfp4
        dtype: bfloat16
        attrs: {weight_dtype: float4_e2m1fn, scale_dtype: float8_e8m0fnu}
      - name: nvfp4
        inputs: {global_scale: {}}
        attrs: {weight_dtype: float4_e2m1fn, block: 16, scale_dtype: float8_e4m3fn}
      - name: last_group_part_full
        dtype: float64
        inputs: {x: {shape: [3, 45]}, weight: {shape: [7, 45]}, bias: {}}
        backward: true
