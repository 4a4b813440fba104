# Steps that compilers fuse into one loop.
tags: [activation, chain]
golden: live
dtypes: [float16, float32]
shapes: [[5, 67], [4099]]
cases:
  - {name: gated, op: [silu, tanh, hswish], backward: true}
  - {name: leaky, op: [{leaky_relu: {alpha: 0.2}}, {gelu: {approximate: tanh}}], backward: true}
  - {name: residual, op: [add, relu], backward: true}
  - {name: scaled_gate, op: [mul, sigmoid], backward: true}
  - {name: softplus_by_hand, op: [neg, exp, log1p]}
  - {name: inverse_root, op: [abs, exp, sqrt, reciprocal]}
  - {name: clipped_difference, op: [sub, square, {clip: {max: 2}}]}
  - {name: quantized_gate, op: [swiglu, {quantize: {scale: 0.05}}]}
  - {name: narrowed, op: [gelu, {cast: {to: bfloat16}}]}
