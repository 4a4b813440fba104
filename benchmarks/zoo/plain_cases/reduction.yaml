shape: [32, 256]
cases:
  - attrs: {axis: -1}
    cases: [op: all, op: any, op: count_nonzero, op: std, op: p_norm, op: mean_grad, op: max_grad]
  - cases: [op: median, op: cumprod, op: cummax, op: logcumsumexp]
  - {attrs: {num_segments: 4}, cases: [op: segment_sum, op: segment_max]}
  - {op: bincount, dtype: int32, shape: [8192], attrs: {length: 10}}
