op: merge_attention_states
golden: live
tags: [serving]
dtypes: [float16, bfloat16, float32]
cases:
  - {include: ../shared/edge_shapes.yaml, dtypes: [float32]}
  - {name: values, shape: [33, 3, 24], data: [random, edge]}
  - {name: gradient, shape: [9, 3, 8], backward: true}
  - {name: gradient_alone, op: merge_attention_states_grad, shape: [9, 3, 8], data: [random, edge]}
