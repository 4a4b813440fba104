op: matmul
golden: live
tags: [linear]
cases:
  - name: smoke
    tags: [linear, level0]
    dtypes: [float32, float16]
    shape: [2, 5, 19]
    backward: true

  - name: shapes
    shapes: edge
    backward: true

  - name: dtypes
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [{a: [33, 17], b: [17, 65]}, {a: [2, 1, 5, 9], b: [3, 9, 4]}]
    data: [random, edge]
    backward: true

  - name: vector_paths
    description: Few rows or columns, whole tiles and batched vectors often have kernels of their own.
    dtypes: [float16, bfloat16, float64]
    shapes:
      - {a: [1, 1031], b: [1031, 37]}
      - {a: [37, 1031], b: [1031, 1]}
      - {a: [64, 128], b: [128, 32]}
      - {a: [9], b: [3, 9, 4]}
      - {a: [3, 5, 9], b: [9]}

  - name: large
    shapes:
      - {a: [128, 256], b: [256, 128]}
      - {a: [259, 131], b: [131, 263]}
      - {a: [4099, 5], b: [5, 3]}
      - {a: [3, 5], b: [5, 4099]}
      - {a: [1031, 2, 3], b: [1031, 3, 4]}
    backward: true

  - name: long_sums
    description: Sums of small whole numbers are exact in float32, in any order, and not in a half.
    dtypes: [float16, bfloat16, float32]
    inputs:
      a: &whole {gen: randint, low: -15, high: 16}
      b: *whole
    cases:
      - name: accumulator
        shapes: [{a: [6, 515], b: [515, 7]}, {a: [3, 16411], b: [16411, 4]}]
      - name: gradient_accumulator
        shapes: [{a: [4099, 4], b: [4, 5]}, {a: [4, 5], b: [5, 4099]}]
        inputs: {dout: *whole}
        backward: true

  - name: long_double
    dtype: float64
    shape: {a: [5, 4099], b: [4099, 6]}

  - name: products_past_float16
    description: Each product overflows float16, though a sum of two with unlike signs fits.
    dtype: float16
    shape: {a: [9, 2], b: [2, 7]}
    inputs:
      a: {gen: uniform, low: 260, high: 300}
      b: {gen: choice, values: [-290, -270, 260, 280]}

  - name: integers
    dtypes: [int32, int64]
    cases:
      - name: small_integers
        shapes: [[3, 5, 9], {a: [33, 67], b: [67, 17]}]
      - name: past_float32
        shape: [5, 19]
        inputs: {a: {gen: randint, low: -1000000, high: 1000000}}
      - name: past_float64
        dtype: int64
        shape: [5, 19]
        inputs: {a: {gen: randint, low: -1000000000000000, high: 1000000000000000}}

  - name: nonfinite
    tags: [linear, nonfinite]
    dtypes: [float16, bfloat16, float32]
    data: nonfinite
    shapes: [{a: [11, 37], b: [37, 7]}, {a: [2, 7, 16], b: [16, 5]}]
    backward: true

  - name: zero_times_infinity
    description: A kernel that skips the zeros of a loses the NaN.
    tags: [linear, nonfinite]
    inputs:
      a: {values: [[0, 1, 2], [3, 0, 0]]}
      b: {values: [[inf, 1, 2, 3], [4, 5, 6, 7], [8, 9, nan, 1]]}

  - name: empty
    tags: [linear, empty]
    dtypes: [float16, bfloat16]
    shapes: [{a: [4, 0], b: [0, 4]}, {a: [0, 3], b: [3, 5]}, {a: [0, 2, 3], b: [3, 5]}]
    backward: true

  - name: batch_axes
    description: Each operand varies along, or is broadcast over, each of several batch axes.
    shapes:
      - {a: [2, 3, 4, 5], b: [2, 3, 5, 6]}
      - {a: [1, 3, 4, 5], b: [2, 1, 5, 6]}
      - {a: [2, 2, 1, 4, 5], b: [2, 1, 3, 5, 6]}
    backward: true

  - name: model_shapes
    description: Whole tiles, as tensor cores take.
    dtypes: [float16, bfloat16]
    shape: {a: [128, 256], b: [256, 128]}

  - name: layouts
    tags: [linear, layout]
    dtypes: [float16, bfloat16, float32]
    layouts: [transposed, strided, offset, broadcast]
    shapes: [{a: [16, 32], b: [32, 24]}, [3, 5, 9]]
    backward: true

  - name: chains
    dtypes: [float32, float16]
    shape: [9, 33]
    cases:
      - {name: then_gelu, op: [matmul, gelu], backward: true}
      - {name: then_softmax, op: [matmul, softmax]}
