op: take
golden: live
tags: [movement]
attrs: {axis: 1}
include: ../shared/movement.yaml
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{}, {axis: -1}]
  - name: axes
    shapes: [[2, 3, 5, 7], {x: [4, 4, 4, 4], index: [4]}]
    attrs: [{axis: 1}, {axis: 2}, {axis: 3}, {axis: -2}, {axis: -4}]

  - name: index_shapes
    shapes:
      - {x: [9, 7, 5], index: []}
      - {x: [9, 7, 5], index: [1]}
      - {x: [9, 7, 5], index: [2, 3]}
      - {x: [9, 7, 5], index: [1031]}
    attrs: [{}, {axis: 1}, {axis: -1}]

  - name: large
    description: Indices past 16 bits, and wide rows.
    attrs: {}
    shapes: [{x: [70001, 2], index: [259]}, {x: [5, 4099], index: [7]}, {x: [5], index: [66053]}]
    data: [random, edge]

  - name: then_sum
    op: [take: {axis: 0}, sum: {axis: 1}]
    attrs: {}
    shape: {x: [37, 16], index: [5, 7]}

  - name: empty
    tags: [movement, empty]
    shapes: [{x: [3, 5], index: [0]}, {x: [0, 5], index: [3]}, {x: [3, 0], index: [0]}]
