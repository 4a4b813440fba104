golden: live
tags: [movement]
shape: [3, 10, 16]
cases:
  - op: gather
    attrs: {axis: 1}
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shapes: [[5, 7], {x: [5, 7, 6], index: [3, 9, 4]}]}
      - {name: past_16_bits, shape: {x: [2, 70001], index: [2, 259]}}

  - op: gather_nd
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shape: {x: [3, 5, 7, 2], index: [3, 9, 2]}, attrs: [{}, {batch_dims: 1}]}
      - {name: from_the_end, shape: [3, 5], inputs: {index: {values: [[-1, 0], [2, -5], [-3, -1]]}}}

  - op: one_hot
    shape: [3, 10]
    attrs: {classes: 7}
    dtype: int64
    cases:
      - {name: smoke, tags: [movement, level0]}
      - {name: narrow_indices, dtypes: [int8, uint8], data: edge, attrs: {classes: 300}}
      - name: settings
        attrs:
          - {classes: 7, axis: 1, to: bool}
          - {classes: 5, axis: 0, on_value: 0.9, off_value: 0.025, to: float64}
      - name: past_the_classes
        description: Such an index marks nothing.
        shape: [4]
        inputs: {index: {values: [0, 7, 6, 100]}}

  - op: scatter
    attrs: {axis: 1}
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shape: [5, 19], data: [random, edge]}
      - {name: smaller_index, shape: {x: [5, 7, 6], index: [3, 4, 5], src: [4, 6, 5]}}

  - op: scatter_nd
    include: ../shared/moving.yaml
    cases:
      - {name: gradient, backward: true, shape: [5, 7, 3], attrs: [{}, {reduction: add}]}
      - {name: sums, dtypes: [float32, float64, int64], data: edge, attrs: {reduction: add}}
      - {name: from_the_end, shape: [3, 5], inputs: {index: {values: [[-1, 0], [2, -4], [-3, -1]]}}}

  - op: index_put
    include: ../shared/moving.yaml
    cases:
      - name: gradient
        backward: true
        shapes: [[9, 7], {x: [5, 7, 3], index: [3, 1], index2: [4], values: [4, 1]}]
        attrs: [{}, {accumulate: true}]
      - {name: sums, dtypes: [float32, float64, int64], data: edge, attrs: {accumulate: true}}
      - {name: from_the_end, shape: [5, 3], inputs: {index: {values: [-1, 0, -4]}}}
