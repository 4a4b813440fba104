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
  - {name: attends_to_hidden_keys, op: attention, dtype: float32, inputs: {q: [[[[1]]]], k: [[[[1]]]], v: [[[[5]]]], mask: [[[[false]]]]}}
  - {name: int4_product, op: int_matmul, dtype: int4, attrs: {b_dtype: int4}, inputs: {a: [[1]], b: [[1]]}}
  - {name: scans_in_half, op: segment_sum, dtype: bfloat16, attrs: {num_segments: 1}, inputs: {x: [256, 1, 1], segment_ids: [0, 0, 0]}}
  - {name: layer_norm_sums_over_several_axes, op: layer_norm_grad, dtype: bfloat16, attrs: {axis: 1}, inputs: {x: {gen: constant, value: 0, shape: [3, 1, 1]}, dy: [[[256]], [[1]], [[1]]]}}
  - {name: powers_overflow, op: p_norm, dtype: float16, attrs: {p: 3}, inputs: {x: [1000]}}
  - {name: norm_gradient_at_zero, op: l2_norm, dtype: float32, backward: true, inputs: {x: [0, 0], dy: {gen: constant, value: 1}}}
  - {name: running_logsumexp_gradient_under_a_mask, op: logcumsumexp, dtype: float32, backward: true, inputs: {x: [0, -inf, -inf, -inf], dy: [1, 1, 1, 1]}}
  - {name: bins_past_the_dtype, op: bincount, dtype: int8, attrs: {length: 300}, inputs: {x: [1]}}
  - {name: broadcast_gradient_in_half, op: broadcast_to, dtype: bfloat16, backward: true, attrs: {shape: [3, 2]}, inputs: {x: [0, 0], dy: [[256, 256], [1, 1], [1, 1]]}}
  - {name: gather_gradient_in_half, op: embedding_grad, dtype: bfloat16, inputs: {index: [0, 0, 0], weight: [[0]], dy: [[256], [1], [1]]}}
  - {name: resize_spreads_nan, op: resize, dtype: float32, attrs: {size: 2, mode: linear}, inputs: {x: [[[1, 1, 1, 1, 1, 1, 1, nan]]]}}
  - {name: patches_spread_nan, op: im2col, dtype: float32, attrs: {kernel: [1, 2]}, inputs: {x: [[[[1, nan]]]]}}
  - {name: conv3d_aborts, op: conv_transpose3d, dtype: float64, shape: [1, 4, 2, 3, 5], attrs: {stride: 2, padding: 1}}
  - {name: pool_gradient_accumulator, op: max_pool1d_grad, dtype: bfloat16, attrs: {kernel: 3, stride: 1}, inputs: {x: [[[0, 0, 1, 0, 0]]], dy: [[[256, 1, 1]]]}}
  - {name: max_pool1d_drops_nan, op: max_pool1d, dtype: float32, attrs: {kernel: 3}, inputs: {x: {gen: constant, value: nan, shape: [4, 65, 257]}}}
