op: tril
golden: live
tags: [movement]
attrs: {}
include: ../shared/movement.yaml
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{}, {k: -2}, {k: 33}]
  - name: diagonals
    shapes: [[2, 5, 9], [2, 9, 5], [6, 6]]
    attrs: [{k: 0}, {k: 1}, {k: -1}, {k: 4}, {k: -4}, {k: 8}, {k: 1000}, {k: -1000}]

  - name: large
    shapes: [[263, 259], [1031, 3, 4], [4099, 3]]

  - name: then_sum
    op: [tril, sum: {axis: -1}]
    shape: [3, 10, 16]

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 3, 5], [3, 0], [0, 4]]
