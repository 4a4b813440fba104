op: layer_norm
golden: live
tags: [normalisation]
cases:
  - name: smoke
    tags: [normalisation, level0]
    dtypes: [float16, float32]
    shapes: [[5, 37]]
  - name: smoke_backward
    tags: [normalisation, level0]
    shapes: [[4, 19]]
    backward: true
  - name: lengths
    shapes: edge
    data: [random, edge]
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
    data: [random, edge]
  - name: vectors
    description: Lengths that a vectorised or unrolled path takes.
    dtypes: [float16, bfloat16, float32]
    shapes: [[12, 64], [10, 768], [4, 4096]]
    data: edge
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [random, tail, absorbed, tiny]
  - name: past_16_bits
    shapes: [[1, 65543], [65543, 2]]
    data: random
  - name: eps
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4, 40]]
    attrs: [{eps: 0.5}, {eps: 0}]
    data: [random, tiny]
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [6, 1032]]
    data: offset
  - name: nonfinite
    tags: [normalisation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[9, 5], [9, 131]]
    data: nonfinite
  - name: nonfinite_long
    tags: [normalisation, nonfinite]
    shapes: [[9, 2], [9, 32], [9, 2051]]
    data: nonfinite
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
  - name: layouts
    tags: [normalisation, layout]
    dtypes: [float16, bfloat16, float32]
    shapes: [[3, 5, 24]]
    layouts: [transposed, strided, offset, broadcast]
  - name: matrix_layouts
    tags: [normalisation, layout]
    shapes: [[6, 40]]
    layouts: [transposed, strided, offset]
  - name: empty
    tags: [normalisation, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5], [3, 0]]
  - name: backward
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[9, 33], [2, 3, 260]]
    data: [random, tiny]
    backward: true
  - name: then_gelu
    op: [layer_norm, gelu]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
---
op: layer_norm_grad
golden: live
tags: [normalisation]
cases:
  - name: smoke
    tags: [normalisation, level0]
    dtypes: [float16, float32]
    shapes: [[5, 37]]
  - name: lengths
    shapes: [[37], [9, 3], [9, 9], [8, 32], [130, 7], [4, 4, 4], [2, 3, 5, 11], [8, 257], [7, 1025]]
    data: [random, edge]
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[9, 3], [11, 33], [3, 4, 260], [10, 1025]]
    data: [random, edge]
  - name: vectors
    description: Lengths that a vectorised or unrolled path takes.
    dtypes: [float16, bfloat16, float32]
    shapes: [[12, 64], [10, 768], [4, 4096]]
    data: edge
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [tail, absorbed]
  - name: many_rows
    description: A narrow accumulator, or a lost row, in the sums over rows.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2051, 6], [3, 87, 16]]
    data: whole
  - name: eps
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4, 40]]
    attrs: [{eps: 0.5}, {eps: 1e-8}]
    data: [random, tiny]
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [4, 260]]
    data: offset
  - name: nonfinite
    tags: [normalisation, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[9, 5], [9, 131]]
    data: nonfinite
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
  - name: layouts
    tags: [normalisation, layout]
    dtypes: [float16, bfloat16, float32]
    shapes: [[3, 5, 24]]
    layouts: [transposed, strided, offset, broadcast]
  - name: empty
    tags: [normalisation, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5], [3, 0]]
