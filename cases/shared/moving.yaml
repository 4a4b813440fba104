# For an op that moves elements: what its exam lacks.
- name: smoke
  tags: [level0]
- name: dtypes
  description: The integers include some that no float holds.
  dtypes: [float64, int8, int64, bool]
  data: edge
