# Axes and dtypes for a reduction over any axes.
- name: dtypes
  dtypes: [float16, bfloat16, float64]
  shapes: [[9, 1], [11, 33], [3, 4, 260], [10, 1025]]
  data: [random, edge]
- name: axes
  shapes: [[4, 4, 4], [3, 11, 5, 2]]
  attrs:
    - {axis: 0}
    - {axis: 1, keepdims: true}
    - {axis: -2}
    - {axis: -1, keepdims: true}
    - {axis: [0, 2]}
    - {axis: [-1, 1], keepdims: true}
    - {axis: null, keepdims: true}
- name: all_axes
  attrs: {axis: null}
  shapes: [[], [1], [3, 5, 7], [33, 1025]]
- name: all_axes_nonfinite
  tags: [nonfinite]
  attrs: {axis: null}
  shapes: [[3, 343]]
  data: nonfinite
- name: nonfinite_long
  tags: [nonfinite]
  shapes: [[9, 2], [9, 32], [9, 2051]]
  data: nonfinite
- name: matrix_layouts
  tags: [layout]
  shapes: [[6, 40]]
  layouts: [transposed, strided, offset]
  attrs: [{axis: 0}, {axis: null}]
