golden: live
tags: [reduction]
cases:
  - attrs: {num_segments: 7}
    shape: [33, 5]
    cases:
      - {dtypes: [float32, float64], data: [random, edge], backward: true, cases: [op: segment_sum, op: segment_max]}
      - {name: integers, dtypes: [int32, int64], data: edge, cases: [op: segment_sum, op: segment_max]}
  - {op: bincount, dtypes: [int8, uint8, int64], shape: [1031], attrs: {length: 300}, data: [random, edge]}
  - {name: past_16_bits, op: bincount, dtype: int32, shape: [65543], attrs: {length: 3}, data: alike}
