golden: live
tags: [movement]
shape: [3, 10, 16]
cases:
  - op: masked_select
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shapes: [[5, 7], {x: [7], mask: [5, 7]}]}
      - {name: all_or_none, data: [all, none]}

  - op: nonzero
    include: ../shared/moving.yaml
    cases:
      - {name: all_or_none, data: [all, none]}
      - {name: nonfinite, tags: [movement, nonfinite], data: nonfinite}
      - {name: scalar, shape: [], data: [all, none]}

  - op: unique
    include: ../shared/moving.yaml
    cases:
      - {name: repeats, data: [distinct, constant]}
      - {name: signed_zeros, shape: [5], inputs: {x: {values: [0, -1, -0.0, 0, 1]}}}

  - op: argsort
    include: ../shared/moving.yaml
    cases:
      - name: stable
        description: Equals keep their order in both directions, and so do NaNs.
        tags: [movement, nonfinite]
        shape: [9, 67]
        data: [edge, nonfinite]
        attrs: [{stable: true}, {stable: true, descending: true}]

  - op: searchsorted
    attrs: [{}, {right: true}]
    cases:
      - {name: smoke, tags: [movement, level0]}
      - {name: dtypes, dtypes: [float64, int8, int64], data: edge}
      - {name: one_row, shape: {x: [37], values: [3, 67]}}
