golden: live
tags: [movement]
shape: [3, 10, 16]
cases:
  - op: reshape
    attrs: {shape: [3, 5, -1]}
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, attrs: [{shape: [3, 8, 20]}, {shape: [-1]}]}
      - {name: of_a_view, layouts: [transposed, strided]}
      - {name: empty, tags: [movement, empty], shape: [3, 0], attrs: {shape: [0, 7]}}

  - op: broadcast_to
    shape: [5, 1, 7]
    attrs: {shape: [2, -1, 3, 7]}
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shapes: [[5, 1, 7], [5, 3, 1]]}
      - {name: empty, tags: [movement, empty], attrs: {shape: [5, 0, 7]}, backward: true}

  - op: tile
    shape: [3, 5]
    attrs: {reps: [2, 3]}
    include: ../shared/moving.yaml
    cases:
      - name: ranks
        description: Both the shape and reps count from the right.
        backward: true
        attrs: [{reps: [2]}, {reps: [3, 1, 2]}, {reps: [1, 1]}]
      - {name: empty, tags: [movement, empty], attrs: {reps: [0, 2]}}

  - op: space_to_depth
    shape: [2, 3, 6, 12]
    include: ../shared/moving.yaml
    cases:
      - {name: orders, backward: true, attrs: [{block: 3}, {mode: CRD}, {block: 3, mode: CRD}]}

  - op: flip
    attrs: {axis: 1}
    include: ../shared/moving.yaml
    cases:
      - {name: axes, backward: true, attrs: [{}, {axis: [0, -1]}]}

  - op: roll
    attrs: {shift: 3, axis: 1}
    include: ../shared/moving.yaml
    cases:
      - name: axes
        description: With no axis, the flattened tensor turns.
        backward: true
        attrs: [{shift: 21}, {shift: [-1, 37], axis: [0, -1]}, {shift: 2, axis: [1, 2]}]

  - op: triu
    include: ../shared/moving.yaml
    cases:
      - {name: diagonals, backward: true, attrs: [{k: 1}, {k: -3}]}
      - {name: past_the_corner, attrs: [{k: 99}, {k: -99}]}
      - {name: nonfinite, tags: [movement, nonfinite], data: nonfinite}

  - op: diagonal
    include: ../shared/moving.yaml
    cases:
      - name: planes
        backward: true
        attrs: [{offset: 8}, {offset: -2, axis1: 2, axis2: 1}, {offset: 1, axis1: -1, axis2: 0}]
      - {name: square, shape: [7, 7], attrs: {offset: 2}}
      - {name: past_the_corner, tags: [movement, empty], attrs: {offset: -5}}
