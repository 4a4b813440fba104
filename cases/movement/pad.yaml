op: pad
golden: live
tags: [movement]
attrs: {pads: [1, 2, 3, 0], value: 1}
include: ../shared/movement.yaml
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{pads: [2, 1]}, {pads: [1, 2, 3, 4], value: -1.5}]
  - name: pads
    description: The last axis comes first, and a negative size cuts.
    shapes: [[2, 3, 5, 7], [4, 4, 4, 4]]
    attrs:
      - {pads: [0, 0]}
      - {pads: [0, 3]}
      - {pads: [0, 0, 2, 0]}
      - {pads: [1, 1, 1, 1], value: 2}
      - {pads: [37, 67], value: 2}
      - {pads: [1, 0, 0, 2, 3, 1, 2, 1], value: 7}
      - {pads: [-1, -2]}
      - {pads: [-2, 3, 1, -1], value: 7}

  - name: value
    description: The value is rounded once, to the tensor's own dtype.
    shape: [3, 5]
    cases:
      - name: fraction
        dtypes: [float16, bfloat16, float32, float64]
        attrs: {pads: [1, 2], value: 0.7}
      - {name: past_float64, dtype: int64, attrs: {pads: [1, 2], value: 9007199254740993}}
      - name: nonfinite_value
        tags: [movement, nonfinite]
        dtypes: [float32, float16]
        attrs: [{pads: [1, 2], value: -inf}, {pads: [1, 2], value: nan}]

  - name: large
    shapes: [[263, 259], [1, 66053]]

  - name: then_max_pool
    op: [pad, max_pool2d: {kernel: 2}]
    shape: [2, 3, 5, 7]

  - name: empty
    tags: [movement, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 3, 5], [2, 3, 0]]
