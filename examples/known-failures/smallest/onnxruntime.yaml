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
