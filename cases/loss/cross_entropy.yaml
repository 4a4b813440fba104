op: cross_entropy
golden: live
tags: [loss]
cases:
  - include: ../shared/edge_shapes.yaml
    attrs: [{reduction: mean}, {reduction: none}]
  - name: smoke
    tags: [loss, level0]
    dtypes: [float16, float32]
    shapes: [[5, 37]]
  - name: smoke_each
    tags: [loss, level0]
    shapes: [[5, 37]]
    attrs: {reduction: none}
  - name: hard_logits
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[18, 33], [10, 1024]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    data: edge
  - name: dtypes
    dtypes: [float16, bfloat16, float64]
    shapes: [[9, 7], [2, 260, 3]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
  - name: many_classes
    description: A lost last class, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    attrs: [{reduction: mean}, {reduction: none}]
    data: [tail, absorbed]
  - name: past_16_bits
    shapes: [[2, 65543]]
    attrs: {reduction: none}
    data: edge
  - name: many_samples
    description: A narrow accumulator in the sum over samples.
    dtypes: [float16, bfloat16, float32]
    shapes: [[2051, 3]]
    attrs: [{reduction: mean}, {reduction: sum}]
    data: [ignored, tail]
  - name: far_from_zero
    shapes: [[3, 19]]
    data: [low, offset]
  - name: ignore_index
    dtypes: [float16, float32]
    shapes: [[21, 6]]
    attrs:
      - {reduction: mean}
      - {reduction: mean, ignore_index: 0}
      - {reduction: sum, ignore_index: 2}
      - {reduction: none, ignore_index: -1}
      - {reduction: none, ignore_index: 255}
    data: ignored
  - name: ignored_pixels
    shapes: [[2, 5, 3, 7]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    data: ignored
  - name: all_ignored
    tags: [loss, nonfinite]
    shapes: [[4, 5]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
    inputs: {target: {gen: constant, value: -100}}
  - name: nonfinite
    tags: [loss, nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[9, 5], [9, 131]]
    attrs: {reduction: none}
    data: nonfinite
  - name: masked
    tags: [loss, nonfinite]
    shapes: [[9, 5], [3, 2051]]
    attrs: [{reduction: mean}, {reduction: sum}]
    data: [masked, nonfinite]
  - name: far_below
    description: Rows below the -10000 at which some kernels start their running maximum.
    dtypes: [float16, bfloat16, float32]
    shapes: [[5, 37]]
    inputs: {x: {gen: gaussian, mean: -12000, sigma: 8}}
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8], [1, 50257]]
  - name: layouts
    tags: [loss, layout]
    dtypes: [float16, bfloat16, float32]
    shapes: [[6, 40]]
    layouts: [transposed, strided, offset, broadcast]
  - name: pixel_layouts
    tags: [loss, layout]
    shapes: [[3, 5, 8]]
    attrs: {reduction: none}
    layouts: [transposed, strided]
  - name: empty
    tags: [loss, empty]
    dtypes: [float16, bfloat16, float32]
    shapes: [[0, 5]]
    attrs: [{reduction: mean}, {reduction: sum}, {reduction: none}]
