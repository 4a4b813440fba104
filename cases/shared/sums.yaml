# Long and empty sums.
- name: past_16_bits
  shapes: [[1, 65543], [65543, 2]]
  data: tail
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0, 5], [3, 0]]
- name: empty_axes
  tags: [empty]
  shapes: [[0, 3]]
  attrs: [{axis: 0}, {axis: null}]
