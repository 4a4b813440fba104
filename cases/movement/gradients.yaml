name: gradient
golden: live
tags: [movement]
backward: true
shape: [3, 5, 7]
cases:
  - {op: concat, attrs: {axis: 1}, shapes: [[3, 5, 7], {x: [3, 2], y: [3, 5], y2: [3, 4]}]}
  - op: pad
    attrs:
      - {pads: [1, 2, -1, 3], value: 2}
      - {pads: [3, 6, 1, 0], mode: reflect}
      - {pads: [0, 9, 2, 1], mode: edge}
  - {op: tril, attrs: {k: 1}}
  - {op: take, attrs: {axis: 1}, shapes: [[3, 5, 7], {x: [3, 5, 7], index: [2, 4]}]}
  - {op: scatter_add, attrs: {axis: 1}}
  - op: sort
    description: Equals may take each other's gradients, but each is given out once.
    data: [random, edge]
    attrs: [{}, {axis: 1, descending: true}]
  - {op: topk, data: [random, edge], attrs: {k: 3}}
