op: logsumexp
golden: live
tags: [reduction]
attrs: {axis: -1}
include:
  - ../shared/rows.yaml
  - ../shared/reduction.yaml
  - ../shared/sums.yaml
  - ../shared/long_statistics.yaml
cases:
  - name: far_below
    description: Rows below the -10000 at which some kernels start their running maximum.
    dtypes: [float16, bfloat16, float32]
    shapes: [[5, 37]]
    inputs: {x: {gen: gaussian, mean: -12000, sigma: 8}}
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8], [1, 50257]]
  - name: masked
    tags: [reduction, nonfinite]
    shapes: [[2, 8219]]
    data: masked
