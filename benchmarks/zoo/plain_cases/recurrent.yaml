cases:
  - shape: [2, 32, 64]
    cases: [op: causal_conv1d, op: causal_conv1d_grad, op: selective_scan, op: selective_scan_grad]
  - shape: [2, 64, 2, 32]
    cases:
      - op: gated_linear_attention
      - op: gated_linear_attention_grad
      - op: gated_delta_rule
      - op: gated_delta_rule_grad
