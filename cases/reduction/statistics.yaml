golden: live
tags: [reduction]
dtypes: [float32, float64]
shape: [9, 37]
cases:
  - op: std
    attrs: [{axis: -1}, {axis: 0, correction: 0, keepdims: true}, {}]
    cases:
      - {backward: true}
      - {name: hard, dtype: float64, data: [edge, offset]}
  - op: p_norm
    cases:
      - name: orders
        dtype: float64
        attrs: [{axis: -1, p: 0}, {axis: -1, p: 0.5}, {axis: -1, p: 1}, {axis: -1, p: 2}, {axis: -1, p: 3}, {axis: -1, p: -1}, {axis: -1, p: .inf}, {axis: -1, p: -.inf}]
        backward: true
      - {name: hard, dtype: float64, attrs: [{axis: -1, p: 3}, {p: 1.5}], data: [edge, nonfinite]}
  - op: median
    attrs: [{}, {axis: 0, keepdims: true}]
    cases:
      - {shape: [8, 37], backward: true}
      - {name: exact, dtypes: [float64, int8, int64], data: edge}
  - name: truths
    dtypes: [bool, uint8, int64, float64]
    attrs: [{axis: -1}, {axis: [0, 1], keepdims: true}]
    data: edge
    cases: [op: all, op: any, op: count_nonzero]
