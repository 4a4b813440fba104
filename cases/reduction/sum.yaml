op: sum
golden: live
tags: [reduction]
attrs: {axis: -1}
include:
  - ../shared/rows.yaml
  - ../shared/reduction.yaml
  - ../shared/integer_rows.yaml
  - ../shared/sums.yaml
cases:
  - name: long_rows
    description: A lost last element, or a narrow accumulator.
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[2, 8219]]
    data: [whole, tail]
  - name: all_axes_long
    attrs: {axis: null}
    dtypes: [float16, bfloat16, float32, float64]
    shapes: [[4099]]
    data: [whole, tail]
  - name: whole_tensor
    description: Exact in every order, however many blocks share the sum.
    dtypes: [float16, bfloat16, float32]
    shapes: [[66053]]
    attrs: {axis: null}
    data: whole
  - name: of_magnitudes
    op: [abs, sum]
    dtypes: [float16, float32]
    shapes: [[5, 67]]
