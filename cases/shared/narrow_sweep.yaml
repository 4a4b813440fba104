# Every stretch around the kinks near 0.
- name: sweep  # no branch or piece of a fit is passed over
  dtypes: [float16, bfloat16, float32, float64]
  shape: [4099]
  inputs: {x: {gen: linspace, start: -8, stop: 8}}
