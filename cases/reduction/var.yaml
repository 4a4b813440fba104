op: var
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
  - name: correction
    dtypes: [float16, float32]
    shapes: [[5, 7]]
    attrs: [{axis: -1}, {axis: -1, correction: 0}, {axis: 0, correction: 2}, {correction: 0}]
  - name: correction_long
    shapes: [[3, 1025], [3, 1]]
    attrs: {axis: -1, correction: 0}
  - name: offset
    description: E[x²] − E[x]² cancels here.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[8, 24], [8, 600]]
    data: offset
  - name: offset_all_axes
    attrs: {axis: null}
    shapes: [[7, 9]]
    data: offset
