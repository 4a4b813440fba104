# For styles.yaml.
op: relu
cases:
  - {name: struct, shape: [1], inputs: {x: {values: [2]}}}
  - {name: list, shape: [2, 3]}
  - {name: large_shared, shape: [3]}
  - {name: half, shape: [4], dtype: float16}
  - {name: wrong_half, shape: [4], dtype: bfloat16}
  - {name: wrong_scalar, shape: [9]}
  - {name: large_block, shape: [11]}
  - {name: refused, shape: [12], expect: {error: true}}
  - {name: trap, shape: [10]}
  - {name: vector, shape: [8]}
  - {name: misaligned, shape: [8], layout: offset}
