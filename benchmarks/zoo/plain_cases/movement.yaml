shape: [16, 32]
cases:
  - {op: reshape, attrs: {shape: [32, 16]}}
  - {op: broadcast_to, attrs: {shape: [4, 16, 32]}}
  - {op: tile, attrs: {reps: [2, 2]}}
  - {op: roll, attrs: {shift: 3, axis: 1}}
  - {op: space_to_depth, shape: [2, 4, 8, 8]}
  - {op: one_hot, dtype: int64, attrs: {classes: 10}}
  - attrs: {begin: [2, 4], end: [10, 20]}
    cases: [op: slice, op: slice_grad]
  - cases: [op: flip, op: triu, op: diagonal, op: stack, op: gather, op: gather_nd, op: scatter]
  - cases: [op: scatter_nd, op: index_put, op: masked_select, op: nonzero, op: unique]
  - cases: [op: argsort, op: searchsorted]
