# For an op that picks the largest or the smallest.
- name: long_rows
  description: A lost last element, or a narrow accumulator.
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[2, 8219]]
  data: [tail, offset]
- name: past_16_bits
  shapes: [[1, 65543], [65543, 2]]
  data: tail
- name: all_axes_long
  attrs: {axis: null}
  dtypes: [float16, bfloat16, float32, float64]
  shapes: [[4099]]
  data: [tail, offset]
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5]]
