tags: [optimiser]
golden: live
shape: [5, 67]
cases:
  - name: defaults
    dtypes: [float32, float64]
    cases:
      - op: sgd
      - op: momentum
      - op: adam
      - op: adamw
      - op: adagrad
      - op: rmsprop
      - op: ftrl
  - name: every_term
    dtypes: [bfloat16, float32, float64]
    data: [random, edge]
    cases:
      - {op: sgd, attrs: {lr: 0.1, momentum: 0.9, dampening: 0.25, weight_decay: 0.5}}
      - {op: momentum, attrs: {lr: 0.1, momentum: 0.5, nesterov: true}}
      - {op: adam, attrs: {lr: 0.1, beta2: 0.95, eps: 0.001, step: 3}}
      - {op: adamw, attrs: {lr: 0.1, beta2: 0.95, eps: 0.001, step: 3, weight_decay: 0.5}}
      - {op: adagrad, attrs: {lr: 0.1, eps: 0.001}}
      - {op: rmsprop, attrs: {lr: 0.1, momentum: 0.5, eps: 0.001}}
      - {op: ftrl, attrs: {lr: 0.1, l1: 0.5, l2: 0.25, lr_power: -0.25}}
  - name: variants
    cases:
      - op: sgd
        attrs:
          - {lr: 0.1, momentum: 0.9, dampening: 0.25, first_step: true}
          - {lr: 0.1, momentum: 0.9, weight_decay: 0.5, nesterov: true}
      - {op: adam, attrs: {nesterov: true}}
      - {op: adamw, attrs: {lr: 0.1, weight_decay: 0.5, bias_correction: false}}
  - name: range  # a gradient's square overflows, though a share of it does not
    dtype: float16
    data: extreme
    cases:
      - op: adam
      - op: adamw
      - op: rmsprop
