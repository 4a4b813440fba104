shape: [32, 256]
cases:
  - op: nll_loss
  - op: nll_loss_grad
  - op: mse_loss_grad
  - op: l1_loss
  - op: smooth_l1_loss
  - op: kl_div
  - op: binary_cross_entropy
  - op: binary_cross_entropy_with_logits
  - op: softmax_cross_entropy
  - op: cosine_similarity
