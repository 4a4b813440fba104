exam: standard
backward: true
cases:
  - {op: "references.py:offset_norm", shape: {x: [M, N], residual: [M, N], weight: [N]}}
  - {op: "references.py:llama_norm", shape: {x: [M, N], weight: [N]}}
  - {op: "references.py:plain_layer_norm", shape: {x: [M, N], weight: [N], bias: [N]}}
  - {op: "references.py:gated_norm", shape: {x: [M, N], gate: [M, N], weight: [N]}}
  - {op: "references.py:grouped_norm", shape: {x: [M, 4 * N], weight: [4 * N]}}
  - {op: "references.py:modulated_norm", shape: {x: [B, M, N], scale: [B, N], shift: [B, N]}}
  - {op: "references.py:unit_rows", shape: [M, N]}
  - {op: "references.py:geglu", shape: [M, 2 * N]}
  - {op: "references.py:clamped_swiglu", shape: {gate: [M, N], up: [M, N]}}
  - {op: "references.py:bias_gelu", shape: {x: [M, N], bias: [N]}}
  - {op: "references.py:squared_relu", shape: [M, N]}
  - {op: "references.py:softcap", shape: [M, N]}
  - {op: "references.py:dynamic_tanh", shape: {x: [M, N], alpha: [1], weight: [N], bias: [N]}}
  - op: references.py:masked_softmax
    shape: {x: [M, N], mask: [M, N]}
    inputs: {mask: {dtype: bool}}
  - {op: "references.py:causal_softmax", shape: [B, N, N]}
  - {op: "references.py:sink_softmax", shape: {x: [M, N], sink: [M]}}
  - op: references.py:smoothed_loss
    shape: {logits: [M, N], labels: [M]}
    inputs: {labels: {dtype: int64}}
  - op: references.py:z_loss
    shape: {logits: [M, N], labels: [M]}
    inputs: {labels: {dtype: int64}}
  - op: references.py:distil_loss
    shape: {student: [M, N], teacher: [M, N]}
    inputs: {teacher: {gradient: false}}
  - op: references.py:binary_loss
    shape: {p: [M, N], target: [M, N]}
    inputs: {target: {range: [0, 1], gradient: false}}
  - {op: "references.py:huber", shape: {x: [M, N], target: [M, N]}}
  - op: references.py:rotate_halves
    shape: {x: [B, M, 2 * N], cos: [M, 2 * N], sin: [M, 2 * N]}
    inputs: {cos: {range: [-1, 1], gradient: false}, sin: {range: [-1, 1], gradient: false}}
  - op: references.py:rotate_pairs
    shape: {x: [M, 2 * N], positions: [M]}
    inputs: {positions: {dtype: int64}}
  - {op: "references.py:linear_gelu", shape: {x: [M, K], weight: [N, K], bias: [N]}}
  - {op: "references.py:lora", shape: {x: [M, K], weight: [K, N], down: [K, 8], up: [8, N]}}
  - {op: "references.py:gated_projection", shape: {x: [M, K], gate: [N, K], up: [N, K]}}
  - {op: "references.py:capped_attention", shape: {q: [2, M, D], k: [2, N, D], v: [2, N, D]}}
  - {op: "references.py:merge_states", shape: {a: [M, N], b: [M, N], log_a: [M], log_b: [M]}}
  - {op: "references.py:quantise_rows", shape: [M, N], backward: false}
  - {op: "references.py:through_float8", shape: [M, N], backward: false}
  - op: references.py:dequantised_product
    shape: {x: [M, K], levels: [N, K], scales: [N]}
    inputs: {levels: {dtype: int8}}
  - op: references.py:adam_step
    shape: {p: [N], g: [N], m: [N], v: [N]}
    backward: false
  - {op: "references.py:causal_conv", shape: {x: [B, C, N], weight: [C, 4], bias: [C]}}
  - {op: "references.py:decaying_scan", shape: {x: [M, N], gate: [M, N]}}
  - {op: "references.py:route", shape: [M, N]}
  - op: references.py:scaled_embedding
    shape: {table: [V, N], tokens: [M], positions: [M, N]}
    inputs: {tokens: {dtype: int64}}
