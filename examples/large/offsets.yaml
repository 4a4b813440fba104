# Offsets past 2^31 elements, where a 32-bit index wraps. The last row starts beyond that mark.
# A test needs up to 12 GiB and takes minutes, so pick one: optest run examples/large --op neg -j 1
shape: [32769, 65537]
golden: live
tags: [large]
timeout: 1800
cases:
  - {op: neg, dtype: int8}
  - {op: relu, dtypes: [int8, float16]}
  - {op: add, dtype: int8, shape: {x: [32769, 65537], y: [65537]}}
  - {op: cast, dtype: float16, attrs: {to: float8_e5m2}}
  - {op: quantize, dtype: float16, attrs: {scale: 0.05}}
  - {op: sum, dtypes: [int8, float16], attrs: {axis: -1}}
  - {op: argmax, dtype: float16}
  - {op: softmax, dtype: float16}
  - {op: rms_norm, dtype: float16}
