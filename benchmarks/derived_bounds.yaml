# Over 10⁸ elements for each derived bound, in each dtype. Sound kernels must pass them all:
#   optest run benchmarks/derived_bounds.yaml -b tests/samples/composed_kernels.py -b torch
golden: live
dtypes: [float16, bfloat16, float32]
timeout: 600
cases:
  - {op: softsign, shape: [24576, 4096]}
  - {op: softsign_grad, shape: [24576, 4096]}
  - {op: fused_add_rms_norm, shape: [98304, 1024], attrs: {offset: 1}}
  - {op: fused_add_rms_norm_grad, shape: [98304, 1024], attrs: {offset: 1}}
