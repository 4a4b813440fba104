shape: [32, 256]
cases:
  - {op: quantize_rows}
  - {op: quantize_blocks}
  - {op: dequantize_blocks, dtype: int8}
  - {op: int_matmul, dtype: int8}
  - {op: scaled_matmul, dtype: float8_e4m3fn}
  - {op: weight_only_matmul}
  - {op: fake_quantize}
  - {op: fake_quantize_grad}
