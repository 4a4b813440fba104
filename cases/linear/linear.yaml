op: linear
golden: live
tags: [linear]
cases:
  - name: smoke
    tags: [linear, level0]
    dtypes: [float32, float16]
    shape: [2, 5, 19]

  - name: shapes
    dtypes: [float32, float16]
    shapes: edge

  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[33, 17], [2, 3, 64], {x: [1, 1031], weight: [37, 1031]}]
    data: [random, edge]

  - name: large
    shapes:
      - {x: [128, 256], weight: [128, 256]}
      - {x: [259, 131], weight: [263, 131]}
      - {x: [4099, 5], weight: [3, 5]}
      - {x: [3, 5], weight: [4099, 5]}

  - name: accumulator
    description: Sums of small whole numbers are exact in float32, in any order, and not in a half.
    dtypes: [float16, bfloat16, float32]
    shapes: [[6, 515], [3, 16411]]
    inputs:
      x: &whole {gen: randint, low: -15, high: 16}
      weight: *whole
      bias: *whole

  - name: products_past_float16
    description: Each product overflows float16, though a sum of two with unlike signs fits.
    dtype: float16
    shape: [9, 2]
    inputs:
      x: {gen: uniform, low: 260, high: 300}
      weight: {gen: choice, values: [-290, -270, 260, 280]}

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    data: nonfinite
    shapes: [[11, 37], [2, 7, 16]]

  - name: empty
    description: With no features, the output is the bias.
    tags: [linear, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[4, 0], [0, 3], [2, 0, 3], {x: [3, 5], weight: [0, 5]}]

  - name: model_shapes
    description: Whole tiles, as tensor cores take.
    dtypes: [float16, bfloat16]
    shapes: [{x: [128, 256], weight: [128, 256]}, {x: [1, 256], weight: [128, 256]}]

  - name: layouts
    tags: [linear, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shapes: [[16, 32], [3, 5, 9]]

  - name: then_silu
    op: [linear, silu]
    dtypes: [float32, float16]
    shape: [9, 33]
