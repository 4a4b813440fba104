golden: live
tags: [normalisation]
dtypes: [float16, float32, float64]
shape: [3, 6, 5, 7]
cases:
  - {op: batch_norm_train, shapes: [[3, 6, 5, 7], [9, 5]], backward: true}
  - {op: instance_norm, backward: true}
  - {name: no_parameters, op: instance_norm, inputs: {weight: null, bias: null}, backward: true}
  - {op: local_response_norm, attrs: [{size: 3, alpha: 0.5}, {size: 4, alpha: 0.5}], backward: true}
  - {name: gradient, op: batch_norm, backward: true}
  - {name: gradient, op: group_norm, attrs: {groups: 2}, backward: true}
  - name: gradient_alone
    dtypes: [float32, float64]
    data: [random, edge]
    cases:
      - {op: batch_norm_grad}
      - {op: group_norm_grad, attrs: {groups: 3}}
      - {op: local_response_norm_grad, attrs: {size: 2, alpha: 0.5}}
