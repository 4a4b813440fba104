golden: live
tags: [loss]
dtypes: [float32, float64]
shape: [5, 37]
cases:
  - attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    dtype: float64
    backward: true
    cases:
      - {op: l1_loss}
      - {op: smooth_l1_loss}
      - {op: binary_cross_entropy}
      - {op: binary_cross_entropy_with_logits}
      - {op: mse_loss, name: gradient}
  - {op: kl_div, dtype: float64, attrs: [{}, {reduction: batchmean}, {reduction: none, log_target: true}], backward: true}
  - {op: mse_loss_grad, name: gradient_alone, attrs: [{reduction: mean}, {reduction: none}]}
  - name: weights
    backward: true
    cases:
      - {op: binary_cross_entropy, inputs: {weight: {shape: [37]}}}
      - {op: binary_cross_entropy_with_logits, inputs: {weight: {shape: [5, 1]}, pos_weight: {}}}
  - name: kinks
    dtype: float32
    attrs: {reduction: none}
    backward: true
    cases:
      - {op: l1_loss, data: ties}
      - {op: smooth_l1_loss, data: ties, attrs: [{reduction: none, beta: 0}, {reduction: none, beta: 0.5}]}
      - {op: binary_cross_entropy, data: edge}
      - {op: binary_cross_entropy_with_logits, data: edge}
      - {op: kl_div, data: edge, backward: false}
  - op: cosine_similarity
    cases:
      - {shapes: [[9, 37], {x: [3, 7, 1], y: [1, 7, 4]}], backward: true}
      - {name: hard, dtype: float64, shape: [9, 37], data: edge}
      - name: short_vectors
        description: eps bounds each length, and not their product.
        shape: [1, 2]
        inputs: {x: [[3.0e-5, 4.0e-5]], y: [[4.0e-5, 3.0e-5]]}
  - {name: batchmean, op: kl_div, dtypes: [float16, bfloat16], attrs: {reduction: batchmean}}
