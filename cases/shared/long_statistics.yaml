# Long rows for a statistic that is more than a sum.
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [tail, absorbed]
- name: all_axes_long
  attrs: {axis: null}
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[4099]]
  data: [tail, absorbed]
