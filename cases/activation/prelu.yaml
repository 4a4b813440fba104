op: prelu
tags: [activation]
golden: live
backward: true
include: ../shared/pointwise_shapes.yaml
cases:
  - name: smoke
    tags: [activation, level0]
    dtypes: [float16, float32]
    shape: [2, 5, 37]
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [3, 7, 97]
    data: random
  - name: large
    shape: [8, 33, 2039]
  - name: nonfinite
    tags: [activation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 3, 35]
    data: nonfinite
  - name: five_axes
    dtypes: [float32, float64]
    shape: [3, 3, 3, 5, 67]
    backward: false
  - name: one_element
    dtype: bfloat16
    shape: [1]
    backward: false
  - name: empty
    tags: [activation, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 3, 2], [2, 0, 3], [2, 3, 0]]
  - name: hard_sums
    shapes: [[3, 7, 97], {x: [3, 7, 97], w: [1]}]
    data: edge
  - name: shared_slope
    dtypes: [float16, bfloat16, float32, float64]
    shape: {x: [3, 7, 97], w: [1]}
  - name: hard_values  # one row, since a float16 sum of such terms overflows
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1, 1031]
    data: edge
  - name: nan_in_one_channel  # the other channels of dw stay finite
    tags: [activation, nonfinite]
    shape: [1, 131]
    data: nonfinite
  - name: long_sum  # exact in any order, but not in a narrow accumulator
    dtypes: [float16, bfloat16, float32]
    shapes: [[5, 3, 1031], {x: [5, 3, 1031], w: [1]}]
    inputs: {x: {gen: choice, values: [-2, -1, 1]}, dy: {gen: randint, low: 1, high: 4}}
