op: max_pool2d
golden: live
tags: [linear]
attrs: {kernel: 3, stride: 2, padding: 1}
include: ../shared/pooling.yaml
cases:
  - name: attrs
    description: With ceil_mode, a last window may hang over the edge, or be dropped.
    shapes: [[2, 3, 7, 10], [1, 2, 8, 5]]
    data: edge
    attrs:
      - {kernel: 1}
      - {kernel: 1, stride: 2, ceil_mode: true}
      - {kernel: [2, 3]}
      - {kernel: 3, stride: 1, padding: 1}
      - {kernel: 2, stride: [3, 1]}
      - {kernel: [5, 2], stride: 2, padding: [2, 0]}
      - {kernel: 2, ceil_mode: true}
      - {kernel: 2, padding: 1, ceil_mode: true}
      - {kernel: 3, stride: 2, padding: 1}
      - {kernel: 3, stride: 2, padding: 1, ceil_mode: true}

  - name: wide_window
    shape: [2, 9, 19, 37]
    attrs: [{kernel: [19, 37]}, {kernel: [9, 11], stride: 4, padding: 3}]
    data: [random, edge]

  - name: integers
    dtypes: [int8, uint8, int32, int64]
    shape: [2, 3, 9, 12]
    data: [random, edge]

  - name: negative_integers
    dtypes: [int8, int64]
    shape: [2, 3, 9, 12]
    inputs: {x: {gen: randint, low: -128, high: -1}}
