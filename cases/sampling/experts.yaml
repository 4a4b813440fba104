golden: live
tags: [sampling]
cases:
  - op: moe_topk
    shape: [9, 16]
    cases:
      - {name: smoke, tags: [sampling, level0]}
      - name: gradient
        dtype: float64
        backward: true
        attrs: [{k: 3}, {renormalize: true}, {k: 4, scoring: sigmoid, renormalize: true}]
      - {name: ties, dtypes: [float64, bfloat16], data: edge, attrs: {k: 6, renormalize: true}}
      - name: masked
        description: Fewer experts are open than are chosen, and none may be chosen twice.
        tags: [sampling, nonfinite]
        data: nonfinite
        attrs: {k: 4}
      - {name: every_expert, attrs: {k: 16}}

  - op: grouped_matmul
    shape: {a: [19, 12], b: [5, 12, 7]}
    cases:
      - {name: smoke, tags: [sampling, level0]}
      - {name: gradient, dtype: float64, backward: true, data: [random, edge]}
      - name: idle_experts
        description: The first, the last and one between have no tokens.
        dtypes: [float32, bfloat16]
        backward: true
        inputs: {offsets: {values: [0, 0, 17, 17, 19, 19]}}

  - op: grouped_matmul_grad
    name: alone
    shapes: [{a: [19, 12], b: [5, 12, 7]}, {a: [0, 12], b: [3, 12, 7]}]
    data: [random, edge]
