# Every stretch from -40 to 40.
- name: sweep  # no branch or piece of a fit is passed over
  dtypes: [float16, bfloat16, float32, float64]
  shape: [4099]
  inputs: {x: {gen: linspace, start: -40, stop: 40}}
