# A small input for each fault in ../jax.yaml. Each case is red on JAX 0.10.
golden: live
cases:
  - {name: scatter_add_accumulator, op: scatter_add, dtype: bfloat16, inputs: {x: [256], index: [0, 0], src: [1, 1]}}
  - {name: topk_nan_sign, op: topk, dtype: float32, attrs: {k: 1}, inputs: {x: [-nan, 1]}}
  - {name: attention_in_float32, op: attention, dtype: float64, inputs: {q: [[[[1]]]], k: [[[[0], [1]]]], v: [[[[0], [1]]]]}}
  - {name: gate_gradient_overflows, op: silu_grad, dtype: float16, inputs: {x: [-58944], dy: [-1.66]}}
  - {name: div_gradient_overflows, op: div_grad, dtype: float16, inputs: {x: [1.47], y: [0.0037], dout: [0.23]}}
  - {name: gradient_accumulator, op: add_grad, dtype: bfloat16, inputs: {x: [0, 0, 0], y: [0], dout: [256, 1, 1]}}
  - {name: cumsum_accumulator, op: cumsum, dtype: bfloat16, inputs: {x: [256, 1, 1]}}
  - {name: square_overflows, op: l2_norm, dtype: float16, inputs: {x: [300, 400]}}
  - {name: floor_divide_in_half, op: floor_divide, dtype: bfloat16, inputs: {x: [-135], y: [-1.546875]}}
  - {name: max_drops_nan, op: max, dtype: float32, attrs: {axis: -1}, inputs: {x: {gen: choice, values: [nan, 1, 2, 3], shape: [2, 4096]}}}
  - {name: reciprocal_overflows, op: div, dtype: float16, inputs: {x: [[6e-8, 6e-8], [1, 1]], y: [[6e-8], [1]]}}
  - {name: squares_leave_float16, op: l2_normalize, dtype: float16, inputs: {x: [300, 400]}}
  - {name: attends_to_hidden_keys, op: attention, dtype: float32, inputs: {q: [[[[1]]]], k: [[[[1]]]], v: [[[[5]]]], mask: [[[[false]]]]}}
