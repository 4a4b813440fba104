# Its golden was written in format 1 and must never be rewritten: it proves that old ones open.
shape: [2, 3]
cases:
  - {name: drawn, op: prelu, dtypes: [float64, bfloat16, float8_e4m3fn], backward: true}
  - {name: given, op: relu, dtype: int64, inputs: {x: {values: [[1, -2, 3], [-4, 5, 6]]}}}
  - {name: computed, op: maximum, rng: legacy, inputs: {x: {gen: gaussian}, y: {expr: -x}}}
  - {name: attrs, op: sum, attrs: {axis: [0], keepdims: true}, data: edge, layout: broadcast}
  - {name: random, op: [relu, dropout], backward: true}
