op: sort
golden: live
tags: [movement]
attrs: [{}, {descending: true}]
include: ../shared/ranking.yaml
cases:
  - name: shapes
    shapes: edge
    data: edge

  - name: axes
    shapes: [[3, 5, 7], [4, 4, 4], [67, 33, 2]]
    attrs: [{axis: 0}, {axis: 1}, {axis: -2, descending: true}, {axis: 2}]

  - name: large
    description: Indices past 16 bits, and many rows.
    attrs: {}
    shapes: [[66053], [4099, 3], [3, 2048]]

  - name: long_nonfinite
    description: Padding a row to a power of two with infinities loses real ones, and NaN.
    tags: [movement, nonfinite]
    shape: [3, 1031]
    data: nonfinite

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 5], [3, 0]]
