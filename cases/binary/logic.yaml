tags: [binary]
golden: live
shape: {x: [5, 67], y: [67]}
cases:
  - dtypes: [int64, uint8, float16, float64]
    data: adjacent
    cases:
      - op: not_equal
      - op: less_equal
      - op: greater_equal
  - name: nonfinite
    tags: [nonfinite]
    data: nonfinite
    cases:
      - op: not_equal
      - op: less_equal
      - op: greater_equal
      - op: logical_and
      - op: logical_or
      - op: logical_xor
      - {op: logical_not, shape: [5, 67]}
  - dtypes: [bool, int8, int64, float16]
    data: edge
    cases:
      - op: logical_and
      - op: logical_or
      - op: logical_xor
      - {op: logical_not, shape: [5, 67]}
  - dtypes: [bool, int8, int16, uint32, int64]
    cases:
      - op: bitwise_and
      - op: bitwise_or
      - op: bitwise_xor
      - {op: bitwise_not, shape: [5, 67]}
  - dtypes: [int8, int16, uint32, int64, uint64]
    cases:
      - op: left_shift
      - op: right_shift
