op: group_norm
golden: live
tags: [normalisation]
attrs: {groups: 3}
include: ../shared/channels.yaml
cases:
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[4, 9, 11], [4, 12, 8, 8], [4, 6, 23, 23]]
    data: [random, edge]
  - name: groups
    dtypes: [float16, float32]
    shapes: [[3, 64, 3, 4], [4, 32, 5]]
    attrs: [{groups: 1}, {groups: 2}, {groups: 32}]
    data: [random, edge]
  - name: long_groups
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[1, 6, 67, 63]]
    data: [tail, absorbed]
  - name: eps
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 6, 4, 5]]
    attrs: [{groups: 3, eps: 0.5}, {groups: 3, eps: 1e-8}]
    data: [random, tiny]
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[3, 6, 3, 4], [2, 6, 16, 33]]
    data: offset
  - name: nonfinite
    tags: [normalisation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[3, 6, 3], [3, 6, 7, 9]]
    data: nonfinite
  - name: empty
    tags: [normalisation, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 6, 4]]
  - name: then_silu
    op: [group_norm, silu]
    dtypes: [float16, float32]
    shapes: [[2, 6, 5, 7]]
