shape: [4, 8, 16, 16]
cases:
  - cases: [op: batch_norm_train, op: batch_norm_grad, op: instance_norm]
  - {op: group_norm_grad, attrs: {groups: 2}}
  - {attrs: {size: 5}, cases: [op: local_response_norm, op: local_response_norm_grad]}
