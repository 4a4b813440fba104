golden: live
tags: [movement]
shape: [3, 10, 16]
cases:
  - op: slice
    attrs: {begin: [1, 2], end: [3, -1], strides: [1, 3]}
    include: ../shared/moving.yaml
    cases:
      - name: ends
        description: As in Python, ends are clamped, and null is the far end in either direction.
        backward: true
        attrs:
          - {begin: [-99, null, 99], end: [99, null, 2], strides: [2, -1, -5]}
          - {begin: [-3, 7], end: [null, -99], strides: [1, -2], axes: [-1, 1]}
      - name: empty
        tags: [movement, empty]
        attrs: [{begin: [2], end: [1]}, {begin: [-99], end: [-99], strides: [-1]}]

  - op: slice_grad
    name: gaps
    dtypes: [float32, float64]
    attrs:
      - {begin: [1, 2], end: [3, -1], strides: [1, 3]}
      - {begin: [-2], end: [0], strides: [-4], axes: [2]}
      - {begin: [2], end: [1]}

  - op: split
    attrs: {axis: -1}
    include: ../shared/moving.yaml
    cases:
      - name: parts
        description: Where parts do not divide the axis, the last is the smaller.
        backward: true
        attrs: [{axis: 1, parts: 3}, {axis: 2, sizes: [5, 11]}, {axis: 1, sizes: [3, 0, 1, 6]}]

  - op: stack
    attrs: {axis: 1}
    include: ../shared/moving.yaml
    cases:
      - {name: axes, backward: true, attrs: [{}, {axis: -1}]}
      - {name: three, backward: true, shape: {x: [5, 7], y: [5, 7], y2: [5, 7]}}
