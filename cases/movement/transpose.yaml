op: transpose
golden: live
tags: [movement]
attrs: {axes: [2, 0, 1]}
include: ../shared/movement.yaml
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{axes: [1, 0]}, {axes: [0, 2, 1]}, {axes: [0, 2, 3, 1]}]
  - name: axes
    description: A cycle differs from its inverse, which equal sizes hide from the shape check.
    cases:
      - name: three_axes
        shapes: [[3, 5, 7], [4, 4, 4]]
        attrs:
          - {axes: [0, 1, 2]}
          - {axes: [1, 0, 2]}
          - {axes: [1, 2, 0]}
          - {axes: [2, 0, 1]}
          - {axes: [2, 1, 0]}
          - {axes: [-1, 0, -2]}
      - name: four_axes
        shapes: [[2, 3, 5, 8], [2, 1, 35, 3]]
        attrs: [{axes: [0, 2, 1, 3]}, {axes: [0, 3, 1, 2]}, {axes: [2, 3, 0, 1]}, {axes: [3, 2, 1, 0]}]
      - {name: six_axes, shape: [2, 3, 2, 4, 5, 3], attrs: {axes: [4, 0, 5, 2, 1, 3]}}
      - {name: one_axis, shape: [37], attrs: {axes: [0]}}

  - name: tiles
    dtypes: [float16, float64, int8, int64]
    shapes: [[67, 131], [64, 128]]
    attrs: {axes: [1, 0]}
    data: edge

  - name: large
    shapes: [[263, 259], [66053, 2]]
    attrs: {axes: [1, 0]}

  - name: then_softmax
    op: [transpose, softmax]
    shape: [3, 10, 16]

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 3, 5], [3, 5, 0]]
