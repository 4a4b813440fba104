golden: live
tags: [linear]
cases:
  - op: matmul
    name: widening
    tags: [linear, feature]
    shape: {a: [2, 9, 515], b: [515, 7]}
    cases:
      - {dtypes: [float16, bfloat16], attrs: {to: float32}, backward: true}
      - {dtype: float8_e4m3fn, attrs: [{to: float32}, {to: bfloat16}]}
      - {dtypes: [int8, uint8], attrs: {to: int32}, data: [random, extreme]}

  - {op: linear, name: gradient, dtype: float64, shapes: [[7], [2, 5, 7]], backward: true}

  - op: gemm
    shape: [9, 7]
    cases:
      - name: float64
        dtype: float64
        backward: true
        attrs:
          - {alpha: 0.5, beta: -2}
          - {trans_a: true}
          - {trans_b: true}
          - {trans_a: true, trans_b: true, alpha: 3}
      - name: unread_addend
        attrs: {beta: 0}
        inputs: {c: {gen: constant, value: nan}}
      - name: sum_past_float16
        description: The product overflows float16 until alpha scales it.
        dtype: float16
        shape: [5, 67]
        attrs: {alpha: 0.001}
        inputs: {a: &large {gen: uniform, low: 100, high: 200}, b: *large}

  - op: einsum
    dtype: float64
    backward: true
    cases:
      - name: one_input
        shape: [4, 4, 5]
        inputs: {b: null}
        attrs: [{equation: "ijk->kji"}, {equation: "iik->ki"}, {equation: iik}, {equation: "...k->k"}]
      - name: broadcast
        shape: {a: [2, 1, 5, 7], b: [3, 7, 4]}
        attrs: [{equation: "...ik,...kj"}, {equation: "ibjk,bkl->il"}]
      - name: three_inputs
        shape: {a: [5, 7], b: [3, 7, 4], b2: [5, 4]}
        dtypes: [float16, float64]
        attrs: {equation: "bn,anm,bm->ba"}
      - name: integers
        dtypes: [int32, int64]
        backward: false
        shape: [2, 5, 9]
        attrs: {equation: "bik,bjk->bij"}

  - name: float64
    dtype: float64
    shape: [3, 7]
    backward: true
    data: [random, edge]
    cases: [{op: lstm_cell}, {op: gru_cell}]
