# Values for a binary op whose gradient is summed back.
- name: smoke
  tags: [level0]
  dtypes: [float16, float32]
  shape: [5, 67]
  data: edge
- name: nonfinite
  tags: [nonfinite]
  dtypes: [float16, bfloat16, float32, float64]
  shape: [259]
  data: nonfinite
- name: empty
  tags: [empty]
  dtypes: [float16, bfloat16, float32]
  shapes: [[0], {x: [3, 0, 5], y: [5]}, {x: [1, 4], y: [0, 1]}]
- name: long_sum  # exact in any order, but not in a narrow accumulator
  dtypes: [float16, bfloat16, float32]
  shapes: [{x: [2053, 3], y: [3]}, {x: [3, 1], y: [3, 2053]}]
  data: counts
  inputs: {dout: {gen: randint, low: 0, high: 6}}
