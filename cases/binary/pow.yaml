op: pow
tags: [binary]
golden: live
include: [../shared/broadcasting.yaml, ../shared/binary_values.yaml]
cases:
  - name: values
    dtypes: [float16, bfloat16, float32, float64]
    shape: [2, 1031]
    data: [random, edge, whole]
  - name: long_powers  # they fit int64, but a float64 would round them
    dtype: int64
    shape: [67]
    inputs: {x: {gen: randint, low: -499, high: 500}, y: {gen: randint, low: 6, high: 8}}
  - name: squared  # a scalar exponent often has a path of its own
    shape: {x: [259], y: []}
    inputs: {y: {gen: constant, value: 2}}
    data: whole
  - name: cubed
    shape: {x: [259], y: []}
    inputs: {y: {gen: constant, value: 3}}
    data: whole
  - name: root
    shape: {x: [259], y: []}
    inputs: {y: {gen: constant, value: 0.5}}
    data: edge
  - name: inverse
    shape: {x: [259], y: []}
    inputs: {y: {gen: constant, value: -1}}
    data: whole
  - name: integers
    dtypes: [int8, uint8, int16, int32, int64]
    shape: [5, 1031]
    data: [edge]
  - name: broadcast_integers
    dtype: int32
    shape: {x: [9, 9], y: [9, 1]}
