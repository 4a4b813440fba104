# A small input for each fault in ../onnxruntime.yaml. Each case is red on ONNX Runtime 1.32.
golden: live
cases:
  - {name: max_drops_nan, op: max, dtype: float32, inputs: {x: [2, nan]}}
  - {name: sign_of_nan, op: sign, dtype: float16, inputs: {x: [nan]}}
  - {name: clip_saturates, op: clip, dtype: float32, attrs: {min: 0}, inputs: {x: [inf]}}
  - {name: mean_of_nothing, op: mean, dtype: float32, shape: [0]}
  - {name: refuses_empty, op: layer_norm, dtype: float32, shape: [1, 0]}
  - {name: log_softmax_drops_nan, op: log_softmax, dtype: float64, inputs: {x: [0, nan]}}
  - {name: group_norm_cancels, op: group_norm, dtype: float32, attrs: {groups: 1}, inputs: {x: [[[9999.5, 10000.5]]], weight: [1], bias: [0]}}
  - {name: float32_constants, op: gelu, dtype: float64, attrs: {approximate: tanh}, inputs: {x: [-1.5]}}
  - {name: dropout_seed, op: dropout, dtype: float32, attrs: {seed: 0}, shape: [64]}
  - {name: integer_sum, op: sum, dtype: int64, inputs: {x: [9007199254740993, 0]}}
  - {name: integer_pairs_saturate, tags: [no_vnni], op: int_matmul, dtype: uint8, inputs: {a: [[255, 255]], b: [[127], [127]]}}
  - {name: integer_product_of_no_depth, op: int_matmul, dtype: int8, inputs: {a: {shape: [9, 0]}, b: {shape: [0, 2]}}}
  - {name: truth_of_nothing, op: all, dtype: bool, shape: [0]}
  - {name: scatter_drops_nan, op: segment_max, dtype: float32, attrs: {num_segments: 1}, inputs: {x: [nan, 1], segment_ids: [0, 0]}}
  - {name: window_keeps_nan, op: local_response_norm, dtype: float32, attrs: {size: 1, alpha: 1}, inputs: {x: [[[[nan]], [[0]]]]}}
  - {name: nonzero_of_a_scalar, op: nonzero, dtype: float32, shape: [], data: all}
  - {name: max_pool1d_drops_nan, op: max_pool1d, dtype: float32, attrs: {kernel: 2}, inputs: {x: [[[1, nan]]]}}
  - {name: lstm_drops_nan, op: lstm_cell, dtype: float32, shape: {h: [1, 1]}, inputs: {x: [[nan]]}}
  - {name: empty_lstm, op: lstm_cell, dtype: float32, shape: [0, 1]}
  - {name: empty_einsum, op: einsum, dtype: float32, attrs: {equation: "bhqd,bhkd->bhqk"}, shape: {a: [0, 2, 3, 2], b: [0, 2, 3, 2]}}
  - {name: shrink_drops_nan, op: softshrink, dtype: float32, inputs: {x: [nan]}}
  - {name: shrink_in_float32, op: softshrink, dtype: float64, inputs: {x: [1.1]}}
