op: concat
golden: live
tags: [movement]
attrs: {axis: 1}
include: ../shared/movement.yaml
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{}, {axis: -1}]
  - name: axes
    shapes: [[2, 3, 5, 7], {x: [4, 4, 4, 4], y: [4, 4, 4, 4]}]
    attrs: [{axis: 1}, {axis: 2}, {axis: 3}, {axis: -2}, {axis: -4}]

  - name: seams
    description: The second part starts off any vector boundary, or is the larger one.
    dtypes: [float16, float32, int8, int64]
    data: edge
    shapes: [{x: [5, 3], y: [5, 64]}, {x: [5, 64], y: [5, 3]}, {x: [3, 1], y: [3, 1031]}]

  - name: large
    shapes: [{x: [66053, 1], y: [66053, 2]}, {x: [1, 66053], y: [1, 7]}]

  - name: then_softmax
    op: [concat, softmax]
    shape: [9, 33]

  - name: empty
    tags: [movement, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [{x: [3, 0], y: [3, 5]}, {x: [3, 5], y: [3, 0]}, {x: [0, 2], y: [0, 5]}]
