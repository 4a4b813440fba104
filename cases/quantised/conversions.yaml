tags: [quantised]
golden: live
cases:
  - op: quantize_rows
    cases:
      - name: smoke
        tags: [quantised, level0]
        dtypes: [float16, float32]
        shape: [9, 67]
        attrs: [{}, {to: float8_e4m3fn}]
        data: edge
      - name: whole_tensor_and_columns
        shape: [33, 9]
        attrs: [{axis: null, to: float8_e5m2fnuz}, {axis: 0}]
      - name: least_scale  # vLLM's, for a row of zeros
        dtype: bfloat16
        shape: [9, 128]
        attrs: {to: float8_e4m3fn, min_scale: 4.359654e-06}
        data: edge
      - name: other_types
        dtype: float64
        shape: [9, 35]
        attrs: [{to: int4}, {to: int16}]
        data: edge
  - op: quantize_blocks
    dtypes: [bfloat16, float32]
    shape: [7, 256]
    data: edge
    cases:
      - name: smoke
        tags: [quantised, level0]
        shape: [9, 100]
      - name: q8_0
        attrs: {scale_dtype: float16}
      - name: q4_0
        attrs: {to: int4, scale_dtype: float16, rule: signed_max}
      - name: mxfp4
        attrs:
          - {to: float4_e2m1fn, scale_dtype: float8_e8m0fnu}
          - {to: float4_e2m1fn, scale_dtype: float8_e8m0fnu, rule: rounded}
          - {to: float4_e2m1fn, scale_dtype: float8_e8m0fnu, ties: toward_zero}
      - name: mxfp8
        attrs:
          - {to: float8_e4m3fn, scale_dtype: float8_e8m0fnu}
          - {to: float8_e4m3fn, scale_dtype: float8_e8m0fnu, rule: ceil}
      - name: nvfp4
        attrs: {to: float4_e2m1fn, block: 16, scale_dtype: float8_e4m3fn}
        cases:
          - name: one_level
          - name: two_levels
            inputs: {global_scale: {}}
      - name: tiles  # DeepSeek-V3's weights
        dtype: bfloat16
        shape: [260, 300]
        attrs: {to: float8_e4m3fn, block: 128, block_rows: 128}
  - op: dequantize_blocks
    shape: [7, 256]
    data: edge
    cases:
      - name: smoke
        tags: [quantised, level0]
        dtypes: [int8, int4]
        shape: [9, 100]
      - name: gguf
        dtypes: [int8, int4]
        attrs: {scale_dtype: float16}
      - name: zero_points
        dtypes: [uint4, uint8]
        inputs: {zero_point: {}}
        attrs: {block: 128, scale_dtype: float16, to: float16}
      - name: microscaling
        dtypes: [float4_e2m1fn, float8_e4m3fn, float8_e5m2]
        attrs: {scale_dtype: float8_e8m0fnu, to: bfloat16}
      - name: nvfp4
        dtype: float4_e2m1fn
        inputs: {global_scale: {}}
        attrs: {block: 16, scale_dtype: float8_e4m3fn}
      - name: tiles
        dtypes: [float8_e4m3fn, float8_e4m3fnuz]
        shape: [260, 300]
        attrs: {block: 128, block_rows: 128, to: bfloat16}
  - op: fake_quantize
    cases:
      - name: smoke
        tags: [quantised, level0]
        shape: [5, 67]
        attrs: [{}, {axis: 0, quant_min: 0, quant_max: 255}]
        data: [random, edge]
        backward: true
      - name: groups
        dtypes: [bfloat16, float64]
        shape: [5, 100]
        attrs: {block: 32, quant_min: -8, quant_max: 7}
        data: edge
        backward: true
      - name: gradient_alone
        op: fake_quantize_grad
        shape: [3, 5, 7]
        attrs: {axis: 1, quant_min: 0, quant_max: 15}
