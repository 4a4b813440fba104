op: topk
golden: live
tags: [movement]
attrs: {k: 5}
include: ../shared/ranking.yaml
cases:
  - name: shapes
    shapes: edge
    attrs: [{k: 1}, {k: 7}]
    data: edge

  - name: k
    shapes: [[8, 300], [8, 1031]]
    attrs: [{k: 2}, {k: 32}, {k: 33}, {k: 129}, {k: 300}]
    data: [random, edge]

  - name: axes
    shapes: [[3, 5, 7], [4, 4, 4], [67, 33, 3]]
    attrs: [{k: 2, axis: 0}, {k: 3, axis: 1}, {k: 1, axis: -2}, {k: 3, axis: 2}]

  - name: large
    description: Indices past 16 bits, and many rows.
    shapes: [[4099, 6], [1, 70001]]

  - name: at_the_end
    shape: [70001]
    inputs: {x: {gen: arange}}

  - name: after_softmax
    description: A mixture of experts picks its routes so.
    op: [softmax, topk]
    dtypes: [float32, bfloat16]
    shape: [37, 64]

  - name: negative_integers
    dtypes: [int8, int64]
    shape: [9, 37]
    inputs: {x: {gen: randint, low: -128, high: -1}}

  - name: deep_nonfinite
    description: k reaches past the NaNs, and down to the elements that are -inf.
    tags: [movement, nonfinite]
    shapes: [[9, 37], [9, 259]]
    attrs: [{k: 1}, {k: 36}]
    data: nonfinite

  - name: none
    tags: [movement, empty]
    shapes: [[3, 5], [3, 0]]
    attrs: {k: 0}

  - name: empty
    tags: [movement, empty]
    shapes: [[0, 7]]

  - name: large_k
    dtypes: [float16, bfloat16, float32]
    shape: [3, 2051]
    attrs: {k: 1027}
