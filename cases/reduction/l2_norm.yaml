op: l2_norm
golden: live
tags: [reduction]
attrs: {axis: -1}
include:
  - ../shared/rows.yaml
  - ../shared/reduction.yaml
  - ../shared/sums.yaml
  - ../shared/long_statistics.yaml
cases:
  - name: model_shapes
    description: Shapes for which half kernels have paths of their own.
    dtypes: [float16, bfloat16]
    shapes: [[1, 128], [3, 1024], [2, 8192], [1031, 8]]
