golden: live
tags: [recurrent]
dtypes: [float32]
cases:
  - op: causal_conv1d
    cases:
      - include: ../shared/edge_shapes.yaml
      - shape: [2, 5, 9]
        dtypes: [float32, float64]
        attrs: {activation: silu}
        backward: true
        cases:
          - {name: plain, inputs: {bias: null}}
          - {name: resumed, inputs: {state: {}}}
      - {name: gradient_alone, op: causal_conv1d_grad, shape: [2, 5, 9]}
  - op: selective_scan
    cases:
      - include: ../shared/edge_shapes.yaml
      - shape: [2, 5, 9]
        dtypes: [float32, float64]
        backward: true
        cases:
          - {name: plain, inputs: {d: null, z: null, delta_bias: null}}
          - {name: resumed, inputs: {state: {}}, attrs: {delta_softplus: true}}
      - {name: gradient_alone, op: selective_scan_grad, shape: [2, 5, 9]}
  - shape: {q: [2, 9, 3, 4], v: [2, 9, 3, 5]}
    cases:
      - op: gated_linear_attention
        cases: &attention
          - include: ../shared/edge_shapes.yaml
          - {name: plain, dtypes: [float32, float64], backward: true}
          - {name: resumed, inputs: {state: {}}, attrs: {scale: 0.3}, backward: true}
      - {op: gated_delta_rule, cases: *attention}
      - {name: gradient_alone, op: gated_linear_attention_grad}
      - {name: gradient_alone, op: gated_delta_rule_grad}
